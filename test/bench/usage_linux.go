package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// usageOf counts all the resident memory of a process, but only the private pages of its children, which share the rest with it.
func usageOf(_ context.Context, pid int) (usage, error) {
	spent, pages, err := inspect(pid)
	if err != nil {
		return usage{}, err
	}
	total := usage{spent, float64(pages.Rss), float64(pages.Anonymous)}
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	for field := range strings.FieldsSeq(string(children)) {
		child, numberErr := strconv.Atoi(field)
		spent, pages, childErr := inspect(child)
		total.cpu += spent
		total.memory += float64(pages.PrivateClean + pages.PrivateDirty)
		err = errors.Join(err, numberErr, childErr)
	}
	return total, err
}

func inspect(pid int) (time.Duration, procfs.ProcSMapsRollup, error) {
	// This is the clock that clock_getcpuclockid(3) names. It counts nanoseconds, where /proc counts ticks of 10 ms.
	var spent unix.Timespec
	clockErr := unix.ClockGettime(int32(^pid<<3|2), &spent)
	process, err := procfs.NewProc(pid)
	if err := errors.Join(clockErr, err); err != nil {
		return 0, procfs.ProcSMapsRollup{}, err
	}
	pages, err := process.ProcSMapsRollup()
	return time.Duration(spent.Nano()), pages, err
}

// uncache drops a file from the page cache.
func uncache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}

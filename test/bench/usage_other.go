//go:build !linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/sqlward/sqlward/test/install"
)

// usageOf asks ps, which counts the pages that children share with their parent once for each.
func usageOf(ctx context.Context, pid int) (usage, error) {
	out, err := install.Output(exec.CommandContext(ctx, "ps", "-A", "-o", "pid=,ppid=,rss=,time="))
	if err != nil {
		return usage{}, err
	}
	var total usage
	for line := range strings.Lines(out) {
		var own, parent, kibibytes, minutes int
		var seconds float64
		if _, err := fmt.Sscanf(line, "%d %d %d %d:%f", &own, &parent, &kibibytes, &minutes, &seconds); err != nil {
			return usage{}, fmt.Errorf("ps printed %q: %w", line, err)
		}
		if own == pid || parent == pid {
			total.cpu += time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second))
			total.memory += float64(kibibytes << 10)
		}
	}
	return total, nil
}

// uncache is Linux's alone.
func uncache(string) error { return nil }

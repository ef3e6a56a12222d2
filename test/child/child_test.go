package child_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/child"
)

// asParent makes the test binary start a server, say where, and wait to be killed.
const asParent = "SQLWARD_TEST_AS_PARENT"

func start(t *testing.T, script string) (*child.Dir, *child.Process) {
	t.Helper()
	dir, err := child.NewUnprivilegedDir()
	if err != nil {
		t.Fatal(err)
	}
	server, err := dir.Start(exec.Command("sh", "-c", script), syscall.SIGTERM)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Stop()
		if err := dir.Remove(); err != nil {
			t.Error(err)
		}
	})
	return dir, server
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	if os.Getenv(asParent) != "" {
		dir, server := start(t, "exec sleep 600")
		fmt.Println(server.PID, dir.Path)
		<-server.Ended()
		return
	}

	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	parent.Env = append(os.Environ(), asParent+"=1")
	stdout, pipeErr := parent.StdoutPipe()
	if err := errors.Join(pipeErr, parent.Start()); err != nil {
		t.Fatal(err)
	}
	var pid int
	var dir string
	if _, err := fmt.Fscan(bufio.NewReader(stdout), &pid, &dir); err != nil {
		t.Fatal(err)
	}
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait() // reports the kill

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		_, err := os.Stat(dir)
		if errors.Is(err, fs.ErrNotExist) && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("process %d or %s is left behind", pid, dir)
		}
	}
}

func TestAServerThatFailsToStartSaysWhy(t *testing.T) {
	_, server := start(t, "echo no such option >&2; exit 3")
	err := server.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	if got := fmt.Sprint(err); !strings.Contains(got, "no such option") || !strings.Contains(got, "exit status 3") {
		t.Errorf("got %q", got)
	}
}

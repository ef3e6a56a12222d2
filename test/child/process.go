package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	startPatience = 2 * time.Minute
	stopPatience  = 30 * time.Second
	pollInterval  = 10 * time.Millisecond
)

// supervise runs a server, prints its process ID, and signals it when standard input closes.
const supervise = `
signal=$1; shift
exec 4<&0
"$@" >&2 4<&- &
server=$!
echo "$server"
{ read -r _ <&4; kill "-$signal" "$server"; } >/dev/null 2>&1 &
watcher=$!
wait "$server"
status=$?
kill "$watcher" 2>/dev/null
exit "$status"`

// A Process is a running server.
type Process struct {
	PID      int
	name     string
	log      string
	lifeline io.Closer
	ended    chan struct{}
	exit     error // valid once ended is closed
}

// Start runs cmd's program, arguments and environment in the folder.
// The server is sent the stop signal when Stop is called or this process ends.
func (d *Dir) Start(cmd *exec.Cmd, stop syscall.Signal) (*Process, error) {
	p := &Process{name: filepath.Base(cmd.Path), ended: make(chan struct{})}
	log, err := os.CreateTemp(d.Path, p.name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.log = log.Name()

	supervisor := d.Adopt(shell(supervise, append([]string{strconv.Itoa(int(stop)), cmd.Path}, cmd.Args[1:]...)...))
	supervisor.Env, supervisor.Stderr = cmd.Env, log
	if p.lifeline, err = supervisor.StdinPipe(); err != nil {
		return nil, err
	}
	pid, err := supervisor.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := supervisor.Start(); err != nil {
		return nil, err
	}
	_, err = fmt.Fscan(pid, &p.PID)
	go func() {
		p.exit = supervisor.Wait()
		close(p.ended)
	}()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", p.name, err), p.Stop())
	}
	return p, nil
}

// Await calls ready until it succeeds. It fails, with the server's output, if the server ends first.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.ended:
			return fmt.Errorf("%s has ended: %w\n%s", p.name, errors.Join(p.exit, err), p.Output())
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w\n%s", p.name, errors.Join(ctx.Err(), err), p.Output())
		case <-time.After(pollInterval):
		}
	}
}

// AwaitPort waits until addr accepts connections.
func (p *Process) AwaitPort(ctx context.Context, addr string) error {
	return p.Await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Output returns what the server has printed so far, on either stream.
func (p *Process) Output() string {
	out, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(out)
}

// Ended is closed when the server has ended.
func (p *Process) Ended() <-chan struct{} {
	return p.ended
}

// Stop ends the server and reports an unclean exit. It may be called again.
func (p *Process) Stop() error {
	_ = p.lifeline.Close() // already closed if the server has ended
	select {
	case <-p.ended:
	case <-time.After(stopPatience):
		return errors.Join(fmt.Errorf("%s did not stop within %s", p.name, stopPatience), syscall.Kill(p.PID, syscall.SIGKILL))
	}
	if p.exit != nil {
		return fmt.Errorf("%s: %w", p.name, p.exit)
	}
	return nil
}

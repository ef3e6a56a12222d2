// Package child runs servers that cannot outlive this process, in folders that cannot outlive them.
//
// Clean-up is left to small shells that wait for a pipe to close, so it also happens after a panic, a test timeout or SIGKILL.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// A Dir is a private temporary folder. It is removed once this process has let go of it and all that ran in it has ended.
type Dir struct {
	Path    string
	owner   *syscall.Credential // nil for the current user
	hold    *os.File            // every process in the folder inherits it; the remover waits for the last copy to close
	remover *exec.Cmd
}

// NewDir makes a folder whose processes run as the current user.
func NewDir() (*Dir, error) {
	return newDir("", nil)
}

// NewUnprivilegedDir makes a folder whose processes never run as root, which database servers refuse.
func NewUnprivilegedDir() (*Dir, error) {
	if os.Geteuid() != 0 {
		return NewDir()
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("find a user to run the server as: %w", err)
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	// Root's own TMPDIR may be closed to other users.
	return newDir("/tmp", &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)})
}

func newDir(parent string, owner *syscall.Credential) (*Dir, error) {
	released, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer released.Close()
	path, err := os.MkdirTemp(parent, "sqlward-")
	if err != nil {
		return nil, errors.Join(err, hold.Close())
	}
	d := &Dir{Path: path, owner: owner, hold: hold, remover: shell(`read -r _; command -p rm -rf "$1"`, path)}
	d.remover.Stdin = released
	if err := errors.Join(d.hand(path), d.remover.Start()); err != nil {
		return nil, errors.Join(err, hold.Close(), os.Remove(path))
	}
	return d, nil
}

// Join returns the path of a name in the folder.
func (d *Dir) Join(name string) string {
	return filepath.Join(d.Path, name)
}

// WriteFile writes a file that only the folder's processes can read.
func (d *Dir) WriteFile(name, content string) error {
	if err := os.WriteFile(d.Join(name), []byte(content), 0o600); err != nil {
		return err
	}
	return d.hand(d.Join(name))
}

// hand gives a file to the folder's owner.
func (d *Dir) hand(path string) error {
	if d.owner == nil {
		return nil
	}
	return os.Chown(path, int(d.owner.Uid), int(d.owner.Gid))
}

// Adopt makes cmd run in the folder, as its owner, and returns it.
func (d *Dir) Adopt(cmd *exec.Cmd) *exec.Cmd {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Credential = d.owner
	cmd.Dir = d.Path
	cmd.ExtraFiles = []*os.File{d.hold}
	return cmd
}

// Remove waits for the folder's processes to end, and removes it.
func (d *Dir) Remove() error {
	return errors.Join(d.hold.Close(), d.remover.Wait())
}

// shell prepares a script in a process group of its own, where a terminal's Ctrl-C does not cut its work short.
func shell(script string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), "/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile writes a file in one step, so that a failure leaves the old one whole.
// It keeps the old one's permissions, and writes through a link to it.
func replaceFile(path string, data []byte) error {
	mode := fs.FileMode(0o600)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".sqlward-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}

// newFiles creates files that must not exist yet, for their owner only, and can take them all back.
type newFiles struct{ created []string }

func (n *newFiles) create(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	n.created = append(n.created, path)
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (n *newFiles) remove() (err error) {
	for _, path := range n.created {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

package audit

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	extension = ".jsonl"
	// defaultFileSize is the size past which the next batch starts a new file.
	defaultFileSize = 64 << 20
)

// A series is the files of one process, which no other writes to. One goroutine uses it at a time.
type series struct {
	dir      string
	id       string
	fileSize int64

	number   int
	file     *os.File // nil between files
	identity os.FileInfo
	size     int64
	// day is the one of the file's first line.
	day      time.Time
	unsynced bool
}

// newSeries names the series by its start, so that files sort by time. The random part tells apart containers, whose process ids repeat.
func newSeries(dir string, fileSize int64) *series {
	id := time.Now().UTC().Format(chainTime) + "-" + strings.ToLower(rand.Text()[:8])
	return &series{dir: dir, id: id, fileSize: fileSize}
}

// write appends whole lines, and gives how many bytes of them are in the log for good.
// With no lines it only checks that the log is in place.
func (s *series) write(lines []byte) (int, error) {
	if err := s.prepare(); err != nil || len(lines) == 0 {
		return 0, err
	}
	if s.size == 0 {
		s.day = today()
	}
	n, err := s.file.Write(lines)
	whole := bytes.LastIndexByte(lines[:n], '\n') + 1
	s.size += int64(whole)
	s.unsynced = true
	if whole < n && s.file.Truncate(s.size) != nil {
		// The torn line cannot be taken back, so nothing may follow it.
		err = errors.Join(err, s.close())
	}
	if err == nil && !s.inPlace() {
		// The lines went to a file that nobody will find.
		return 0, errors.New("its file was removed or replaced")
	}
	return whole, err
}

// prepare starts a new file if the current one is full, from another day, gone or changed by someone else.
func (s *series) prepare() error {
	if s.file != nil && s.size < s.fileSize && (s.size == 0 || s.day.Equal(today())) && s.inPlace() {
		return nil
	}
	if err := s.close(); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	name := filepath.Join(s.dir, fileName(s.id, s.number+1))
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil || errors.Is(err, os.ErrExist) {
		s.number++
	}
	if err != nil {
		return err
	}
	identity, err := file.Stat()
	if err = errors.Join(err, syncDir(s.dir)); err != nil {
		return errors.Join(err, file.Close(), os.Remove(name))
	}
	s.file, s.identity, s.size = file, identity, 0
	return nil
}

func today() time.Time { return time.Now().Truncate(24 * time.Hour) }

func (s *series) inPlace() bool {
	found, err := os.Stat(s.file.Name())
	return err == nil && os.SameFile(found, s.identity) && found.Size() == s.size
}

func (s *series) sync() error {
	if !s.unsynced || s.file == nil {
		return nil
	}
	if err := s.file.Sync(); err != nil {
		// After a failed sync the system may drop the pages and report success next time, so the file is given up.
		s.unsynced = false
		return errors.Join(err, s.close())
	}
	s.unsynced = false
	return nil
}

// close ends the current file, and removes it if nothing was logged in it.
func (s *series) close() error {
	if s.file == nil {
		return nil
	}
	var err error
	if s.size == 0 && s.inPlace() {
		err = os.Remove(s.file.Name())
	} else if s.unsynced {
		err = s.file.Sync()
	}
	err = errors.Join(err, s.file.Close())
	s.file, s.unsynced = nil, false
	return err
}

// syncDir makes a new file's name survive a crash.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

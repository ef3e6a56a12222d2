package audit

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// Read gives the records in dir, from a time on. Those of one process come in the order written, and those of several are merged by time.
// A damaged line or file is an error, after which reading goes on. A last line with no end is
// being written, or was cut by a crash, and is passed over.
func Read(dir string, since time.Time) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		files, err := Files(dir)
		if err != nil {
			yield(Record{}, err)
			return
		}
		var m merger
		defer m.stop()
		for len(files) > 0 {
			chain := SeriesOf(files[0].Name())
			var paths []string
			for ; len(files) > 0 && SeriesOf(files[0].Name()) == chain; files = files[1:] {
				paths = append(paths, filepath.Join(dir, files[0].Name()))
			}
			// Only the chains that overlap in time are open at once.
			if began, err := time.Parse(chainTime, chain[:min(len(chain), len(chainTime))]); err == nil && !m.drain(began, yield) {
				return
			}
			m.add(readFiles(paths, since))
		}
		m.drain(endOfTime, yield)
	}
}

var endOfTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// A merger holds the next record of each open chain.
type merger struct{ cursors []*cursor }

type cursor struct {
	record Record
	err    error
	next   func() (Record, error, bool)
	stop   func()
}

func (c *cursor) advance() (ok bool) {
	c.record, c.err, ok = c.next()
	return ok
}

func (m *merger) add(records iter.Seq2[Record, error]) {
	c := &cursor{}
	if c.next, c.stop = iter.Pull2(records); c.advance() {
		m.cursors = append(m.cursors, c)
	}
}

// drain yields, earliest first, until every chain has reached a time.
func (m *merger) drain(until time.Time, yield func(Record, error) bool) (more bool) {
	for len(m.cursors) > 0 {
		c := slices.MinFunc(m.cursors, func(a, b *cursor) int { return a.record.Time.Compare(b.record.Time) })
		if !c.record.Time.Before(until) {
			break
		}
		if !yield(c.record, c.err) {
			return false
		}
		if !c.advance() {
			m.cursors = slices.DeleteFunc(m.cursors, func(other *cursor) bool { return other == c })
		}
	}
	return true
}

func (m *merger) stop() {
	for _, c := range m.cursors {
		c.stop()
	}
}

func readFiles(paths []string, since time.Time) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for _, path := range paths {
			if !readFile(path, since, yield) {
				return
			}
		}
	}
}

func readFile(path string, since time.Time, yield func(Record, error) bool) (more bool) {
	number, more := 0, true
	_, err := scanLines(path, 0, func(line []byte) bool {
		if number++; beganBefore(line, since) {
			return true
		}
		record, err := Decode(line)
		if err != nil {
			err = fmt.Errorf("%s:%d: %w", path, number, err)
		}
		more = yield(record, err)
		return more
	})
	return more && (err == nil || errors.Is(err, os.ErrNotExist) || yield(Record{}, err)) // it may have just been removed
}

// beganBefore reads only the time at the start of a line, which is far cheaper than decoding it.
func beganBefore(line []byte, moment time.Time) bool {
	text, _, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"time":"`)), []byte(`"`))
	var began time.Time
	return began.UnmarshalText(text) == nil && began.Before(moment)
}

// Decode reads one line of the log.
func Decode(line []byte) (Record, error) {
	var stored struct {
		Record
		Microseconds int64 `json:"duration_us"`
	}
	if err := json.Unmarshal(line, &stored); err != nil {
		return Record{}, err
	}
	stored.Duration = time.Duration(stored.Microseconds) * time.Microsecond
	return stored.Record, nil
}

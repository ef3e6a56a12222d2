package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"
)

// Read gives the records in dir: process by process, oldest first, each in the order written.
// A damaged line or file is an error, after which reading goes on. A last line with no end is
// being written, or was cut by a crash, and is passed over.
func Read(dir string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		files, err := os.ReadDir(dir)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for _, file := range files {
			if filepath.Ext(file.Name()) == extension && !readFile(filepath.Join(dir, file.Name()), yield) {
				return
			}
		}
	}
}

func readFile(path string, yield func(Record, error) bool) (more bool) {
	file, err := os.Open(path)
	if err != nil {
		return yield(Record{}, err)
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		if err != nil {
			return errors.Is(err, io.EOF) || yield(Record{}, err)
		}
		record, err := decode(line)
		if err != nil {
			err = fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if !yield(record, err) {
			return false
		}
	}
}

func decode(line []byte) (Record, error) {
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

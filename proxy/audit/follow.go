package audit

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Files lists the log's files in dir.
func Files(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != extension {
			continue
		}
		if file, err := entry.Info(); err == nil { // or it has just been removed
			files = append(files, file)
		}
	}
	return files, err
}

// SeriesOf names the process that wrote a file.
func SeriesOf(fileName string) string {
	return fileName[:max(0, strings.LastIndexByte(fileName, '-'))]
}

// ReadLines visits the whole lines of a file that begin at an offset in [from, to), and returns where to go on from.
func ReadLines(path string, from, to int64, visit func(offset int64, line []byte)) (next int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return from, err
	}
	defer file.Close()
	// The byte before tells whether a line begins at from.
	offset := max(0, from-1)
	reader := bufio.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	for offset < to {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return from, err
		}
		if offset >= from {
			visit(offset, line[:len(line)-1])
		}
		offset += int64(len(line))
	}
	return max(offset, from), nil
}

// Series names this process among the files of the folder, as SeriesOf does.
func (l *Log) Series() string { return l.series }

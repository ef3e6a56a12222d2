package audit

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"os"
)

// scanLines visits a file's lines from an offset, each valid until visit returns. It gives what follows the last line's end.
func scanLines(path string, from int64, visit func(line []byte) (more bool)) (rest []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(io.NewSectionReader(file, from, math.MaxInt64-from), 64<<10)
	for {
		line, err := reader.ReadSlice('\n')
		if err != nil || len(rest) > 0 {
			rest = append(rest, line...)
			line = rest
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF):
			return rest, nil
		case err != nil || !visit(line):
			return nil, err
		default:
			rest = rest[:0]
		}
	}
}

// eachLine scans a whole file, unless ctx ends.
func eachLine(ctx context.Context, path string, visit func(line []byte)) (rest []byte, err error) {
	rest, err = scanLines(path, 0, func(line []byte) bool {
		visit(line)
		return ctx.Err() == nil
	})
	return rest, errors.Join(err, ctx.Err())
}

// ReadLines visits the whole lines of a file that begin at an offset in [from, to), and returns where to go on from.
// A line is valid until visit returns.
func ReadLines(path string, from, to int64, visit func(offset int64, line []byte)) (next int64, err error) {
	// The byte before tells whether a line begins at from.
	offset := max(0, from-1)
	_, err = scanLines(path, offset, func(line []byte) bool {
		if offset >= from {
			visit(offset, line[:len(line)-1])
		}
		offset += int64(len(line))
		return offset < to
	})
	return max(offset, from), err
}

package audit

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// chainTime is the layout of the start of a chain's id.
const chainTime = "20060102T150405Z"

var chainFileName = regexp.MustCompile(`^(\d{8}T\d{6}Z-[a-z2-7]{8})-(\d{6})\.jsonl$`)

func fileName(chain string, number int) string {
	return fmt.Sprintf("%s-%06d%s", chain, number, extension)
}

// A folder lists the log's files.
type folder struct {
	// chains gives the numbers of each chain's files, in order.
	chains map[string][]int
	// strays would be read as part of the log, but have names that sqlward does not give.
	strays []string
}

// listFolder takes a folder that does not exist for an empty one.
func listFolder(dir string) (folder, error) {
	f := folder{chains: map[string][]int{}}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	for _, entry := range entries {
		if parts := chainFileName.FindStringSubmatch(entry.Name()); parts != nil && parts[2] != "000000" {
			number, _ := strconv.Atoi(parts[2]) // six digits
			f.chains[parts[1]] = append(f.chains[parts[1]], number)
		} else if filepath.Ext(entry.Name()) == extension {
			f.strays = append(f.strays, entry.Name())
		}
	}
	return f, err
}

// eachLine visits a file's lines, each valid until visit returns, and gives what follows the last line's end.
func eachLine(ctx context.Context, path string, visit func(line []byte)) (rest []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 64<<10)
	for ctx.Err() == nil {
		line, err := reader.ReadSlice('\n')
		if err != nil || len(rest) > 0 {
			rest = append(rest, line...)
			line = rest
		}
		switch {
		case err == nil:
			visit(line)
			rest = rest[:0]
		case errors.Is(err, io.EOF):
			return rest, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
	return nil, ctx.Err()
}

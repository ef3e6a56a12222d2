package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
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

// Series names this process among the files of the folder, as SeriesOf does.
func (l *Log) Series() string { return l.series }

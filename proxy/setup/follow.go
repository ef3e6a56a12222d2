package setup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
)

// settleTime is how long files must stay as they are before they count as written.
const settleTime = 400 * time.Millisecond

// ErrStillChanging says that the files changed while they were read. Changed will report them again.
var ErrStillChanging = errors.New("the config changed while it was being read")

// A Follower loads the config of a Source again and again, and tells when that is due. It is used by one goroutine at a time.
// It compares what the files hold, which works however they are replaced and on any file system.
type Follower struct {
	source Source
	// workspace is the workspace's file as it last was while trusted.
	workspace *config.File

	paths        []string
	loaded, seen digest
	seenAt       time.Time
}

type digest [sha256.Size]byte

// Follow returns a follower that has loaded nothing yet.
func (s Source) Follow() *Follower { return &Follower{source: s} }

// Load reads the config as it is now.
func (f *Follower) Load(log hclog.Logger) (*config.Config, error) {
	f.look()
	f.loaded = f.seen
	files, err := f.files(log)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Combine(files...)
	if digestOf(f.paths) != f.loaded {
		f.loaded = digest{}
		return nil, ErrStillChanging
	}
	return cfg, err
}

// files keeps a workspace's last trusted text in force when the file is changed or removed. Leaving it out
// could widen a role, since it may have lowered the limits of one from the user's file.
func (f *Follower) files(log hclog.Logger) ([]config.File, error) {
	if f.workspace == nil {
		files, err := f.source.files(log)
		if last := len(files) - 1; err == nil && files[last].Pinned != nil {
			f.workspace = &files[last]
		}
		return files, err
	}
	if current, err := readTrusted(f.workspace.Name); err == nil {
		f.workspace = &current
	} else {
		log.Warn("keeping the workspace's config as it was when it was trusted", "reason", err)
	}
	files, err := f.source.userFiles()
	return append(files, *f.workspace), err
}

// Changed reports whether the files differ from what Load read, and have been left alone for a moment. Call it often.
func (f *Follower) Changed() bool { return f.Differs() && time.Since(f.seenAt) >= settleTime }

// Differs reports whether the files differ from what Load read, though they may still be being written.
func (f *Follower) Differs() bool {
	if digestOf(f.paths) != f.seen {
		f.look()
	}
	return f.seen != f.loaded
}

func (f *Follower) look() {
	f.paths = f.source.paths()
	f.seen, f.seenAt = digestOf(f.paths), time.Now()
}

// paths lists every file that the config depends on, or would if it were there.
func (s Source) paths() []string {
	paths := []string{s.Config}
	if s.Config == "" {
		// Loading reports what goes wrong here.
		user, _ := s.userPath()
		workspace, _ := s.workspacePath()
		record, _ := trustRecord(workspace)
		paths = []string{user, workspace, record}
	}
	for _, path := range slices.Clone(paths) {
		if data, err := readPlainFile(path); err == nil {
			paths = append(paths, config.File{Name: path, Data: data}.Includes()...)
		}
	}
	return paths
}

func digestOf(paths []string) digest {
	hash := sha256.New()
	for _, path := range paths {
		data, err := readPlainFile(path)
		fmt.Fprintf(hash, "%x %t\n", sha256.Sum256(data), err == nil)
	}
	return digest(hash.Sum(nil))
}

// mostWatched bounds what is read of a file that an untrusted workspace names.
const mostWatched = 16 << 20

// readPlainFile leaves pipes and devices alone, since a look at one would use it up or never end.
func readPlainFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > mostWatched {
		return nil, os.ErrNotExist
	}
	return os.ReadFile(path)
}

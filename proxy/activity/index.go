package activity

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/state"
)

const (
	// stretchBytes of a file are indexed in one transaction, which is short enough to keep no other writer waiting.
	stretchBytes = 128 << 10
	// newestBytes of the log are indexed, which is about a million and a half records.
	newestBytes = 512 << 20

	// Indexing takes one part in so many of one core, and saves up at most longestBurst.
	busyShare, quietShare = 8, 2
	longestBurst          = 250 * time.Millisecond
	// busyBytes of new records between two looks show that agents need the CPU.
	busyBytes = 64 << 10
)

// An Index is the searchable copy of the audit log in the state store. It is safe for concurrent use, and several
// processes may feed it from one folder. It does nothing by itself: whoever wants it current calls CatchUp.
type Index struct {
	store     *state.Store
	dir       string
	retention time.Duration
	// These are mostEntries and searchDepth, but for tests.
	capacity, searchDepth int64

	added  atomic.Int64
	behind atomic.Int64

	mu sync.Mutex
	// progress mirrors the store's. It is nil when it must be read again.
	progress map[stretchID]int64
	// stalled has the file's size for each stretch that ended in half a line.
	stalled map[stretchID]int64
	// workedUntil is the moment by which the work done so far is paid for with rest.
	workedUntil time.Time
	// logSize is that of the files at the last look, and busy says that they had grown much.
	logSize     int64
	busy        bool
	nextPruning time.Time
	// pruneBefore is zero unless entries older than it are being removed.
	pruneBefore int64
}

// A stretchID names the lines of a file that begin within stretchBytes of an offset.
type stretchID struct {
	file  string
	start int64
}

// A stretch is one that has lines from the offset from that are not indexed yet.
type stretch struct {
	stretchID
	from int64
	info fs.FileInfo
}

func (s stretch) end() int64 { return min(s.start+stretchBytes, s.info.Size()) }

// NewIndex returns the index that is fed from the audit files in dir. It keeps no entry for longer than they do, where they have a retention.
func NewIndex(store *state.Store, dir string, retention time.Duration) *Index {
	return &Index{
		store: store, dir: dir, retention: min(cmp.Or(retention, Retention), Retention),
		capacity: mostEntries, searchDepth: searchDepth, stalled: map[stretchID]int64{},
	}
}

// Behind is how many bytes of the log the last CatchUp left unread.
func (x *Index) Behind() int64 { return x.behind.Load() }

// Added counts the entries that this process has indexed.
func (x *Index) Added() int64 { return x.added.Load() }

// CatchUp indexes new records, the newest first, for as long as its share of the CPU allows.
// So however busy the proxy and however often this is called, the present is shown and agents are not slowed.
func (x *Index) CatchUp(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	began, share := time.Now(), int64(quietShare)
	if x.busy {
		share = busyShare
	}
	allowance := min(began.Sub(x.workedUntil)/time.Duration(share), longestBurst)
	if allowance <= 0 {
		return nil
	}
	defer func() { x.workedUntil = began.Add((time.Since(began) - allowance) * time.Duration(share)) }()
	return errors.Join(x.indexUntil(ctx, began.Add(allowance)), x.prune(ctx))
}

// Drain indexes at full speed until nothing is left, or until a deadline.
func (x *Index) Drain(ctx context.Context, deadline time.Time) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.indexUntil(ctx, deadline)
}

func (x *Index) indexUntil(ctx context.Context, deadline time.Time) error {
	unread, err := x.unread(ctx)
	for len(unread) > 0 && err == nil {
		err = x.index(ctx, unread[0])
		if unread = unread[1:]; x.progress == nil || time.Now().After(deadline) {
			break
		}
	}
	var behind int64
	for _, s := range unread {
		behind += s.end() - s.from
	}
	x.behind.Store(behind)
	return err
}

// unread lists the stretches that are still to do, the newest first.
func (x *Index) unread(ctx context.Context) ([]stretch, error) {
	if err := x.loadProgress(ctx); err != nil {
		return nil, err
	}
	files, err := audit.Files(x.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	x.noteGrowth(files)
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var unread []stretch
	room := int64(newestBytes)
	for _, file := range files {
		if time.Since(file.ModTime()) > x.retention {
			break
		}
		for start := file.Size() / stretchBytes * stretchBytes; start >= 0 && room > 0; start -= stretchBytes {
			id := stretchID{file.Name(), start}
			s := stretch{id, max(start, x.progress[id]), file}
			if room -= s.end() - start; s.from < s.end() && x.stalled[id] != file.Size() {
				unread = append(unread, s)
			}
		}
	}
	return unread, nil
}

func (x *Index) noteGrowth(files []fs.FileInfo) {
	var size int64
	for _, file := range files {
		size += file.Size()
	}
	x.busy, x.logSize = size-x.logSize > busyBytes, size
}

func (x *Index) loadProgress(ctx context.Context) error {
	if x.progress != nil {
		return nil
	}
	progress := map[stretchID]int64{}
	var id stretchID
	var readTo int64
	err := x.store.EachRow(ctx, "SELECT file_name, start, read_to FROM sqlward_activity_progress",
		[]any{&id.file, &id.start, &readTo}, func() { progress[id] = readTo })
	if err == nil {
		x.progress = progress
	}
	return err
}

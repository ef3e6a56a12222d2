package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
)

const (
	// batchDelay is how long a record waits for others to share its write.
	batchDelay = 20 * time.Millisecond
	// checkInterval is how often an idle or failing log is looked at, and so how soon a fault or its repair is noticed.
	checkInterval = 100 * time.Millisecond
	// syncInterval bounds what a power cut can take of the records that nobody committed.
	syncInterval = time.Second
	// batchSize is written without delay; at mostPending, callers wait for the disk.
	batchSize   = 256 << 10
	mostPending = 4 << 20
	// usualLineSize is that of a line without its long texts.
	usualLineSize = 400
)

// ErrClosed is the error of a log that has been closed.
var ErrClosed = errors.New("the audit log is closed")

// A Log writes records to the files of one process. It is safe for concurrent use.
type Log struct {
	series  string
	log     hclog.Logger
	copier  atomic.Pointer[copier]
	failure atomic.Pointer[error]
	// arrived tells the writer that a batch has begun, and urgent that it must not wait.
	arrived, urgent chan struct{}
	stopped         chan struct{}

	mu sync.Mutex
	// drained is signalled after each try at writing.
	drained sync.Cond
	pending []Record
	// pendingBytes is about the size of their lines.
	pendingBytes int
	// commits wait for pending to be on disk.
	commits []chan error
	closed  bool
}

// Open starts a chain in the config's folder, creating that if need be. Both are for their owner only.
// A log that is given no record leaves nothing behind. The store must stay open until Close.
func Open(ctx context.Context, cfg *config.Config, store *state.Store, log hclog.Logger) (*Log, error) {
	ledger, err := OpenLedger(ctx, cfg, store)
	if err != nil {
		return nil, err
	}
	return open(newSeries(Dir(cfg), defaultFileSize), &keeper{ledger: ledger, log: log, dir: Dir(cfg), retention: cfg.Audit.Retention})
}

func open(files *series, keeper *keeper) (*Log, error) {
	if err := files.prepare(); err != nil {
		return nil, unwritable(err)
	}
	l := &Log{series: files.id, log: keeper.log, arrived: make(chan struct{}, 1), urgent: make(chan struct{}, 1), stopped: make(chan struct{})}
	l.drained.L = &l.mu
	go l.run(newWriter(files, keeper, &l.copier))
	return l, nil
}

// CopyTo repeats the lines that are written from now on. Call it at most once.
func (l *Log) CopyTo(out io.Writer) { l.copier.Store(newCopier(out, l.log)) }

// Err is non-nil while the log cannot be written. It costs one atomic load: call it before each statement.
func (l *Log) Err() error {
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Append queues a record, to be written within a moment. It keeps a copy, whose lists must not change.
// While the log is failing the record is held until it recovers, and the result is Err's.
// Only a failing log whose queue is full turns a record away.
func (l *Log) Append(record *Record) error {
	if err := l.enqueue(record, nil); err != nil {
		return err
	}
	return l.Err()
}

// Commit returns once the record and all before it are on disk. Concurrent commits share one sync.
// After an error the record may still be written later.
func (l *Log) Commit(record *Record) error {
	done := make(chan error, 1)
	if err := l.enqueue(record, done); err != nil {
		return err
	}
	return <-done
}

// Close writes what is queued and closes the file.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	nudge(l.urgent)
	<-l.stopped
	if err := l.Err(); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

// enqueue leaves the encoding to the writer, which does a batch in a fraction of the time that each session would take.
func (l *Log) enqueue(record *Record, commit chan error) error {
	// A statement can be long, so it is searched before the lock is taken.
	arguments, statement, reason := record.withoutPasswords()

	l.mu.Lock()
	defer l.mu.Unlock()
	for l.pendingBytes >= mostPending && !l.closed {
		if err := l.Err(); err != nil {
			return err
		}
		l.drained.Wait()
	}
	if l.closed {
		return ErrClosed
	}
	if len(l.pending) == 0 {
		nudge(l.arrived)
	}
	l.pending = append(l.pending, *record)
	queued := &l.pending[len(l.pending)-1]
	queued.Arguments, queued.Statement, queued.Reason = arguments, statement, reason
	if queued.Time.IsZero() {
		queued.Time = time.Now()
	}
	l.pendingBytes += usualLineSize + len(arguments) + len(statement) + len(reason)
	if commit != nil {
		l.commits = append(l.commits, commit)
	}
	if commit != nil || l.pendingBytes >= batchSize {
		nudge(l.urgent)
	}
	return nil
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func unwritable(err error) error {
	return fmt.Errorf("the audit log cannot be written: %w", err)
}

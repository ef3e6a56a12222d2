package audit

import (
	"errors"
	"sync/atomic"
	"time"
)

// A writer is the state of the goroutine that chains the records and moves them from the queue to the files.
type writer struct {
	files  *series
	keeper *keeper
	copier *atomic.Pointer[copier]
	sealer sealer
	// taken is the queue's other buffer, and batch holds the sealed lines that are not yet written.
	taken []Record
	batch []byte
	// written is the last record in the files, and writtenIn the number of its file.
	written   link
	writtenIn int
	lastSync  time.Time
}

func newWriter(files *series, keeper *keeper, copier *atomic.Pointer[copier]) *writer {
	first := firstLink(files.id)
	return &writer{files: files, keeper: keeper, copier: copier, written: first, sealer: sealer{signer: newSigner(keeper.ledger.key), previous: []byte(first.MAC)}}
}

func (l *Log) run(w *writer) {
	defer close(l.stopped)
	for timer := time.NewTimer(checkInterval); ; timer.Reset(checkInterval) {
		select {
		case <-l.arrived:
			timer.Reset(batchDelay)
			select {
			case <-l.urgent:
			case <-timer.C:
			}
		case <-l.urgent:
		case <-timer.C:
		}
		if closed := l.flush(w); closed {
			return
		}
	}
}

// flush makes one try at writing everything queued, and publishes the result.
func (l *Log) flush(w *writer) (closed bool) {
	// What an earlier try left over goes first. Until it has, the queue stays where its size is bounded.
	var err error
	if len(w.batch) > 0 {
		err = w.write()
	}
	l.mu.Lock()
	commits, closed := l.commits, l.closed
	l.commits = nil
	if err == nil {
		w.taken, l.pending, l.pendingBytes = l.pending, w.taken, 0
	}
	l.mu.Unlock()

	if err == nil {
		w.seal()
		err = w.write()
	}
	if err == nil && (closed || len(commits) > 0 || time.Since(w.lastSync) >= syncInterval) {
		err = w.sync()
	}
	if closed {
		err = errors.Join(err, w.close(err == nil))
	}
	if err != nil {
		err = unwritable(err)
	}
	l.publish(err, closed)
	for _, done := range commits {
		done <- err
	}
	return closed
}

func (l *Log) publish(err error, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err != nil:
		l.failure.Store(&err)
	case closed:
		l.failure.Store(&ErrClosed)
	default:
		l.failure.Store(nil)
	}
	l.drained.Broadcast()
}

// seal turns the taken records into the batch.
func (w *writer) seal() {
	for i := range w.taken {
		w.batch = w.sealer.appendSealed(w.batch, &w.taken[i])
	}
	clear(w.taken)
	w.taken = emptied(w.taken, batchSize/usualLineSize)
}

func (w *writer) write() error {
	if len(w.batch) > 0 && !w.keeper.begun() {
		if err := w.keeper.begin(w.files.id); err != nil {
			return err
		}
	}
	size, err := w.files.write(w.batch)
	if last, ok := splitLine(w.batch[:size]); ok {
		w.written, w.writtenIn = last.link(), w.files.number
		if c := w.copier.Load(); c != nil {
			c.add(w.batch[:size])
		}
	}
	if w.batch = w.batch[:copy(w.batch, w.batch[size:])]; len(w.batch) == 0 {
		w.batch = emptied(w.batch, batchSize)
	}
	return err
}

// emptied lets go of a burst's buffer, and keeps any other.
func emptied[T any](buffer []T, usual int) []T {
	if cap(buffer) > 4*usual {
		return nil
	}
	return buffer[:0]
}

func (w *writer) sync() error {
	err := w.files.sync()
	if w.lastSync = time.Now(); err == nil && w.keeper.begun() {
		w.keeper.advance(w.written, w.writtenIn)
	}
	return err
}

// close is told whether every record is on disk.
func (w *writer) close(whole bool) error {
	if c := w.copier.Load(); c != nil {
		c.close()
	}
	w.keeper.close(whole)
	return w.files.close()
}

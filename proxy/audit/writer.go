package audit

import (
	"errors"
	"time"
)

// A writer is the state of the goroutine that moves records from the queue to the files.
type writer struct {
	files *series
	// batch holds the lines taken from the queue and not yet written.
	batch    []byte
	lastSync time.Time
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
		w.batch, l.pending = l.pending, w.batch
	}
	l.mu.Unlock()

	if err == nil {
		err = w.write()
	}
	if err == nil && (len(commits) > 0 || time.Since(w.lastSync) >= syncInterval) {
		err, w.lastSync = w.files.sync(), time.Now()
	}
	if closed {
		err = errors.Join(err, w.files.close())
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

func (w *writer) write() error {
	written, err := w.files.write(w.batch)
	w.batch = w.batch[:copy(w.batch, w.batch[written:])]
	if len(w.batch) == 0 && cap(w.batch) > 2*batchSize {
		w.batch = nil // A burst's buffer is not kept for ever.
	}
	return err
}

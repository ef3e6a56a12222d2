package roleserver

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// pipeBytes is how much may wait in one direction of a pipe.
const pipeBytes = 128 << 10

// A pipe is one end of a connection in memory. Unlike net.Pipe it has buffers, as a socket does,
// so a write need not wait for its reader. That halves the hand-offs between goroutines in a call.
type pipe struct{ in, out *flow }

func newPipe() (a, b pipe) {
	there, back := newFlow(), newFlow()
	return pipe{in: back, out: there}, pipe{in: there, out: back}
}

// A flow is one direction of a pipe.
type flow struct {
	mu             sync.Mutex
	changed        sync.Cond
	waiting        bytes.Buffer
	reader, writer flowEnd
}

type flowEnd struct {
	closed   bool
	deadline time.Time
	alarm    *time.Timer
}

func newFlow() *flow {
	f := &flow{}
	f.changed.L = &f.mu
	return f
}

func (e *flowEnd) err() error {
	switch {
	case e.closed:
		return io.ErrClosedPipe
	case !e.deadline.IsZero() && time.Until(e.deadline) <= 0:
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (p pipe) Read(room []byte) (int, error) {
	f := p.in
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.reader.err() == nil {
		if f.waiting.Len() > 0 || f.writer.closed {
			f.changed.Broadcast()
			return f.waiting.Read(room)
		}
		f.changed.Wait()
	}
	return 0, f.reader.err()
}

func (p pipe) Write(data []byte) (written int, err error) {
	f := p.out
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.writer.err() == nil {
		if f.reader.closed {
			return written, io.ErrClosedPipe
		}
		if room := pipeBytes - f.waiting.Len(); room > 0 {
			n, _ := f.waiting.Write(data[written:min(len(data), written+room)]) // it never fails
			written += n
			f.changed.Broadcast()
		}
		if written == len(data) {
			return written, nil
		}
		f.changed.Wait()
	}
	return written, f.writer.err()
}

// change alters a flow, and wakes whoever waits on it.
func (f *flow) change(alter func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	alter()
	f.changed.Broadcast()
}

func (f *flow) setDeadline(end *flowEnd, deadline time.Time) {
	f.change(func() {
		if end.alarm != nil {
			end.alarm.Stop()
		}
		if end.deadline = deadline; !deadline.IsZero() {
			end.alarm = time.AfterFunc(time.Until(deadline), func() { f.change(func() {}) })
		}
	})
}

func (p pipe) Close() error {
	p.in.change(func() { p.in.reader.closed = true })
	p.out.change(func() { p.out.writer.closed = true })
	return p.SetDeadline(time.Time{})
}

func (p pipe) SetReadDeadline(deadline time.Time) error {
	p.in.setDeadline(&p.in.reader, deadline)
	return nil
}

func (p pipe) SetWriteDeadline(deadline time.Time) error {
	p.out.setDeadline(&p.out.writer, deadline)
	return nil
}

func (p pipe) SetDeadline(deadline time.Time) error {
	p.in.setDeadline(&p.in.reader, deadline)
	return p.SetWriteDeadline(deadline)
}

func (pipe) LocalAddr() net.Addr  { return &net.UnixAddr{Net: "memory"} }
func (pipe) RemoteAddr() net.Addr { return &net.UnixAddr{Net: "memory"} }

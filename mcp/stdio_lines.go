package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// maxLineBytes leaves room for any statement and parameters that the proxy would take.
const maxLineBytes = 64 << 20

// lines stands between a client's streams and mcp-go, and adds what that leaves out:
// a bound on a line, batches, and silence about a request that was cancelled.
type lines struct {
	in *bufio.Reader
	// unread holds the messages that mcp-go has yet to read.
	unread bytes.Buffer

	mu   sync.Mutex
	open map[requestID]*openRequest

	// writing is apart from mu, so that requests are still read while the client leaves a reply waiting.
	writing sync.Mutex
	out     io.Writer
}

// An openRequest has not been answered yet.
type openRequest struct {
	cancelled bool
	// in is nil for a request that came by itself.
	in *batch
}

func newLines(in io.Reader, out io.Writer) *lines {
	return &lines{in: bufio.NewReader(in), out: out, open: map[requestID]*openRequest{}}
}

// Read gives mcp-go the client's messages, one to a line.
func (l *lines) Read(p []byte) (int, error) {
	for l.unread.Len() == 0 {
		line, readErr := l.readLine()
		if err := l.send(l.receive(line)); err != nil {
			return 0, err
		}
		if readErr != nil && l.unread.Len() == 0 {
			return 0, readErr
		}
	}
	return l.unread.Read(p)
}

// readLine keeps only just enough of a line to show that it is too long.
func (l *lines) readLine() (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = l.in.ReadSlice('\n'); len(line) <= maxLineBytes {
			line = append(line, part...)
		}
	}
	return line, err
}

// receive queues the messages of a line, or else gives the reply that refuses it.
func (l *lines) receive(line []byte) (refusal []byte) {
	if len(bytes.TrimSuffix(line, []byte("\n"))) > maxLineBytes {
		return errorReply(mcpgo.INVALID_REQUEST, fmt.Sprintf("nothing was run: a message may have %d MiB", maxLineBytes>>20))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !isBatch(line) {
		return l.pass(line, nil)
	}
	messages, refusal := splitBatch(line)
	in := &batch{}
	for _, message := range messages {
		in.add(l.pass(message, in))
	}
	if refusal == nil && in.owed == 0 {
		return in.reply()
	}
	return refusal
}

func (l *lines) pass(message []byte, in *batch) (refusal []byte) {
	if message = bytes.TrimSpace(message); len(message) == 0 {
		return nil
	}
	e := envelopeOf(message)
	if refusal = e.refuseNullID(message); refusal != nil {
		return refusal
	}
	switch {
	case e.isRequest() && l.open[e.ID] == nil:
		if l.open[e.ID] = (&openRequest{in: in}); in != nil {
			in.owed++
		}
	case e.Method == mcpgo.MethodNotificationCancelled && l.open[e.Params.Cancelled] != nil:
		l.open[e.Params.Cancelled].cancelled = true
	}
	l.unread.Write(message)
	l.unread.WriteByte('\n')
	return nil
}

// Write takes one whole message from mcp-go.
func (l *lines) Write(message []byte) (int, error) {
	return len(message), l.send(l.settle(bytes.TrimSpace(message)))
}

// settle gives what the client is to get for a message of mcp-go's, which may be nothing.
func (l *lines) settle(message []byte) []byte {
	e := envelopeOf(message)
	l.mu.Lock()
	defer l.mu.Unlock()
	request := l.open[e.ID]
	if request == nil || e.Method != "" {
		return message
	}
	delete(l.open, e.ID)
	return request.answer(message)
}

func (r *openRequest) answer(reply []byte) []byte {
	if r.cancelled {
		reply = nil
	}
	if r.in == nil {
		return reply
	}
	r.in.add(reply)
	if r.in.owed--; r.in.owed > 0 {
		return nil
	}
	return r.in.reply()
}

func (l *lines) send(message []byte) error {
	if len(message) == 0 {
		return nil
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err := fmt.Fprintf(l.out, "%s\n", message)
	return err
}

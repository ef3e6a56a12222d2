package audit

import (
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// mostUncopied is how far the reader of a copy may fall behind before lines are left out.
	mostUncopied = 16 << 20
	// copyPatience is how long a stop waits for that reader.
	copyPatience = 2 * time.Second
)

// A copier repeats the log's lines on a stream. The files are the log, so a stream that stalls holds up nothing.
type copier struct {
	log     hclog.Logger
	arrived chan struct{}
	done    chan struct{}

	mu      sync.Mutex
	pending []byte
	lagging bool
}

func newCopier(out io.Writer, log hclog.Logger) *copier {
	c := &copier{log: log, arrived: make(chan struct{}, 1), done: make(chan struct{})}
	// Go ends a process whose stdout has lost its reader, unless the signal has been asked for.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go c.run(out)
	return c
}

func (c *copier) add(lines []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) < mostUncopied {
		c.pending, c.lagging = append(c.pending, lines...), false
		nudge(c.arrived)
	} else if !c.lagging {
		c.lagging = true
		go c.log.Warn("the audit log's copy is not being read, so it will lack records that the files have") // stderr may be stalled too
	}
}

func (c *copier) run(out io.Writer) {
	defer close(c.done)
	failing := false
	for range c.arrived {
		c.mu.Lock()
		lines := c.pending
		c.pending = nil
		c.mu.Unlock()
		if len(lines) == 0 {
			continue
		}
		_, err := out.Write(lines)
		if err != nil && !failing {
			c.log.Warn("cannot copy the audit log; its files have every record", "error", err)
		}
		failing = err != nil
	}
}

func (c *copier) close() {
	close(c.arrived)
	select {
	case <-c.done:
	case <-time.After(copyPatience):
	}
}

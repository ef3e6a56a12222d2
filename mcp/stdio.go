package mcp

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/errgroup"
)

const (
	// stdioWorkers lets schema calls through while queries queue for the role's connections.
	stdioWorkers = 64
	stdioQueue   = 1000
	// lastCallsGrace is how long calls may still finish after the input ends, as it does at once when a script pipes them in.
	lastCallsGrace = time.Second
)

// ServeStdio serves one agent until its input ends or ctx does. It writes nothing but the protocol to out.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	// The handshake need not wait for the proxy and its files, but without them there is no point in going on.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, _, err := s.liveLink(context.WithoutCancel(ctx))
		return err
	})
	group.Go(func() error { return s.listen(ctx, in, out) })
	return group.Wait()
}

func (s *Server) listen(ctx context.Context, in io.Reader, out io.Writer) error {
	client := newLines(in, out)
	input := &watchedInput{Reader: client}
	agent := caller{session: newID(), client: "stdio"}
	protocol := s.protocol(func(context.Context) caller { return agent }, server.WithToolHandlerMiddleware(input.withGrace))
	stdio := server.NewStdioServer(protocol)
	stdio.SetErrorLogger(s.options.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Error}))
	server.WithWorkerPoolSize(stdioWorkers)(stdio)
	server.WithQueueSize(stdioQueue)(stdio)
	if err := stdio.Listen(ctx, input, client); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

type watchedInput struct {
	io.Reader
	// endedAt is set once the input has ended.
	endedAt atomic.Pointer[time.Time]
}

func (in *watchedInput) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	if err != nil {
		in.endedAt.Store(new(time.Now()))
	}
	return n, err
}

// withGrace passes a cancellation on at once, unless the end of the input caused it.
func (in *watchedInput) withGrace(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() {
			var grace time.Duration
			if endedAt := in.endedAt.Load(); endedAt != nil {
				grace = lastCallsGrace - time.Since(*endedAt)
			}
			time.AfterFunc(grace, cancel)
		})()
		return next(graced, request)
	}
}

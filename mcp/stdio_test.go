package mcp

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

func TestOnlyTheEndOfTheInputLeavesACallTimeToFinish(t *testing.T) {
	for inputEnds, want := range map[bool]time.Duration{false: 0, true: lastCallsGrace} {
		synctest.Test(t, func(t *testing.T) {
			input := &watchedInput{Reader: strings.NewReader("")}
			if inputEnds {
				_, _ = io.ReadAll(input)
			}
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			began := time.Now()
			_, _ = input.withGrace(func(ctx context.Context, _ mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			})(ctx, mcpgo.CallToolRequest{})
			if got := time.Since(began); got != want {
				t.Errorf("the call had %s, not %s", got, want)
			}
		})
	}
}

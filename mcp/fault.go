package mcp

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/go-json-experiment/json/jsontext"
)

var errFault = errors.New("sqlward met a fault of its own, and its log has the details; if this call was to change data, inspect that before you try again")

// runSafely turns a panic into the call's error, so that it is logged, recorded and answered like any other.
func (s *Server) runSafely(ctx context.Context, c *call, t *tool, given jsontext.Value) (answer []byte, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			s.options.Log.Error("panic: a tool call was ended by a fault in sqlward", "tool", t.name, "fault", fault, "stack", string(debug.Stack()))
			answer, err = nil, errFault
		}
	}()
	return c.run(ctx, t, given)
}

package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// maxRecordedArguments bounds a call's record. The record of its statement has the whole SQL.
const maxRecordedArguments = 16 << 10

// maxRecordedResponse is enough to see what an agent was told.
const maxRecordedResponse = 2 << 10

var errFault = errors.New("sqlward met a fault of its own, and its log has the details; if this call was to change data, inspect that before you try again")

// answer runs one tool call and records it. The answer may use the space of buffer.
func (s *Server) answer(ctx context.Context, buffer []byte, t *tool, from caller, given jsontext.Value) ([]byte, error) {
	started := time.Now()
	link, role, err := s.liveLink(ctx)
	if err != nil {
		return nil, fmt.Errorf("sqlward: nothing was run: %w", err)
	}
	tag := roleapi.Tag{Session: from.session, Call: s.callPrefix + strconv.FormatInt(s.calls.Add(1), 10)}
	c := &call{link: link, role: role, tag: tag, derived: s.derived, dialog: from.dialog, receipts: s.receipts, buffer: buffer[:0]}
	answer, err := s.runSafely(ctx, c, t, given)

	record := roleapi.Call{
		Tag: tag, Tool: t.name, Client: from.client, Connection: c.connection.Name, Database: c.Database,
		Arguments: string(given[:min(len(given), maxRecordedArguments)]), Duration: roleapi.Nanoseconds(time.Since(started)), Failed: err != nil,
	}
	record.Code, record.Reason = roleapi.RefusalOf(cmp.Or(err, c.held))
	record.Response = startOf(answer)
	// A read that left no record is withheld. A write has its own record already, and its outcome must reach the agent.
	if recordErr := s.record(context.WithoutCancel(ctx), link, record); recordErr != nil {
		s.options.Log.Error("a tool call could not be recorded", "tool", t.name, "error", recordErr)
		if err == nil && !t.writes {
			return nil, fmt.Errorf("sqlward: the call could not be recorded, so its answer is withheld; nothing was changed: %w", recordErr)
		}
	}
	return answer, err
}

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

func (s *Server) record(ctx context.Context, link *link, call roleapi.Call) error {
	err := link.api.Record(ctx, call)
	if !errors.Is(err, roleapi.ErrUnreachable) {
		return err
	}
	if link, _, err = s.liveLink(ctx); err != nil {
		return err
	}
	return link.api.Record(ctx, call)
}

// startOf gives what the console may show of an answer: its beginning, up to any rows.
func startOf(answer []byte) string {
	const rows = `"rows":[`
	start := answer[:min(len(answer), maxRecordedResponse)]
	if at := bytes.Index(start, []byte(rows)); at >= 0 {
		start = start[:at+len(rows)]
	}
	if len(start) < len(answer) {
		return string(start) + "…"
	}
	return string(start)
}

package mcp

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// maxRecordedResponse is enough to see what an agent was told.
const maxRecordedResponse = 2 << 10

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

// Query calls the query tool for a person who wants to see what an agent would get. It is recorded like any call.
func (s *Server) Query(ctx context.Context, person string, arguments json.RawMessage) ([]byte, error) {
	return s.answer(ctx, nil, queryTool, caller{session: "console:" + person, client: "console"}, jsontext.Value(arguments))
}

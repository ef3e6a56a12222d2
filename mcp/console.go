package mcp

import (
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// Query calls the query tool for a person who wants to see what an agent would get. It is recorded like any call.
func (s *Server) Query(ctx context.Context, person string, arguments json.RawMessage) ([]byte, error) {
	return s.answer(ctx, nil, queryTool, caller{session: "console:" + person, client: "console"}, jsontext.Value(arguments))
}

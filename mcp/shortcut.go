package mcp

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// A shortcut answers plain calls of the reading tools over HTTP by itself, because mcp-go spends more time on one than the
// database does: it parses a request several times, and encodes the answer several times over.
// It takes only what mcp-go would run too, and leaves every refusal to mcp-go.
type shortcut struct {
	server *Server
	ids    *sessionIDs
	// signature is what revision 2026-07-28 adds to each result.
	signature []byte

	mu      sync.Mutex
	running map[requestKey]context.CancelFunc
}

type requestKey struct {
	session string
	id      requestID
}

// A plainCall has all the members that a request may have here.
type plainCall struct {
	Version string          `json:"jsonrpc"`
	ID      requestID       `json:"id"`
	Method  mcpgo.MCPMethod `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      struct {
			Revision     string                    `json:"io.modelcontextprotocol/protocolVersion"`
			Client       *mcpgo.Implementation     `json:"io.modelcontextprotocol/clientInfo"`
			Capabilities *mcpgo.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
			ClientsOwn   jsontext.Value            `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
		} `json:"_meta"`
	} `json:"params"`
}

var noOtherMembers = json.RejectUnknownMembers(true)

// An exchange is the space for one call and its reply.
type exchange struct {
	call          plainCall
	answer, reply []byte
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func newShortcut(s *Server, ids *sessionIDs) *shortcut {
	signature := appendString([]byte(`,"resultType":"complete","_meta":{"`+mcpgo.MetaKeyServerInfo+`":{"name":"sqlward","version":`), s.options.Version)
	return &shortcut{server: s, ids: ids, signature: append(signature, "}}"...), running: map[requestKey]context.CancelFunc{}}
}

// serve reports whether it answered.
func (s *shortcut) serve(w http.ResponseWriter, r *http.Request, message []byte) bool {
	x, _ := exchanges.Get().(*exchange)
	defer exchanges.Put(x)
	x.call = plainCall{}
	if json.Unmarshal(message, &x.call, noOtherMembers) != nil || !s.headersFit(r, &x.call) {
		return false
	}
	t := x.call.readingTool()
	if t == nil {
		return false
	}
	session, params := sessionOf(r), &x.call.Params
	ctx, done := s.begin(r.Context(), requestKey{session, x.call.ID})
	defer done()
	answer, err := s.server.answer(ctx, x.answer, t, httpCaller(session, r.RemoteAddr, params.Meta.Client), params.Arguments)
	if x.answer = answer; err != nil {
		x.answer = []byte(err.Error())
	}
	x.reply = s.appendReply(x.reply[:0], &x.call, x.answer, err != nil)
	writeJSON(w, http.StatusOK, x.reply)
	return true
}

func (s *shortcut) headersFit(r *http.Request, call *plainCall) bool {
	revision, meta := revisionOf(r), &call.Params.Meta
	switch contentType := r.Header.Get("Content-Type"); {
	case contentType != jsonType && !strings.EqualFold(contentType, jsonType+"; charset=utf-8"):
		return false
	case isSessionRevision(revision):
		return meta.Revision == "" && meta.Client == nil && s.ids.live(sessionOf(r))
	}
	return revision == mcpgo.ProtocolVersion20260728 && meta.Revision == revision && meta.Capabilities != nil &&
		r.Header.Get(mcpgo.HeaderMethod) == string(call.Method) && r.Header.Get(mcpgo.HeaderName) == call.Params.Name
}

// readingTool is nil for any other message, and for a tool that may have to ask the client's user.
func (c *plainCall) readingTool() *tool {
	at := slices.IndexFunc(tools, func(t *tool) bool { return t.name == c.Params.Name && !t.writes })
	if at < 0 || c.Version != mcpgo.JSONRPC_VERSION || c.Method != mcpgo.MethodToolsCall || c.ID == "" {
		return nil
	}
	return tools[at]
}

// begin lets the request's own session cancel it, until done.
func (s *shortcut) begin(ctx context.Context, key requestKey) (_ context.Context, done func()) {
	if key.session == "" {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[key] = cancel
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, key)
	}
}

func (s *shortcut) cancel(session string, id requestID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.running[requestKey{session, id}]; cancel != nil {
		cancel()
	}
}

func (s *shortcut) appendReply(reply []byte, call *plainCall, text []byte, failed bool) []byte {
	reply = append(append(reply, `{"jsonrpc":"2.0","id":`...), call.ID...)
	reply = append(appendString(append(reply, `,"result":{"content":[{"type":"text","text":`...), text), "}]"...)
	if failed {
		reply = append(reply, `,"isError":true`...)
	}
	if call.Params.Meta.Revision != "" {
		reply = append(reply, s.signature...)
	}
	return append(reply, "}}\n"...)
}

package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const maxRequestBytes = 4 << 20

// A shortcut answers plain calls of query over HTTP by itself, because mcp-go spends more time on one than the database does:
// it parses a request several times, and encodes the answer several times over. Anything unusual is left to mcp-go.
type shortcut struct {
	server *Server
	ids    sessionIDs
	// running has the context.CancelFunc of each requestKey.
	running sync.Map
}

type requestKey struct{ session, id string }

// An envelope is as much of a message as tells whether it is plain.
type envelope struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  mcpgo.MCPMethod `json:"method"`
	Params  struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Task      json.RawMessage `json:"task"`
		RequestID json.RawMessage `json:"requestId"`
		Meta      struct {
			Revision string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
}

// An exchange is the space for one request and its reply.
type exchange struct {
	request       bytes.Buffer
	answer, reply []byte
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

// serve reports whether it answered. If not, the request is as it was.
func (s *shortcut) serve(w http.ResponseWriter, r *http.Request) bool {
	if !s.hasPlainHeaders(r) {
		return false
	}
	x, _ := exchanges.Get().(*exchange)
	defer exchanges.Put(x)
	x.request.Reset()
	_, err := x.request.ReadFrom(r.Body)
	var message envelope
	if err == nil && json.Unmarshal(x.request.Bytes(), &message) == nil && s.serveMessage(w, r, &message, x) {
		return true
	}
	r.Body = io.NopCloser(bytes.NewReader(bytes.Clone(x.request.Bytes())))
	return false
}

func (s *shortcut) hasPlainHeaders(r *http.Request) bool {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	revision := r.Header.Get(mcpgo.HeaderProtocolVersion)
	_, badSession := s.ids.Validate(r.Header.Get(server.HeaderKeySessionID))
	return r.Method == http.MethodPost && mediaType == "application/json" && r.ContentLength > 0 && r.ContentLength <= maxRequestBytes &&
		(revision == "" || mcpgo.IsValidProtocolVersion(revision) && !mcpgo.IsModernProtocol(revision)) && badSession == nil
}

func (s *shortcut) serveMessage(w http.ResponseWriter, r *http.Request, message *envelope, x *exchange) bool {
	session := r.Header.Get(server.HeaderKeySessionID)
	if message.Method == mcpgo.MethodNotificationCancelled {
		if value, found := s.running.Load(requestKey{session, string(message.Params.RequestID)}); found {
			value.(context.CancelFunc)()
		}
	}
	if !message.isPlainQuery() {
		return false
	}
	ctx := r.Context()
	// Without a session, ids are not unique, and only hanging up cancels.
	if session != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		key := requestKey{session, string(message.ID)}
		if _, taken := s.running.LoadOrStore(key, cancel); !taken {
			defer s.running.Delete(key)
		}
	}
	answer, err := s.server.answer(ctx, x.answer, queryTool, newHTTPCaller(session, r.RemoteAddr), message.Params.Arguments)
	if err != nil {
		x.answer = append(x.answer[:0], err.Error()...)
	} else {
		x.answer = answer
	}
	x.reply = appendReply(x.reply[:0], message.ID, x.answer, err != nil)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(x.reply)))
	_, _ = w.Write(x.reply) // A client that has gone needs no answer.
	return true
}

func (m *envelope) isPlainQuery() bool {
	plainID := len(m.ID) > 0 && (m.ID[0] == '"' || isExactInteger(m.ID))
	return m.Version == mcpgo.JSONRPC_VERSION && m.Method == mcpgo.MethodToolsCall && plainID &&
		m.Params.Name == queryTool.name && m.Params.Task == nil && m.Params.Meta.Revision == ""
}

func appendReply(reply, id, text []byte, failed bool) []byte {
	reply = append(append(reply, `{"jsonrpc":"2.0","id":`...), id...)
	reply = appendString(append(reply, `,"result":{"content":[{"type":"text","text":`...), text)
	if failed {
		return append(reply, "}],\"isError\":true}}\n"...)
	}
	return append(reply, "}]}}\n"...)
}

package mcp

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	maxRequestBytes = 4 << 20
	maxClientName   = 64
	// idleSessionLife bounds what mcp-go keeps of clients that never say goodbye. Their session ids stay good.
	idleSessionLife = time.Hour
)

// A roleHandler serves one role, so no role can reach the sessions or requests of another.
type roleHandler struct {
	server     *Server
	ids        *sessionIDs
	protocol   *server.StreamableHTTPServer
	shortcut   *shortcut
	streams    context.Context
	endStreams context.CancelFunc
}

type remoteAddrKey struct{}

func newRoleHandler(streams context.Context, s *Server) *roleHandler {
	h := &roleHandler{server: s, ids: &sessionIDs{signer: signer{[]byte(s.secret)}}}
	h.shortcut = newShortcut(s, h.ids)
	h.streams, h.endStreams = context.WithCancel(streams)
	log := s.options.Log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	h.protocol = server.NewStreamableHTTPServer(s.protocol(callerOf),
		server.WithSessionIdManager(h.ids),
		server.WithSessionIdleTTL(idleSessionLife),
		server.WithMaxRequestBodyBytes(maxRequestBytes),
		server.WithStreamableHTTPLogger(slog.New(slog.NewTextHandler(log, nil))),
		server.WithHTTPContextFunc(func(ctx context.Context, r *http.Request) context.Context {
			return context.WithValue(ctx, remoteAddrKey{}, r.RemoteAddr)
		}),
	)
	return h
}

func (h *roleHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Header.Del(mcpgo.HeaderLastEventID) // no stream can be resumed, so it is to be ignored, where mcp-go would refuse it
	switch {
	case r.Method == http.MethodGet || r.Header.Get(mcpgo.HeaderMethod) == string(mcpgo.MethodSubscriptionsListen):
		h.serveStream(w, r)
	case r.Method == http.MethodPost:
		h.servePost(w, r)
	case r.Method == http.MethodDelete:
		h.endSession(w, r)
	default:
		w.Header().Set("Allow", "GET, POST, DELETE")
		http.Error(w, "send messages with POST", http.StatusMethodNotAllowed)
	}
}

// serveStream serves a request for notifications, whose response has no end of its own.
func (h *roleHandler) serveStream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(h.streams, cancel)()
	w.Header().Set("X-Accel-Buffering", "no")
	h.protocol.ServeHTTP(w, r.WithContext(ctx))
}

func (h *roleHandler) endSession(w http.ResponseWriter, r *http.Request) {
	if id := sessionOf(r); isSessionRevision(revisionOf(r)) {
		if id == "" || !h.ids.live(id) {
			http.Error(w, "there is no such session", http.StatusNotFound)
			return
		}
		h.ids.end(id)
	}
	h.protocol.ServeHTTP(w, r)
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (h *roleHandler) servePost(w http.ResponseWriter, r *http.Request) {
	body, _ := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	_, err := body.ReadFrom(io.LimitReader(r.Body, maxRequestBytes+1))
	switch revision := revisionOf(r); {
	case err != nil:
		http.Error(w, "the request could not be read", http.StatusBadRequest)
	case body.Len() > maxRequestBytes:
		h.forward(w, r, body.Bytes()) // which refuses it
	case isBatch(body.Bytes()) && (revision == "" || revision == mcpgo.ProtocolVersion20250326):
		h.serveBatch(w, r, body.Bytes())
	default:
		h.serveMessage(w, r, body.Bytes())
	}
}

func (h *roleHandler) serveMessage(w http.ResponseWriter, r *http.Request, message []byte) {
	if h.shortcut.serve(w, r, message) {
		return
	}
	e := envelopeOf(message)
	if refusal := e.refuseNullID(message); refusal != nil {
		writeJSON(w, http.StatusBadRequest, refusal)
		return
	}
	if e.Method == mcpgo.MethodNotificationCancelled && e.ID == "" {
		// Without a session, the id could be that of another client's request. Only hanging up cancels then.
		if sessionOf(r) == "" {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		h.shortcut.cancel(sessionOf(r), e.Params.Cancelled)
	}
	h.forward(w, r, message)
}

func (h *roleHandler) forward(w http.ResponseWriter, r *http.Request, message []byte) {
	forwarded := *r
	forwarded.Body, forwarded.ContentLength = io.NopCloser(bytes.NewReader(message)), int64(len(message))
	h.protocol.ServeHTTP(w, &forwarded)
}

// serveBatch answers its messages in turn.
func (h *roleHandler) serveBatch(w http.ResponseWriter, r *http.Request, body []byte) {
	messages, refusal := splitBatch(body)
	if refusal != nil {
		writeJSON(w, http.StatusBadRequest, refusal)
		return
	}
	var replies batch
	for _, message := range messages {
		held := &heldResponse{header: http.Header{}}
		h.serveMessage(held, r, message)
		// A reply in plain text finds fault with the headers, which all of the messages share.
		if held.status >= http.StatusBadRequest && held.header.Get("Content-Type") != jsonType {
			http.Error(w, strings.TrimSpace(held.String()), held.status)
			return
		}
		replies.add(held.Bytes())
	}
	if reply := replies.reply(); reply != nil {
		writeJSON(w, http.StatusOK, reply)
	} else {
		w.WriteHeader(http.StatusAccepted)
	}
}

// A heldResponse is the response to one message of a batch.
type heldResponse struct {
	bytes.Buffer
	header http.Header
	status int
}

func (h *heldResponse) Header() http.Header    { return h.header }
func (h *heldResponse) WriteHeader(status int) { h.status = status }

func (h *roleHandler) close() {
	h.endStreams()
	_ = h.protocol.Shutdown(context.Background()) // It has no listener of its own to fail on.
	h.server.Close()
}

const jsonType = "application/json"

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone needs no answer.
}

func revisionOf(r *http.Request) string { return r.Header.Get(mcpgo.HeaderProtocolVersion) }

// isSessionRevision is true for the known revisions before 2026-07-28, the first two of which send no header.
func isSessionRevision(revision string) bool {
	return revision == "" || mcpgo.IsValidProtocolVersion(revision) && !mcpgo.IsModernProtocol(revision)
}

func sessionOf(r *http.Request) string {
	if mcpgo.IsModernProtocol(revisionOf(r)) {
		return ""
	}
	return r.Header.Get(mcpgo.HeaderSessionID)
}

func callerOf(ctx context.Context) caller {
	addr, _ := ctx.Value(remoteAddrKey{}).(string)
	var named *mcpgo.Implementation
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil {
		named = info.ClientInfo
	}
	return httpCaller(server.ClientSessionFromContext(ctx).SessionID(), addr, named)
}

// httpCaller groups calls by host and client name where there is no session, as from revision 2026-07-28 on.
func httpCaller(sessionID, addr string, named *mcpgo.Implementation) caller {
	session, _, _ := strings.Cut(sessionID, ".")
	if session == "" {
		session, _, _ = net.SplitHostPort(addr)
	}
	if named != nil {
		session = shorten(named.Name, maxClientName) + "@" + session
	}
	return caller{session: session, client: addr}
}

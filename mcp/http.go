package mcp

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// idleSessionLife bounds what mcp-go keeps of clients that never say goodbye. Their session ids stay good.
const idleSessionLife = time.Hour

// An Authenticator returns the API of the role that has a secret. If none has, it returns nil, or an API that says so when used.
type Authenticator func(secret string) roleapi.API

// A Handler serves Streamable HTTP to every role, each under its own secret.
type Handler struct {
	authenticate Authenticator
	options      Options
	// streams ends with EndStreams.
	streams    context.Context
	endStreams context.CancelFunc

	mu sync.RWMutex
	// roles is keyed by the hash of a secret, so that the time of a lookup says nothing about one.
	roles map[[sha256.Size]byte]*roleHandler
}

// NewHandler returns the handler of roleapi.PathTools.
func NewHandler(authenticate Authenticator, options Options) *Handler {
	h := &Handler{authenticate: authenticate, options: options, roles: map[[sha256.Size]byte]*roleHandler{}}
	h.streams, h.endStreams = context.WithCancel(context.Background())
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if problem := browserProblem(r); problem != "" {
		http.Error(w, problem, http.StatusForbidden)
		return
	}
	switch role, err := h.role(r.Context(), roleapi.Bearer(r)); {
	case errors.Is(err, roleapi.ErrUnauthorized):
		roleapi.Challenge(w)
	case err != nil:
		h.options.Log.Error("a request could not be authenticated", "error", err)
		http.Error(w, roleapi.ErrUnreachable.Error(), http.StatusBadGateway)
	case r.Method == http.MethodGet || r.Header.Get(mcpgo.HeaderMethod) == string(mcpgo.MethodSubscriptionsListen):
		role.serveStream(w, r)
	case !role.shortcut.serve(w, r):
		role.protocol.ServeHTTP(w, r)
	}
}

// Accepts reports whether a role is known to have this secret.
func (h *Handler) Accepts(r *http.Request, secret string) bool {
	_, err := h.role(r.Context(), secret)
	return err == nil
}

// Knows reports whether this secret held when it was last used. It does not ask the server.
func (h *Handler) Knows(secret string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.roles[sha256.Sum256([]byte(secret))] != nil
}

// Recheck ends the sessions of secrets that no longer hold, without waiting for their next request.
func (h *Handler) Recheck(ctx context.Context) {
	h.mu.RLock()
	roles := maps.Clone(h.roles)
	h.mu.RUnlock()
	for key, role := range roles {
		h.keep(ctx, key, role)
	}
}

// keep closes a role's handler if the config that it was made for has changed too much.
func (h *Handler) keep(ctx context.Context, key [sha256.Size]byte, role *roleHandler) bool {
	if !role.shortcut.server.outdated(ctx) {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.roles[key] == role {
		delete(h.roles, key)
		role.close()
	}
	return false
}

// EndStreams ends the responses that would otherwise never end, so that the HTTP server can drain.
func (h *Handler) EndStreams() { h.endStreams() }

// Close ends every role's sessions.
func (h *Handler) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, role := range h.roles {
		role.close()
	}
}

func (h *Handler) role(ctx context.Context, secret string) (*roleHandler, error) {
	key := sha256.Sum256([]byte(secret))
	h.mu.RLock()
	role := h.roles[key]
	h.mu.RUnlock()
	if role != nil && h.keep(ctx, key, role) {
		return role, nil
	}
	api := h.authenticate(secret)
	if api == nil {
		return nil, roleapi.ErrUnauthorized
	}
	s, err := NewServer(ctx, api, secret, h.options)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.roles[key] == nil {
		h.roles[key] = newRoleHandler(h.streams, s)
	}
	return h.roles[key], nil
}

// browserProblem refuses what a web page could send: a foreign Origin, or a foreign Host that was rebound to the loopback address.
func browserProblem(r *http.Request) string {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local != nil && local.IP.IsLoopback() && !isLoopback(r.Host) {
		return "the Host header must name the loopback address that this server listens on"
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || !isLoopback(u.Host) {
			return "requests from web pages are refused, unless the page is served from this machine"
		}
	}
	return ""
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// A roleHandler serves one role, so no role can reach the sessions or requests of another.
type roleHandler struct {
	protocol   *server.StreamableHTTPServer
	shortcut   *shortcut
	streams    context.Context
	endStreams context.CancelFunc
}

type remoteAddrKey struct{}

func newRoleHandler(streams context.Context, s *Server) *roleHandler {
	ids := sessionIDs{key: []byte(s.secret)}
	log := s.options.Log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	protocol := server.NewStreamableHTTPServer(s.protocol(httpCaller),
		server.WithSessionIdManager(ids),
		server.WithSessionIdleTTL(idleSessionLife),
		server.WithMaxRequestBodyBytes(maxRequestBytes),
		server.WithStreamableHTTPLogger(slog.New(slog.NewTextHandler(log, nil))),
		server.WithHTTPContextFunc(func(ctx context.Context, r *http.Request) context.Context {
			return context.WithValue(ctx, remoteAddrKey{}, r.RemoteAddr)
		}),
	)
	role := &roleHandler{protocol: protocol, shortcut: &shortcut{server: s, ids: ids}}
	role.streams, role.endStreams = context.WithCancel(streams)
	return role
}

// serveStream serves a request for notifications, whose response has no end of its own.
func (h *roleHandler) serveStream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(h.streams, cancel)()
	h.protocol.ServeHTTP(w, r.WithContext(ctx))
}

func (h *roleHandler) close() {
	h.endStreams()
	_ = h.protocol.Shutdown(context.Background()) // It has no listener of its own to fail on.
	h.shortcut.server.Close()
}

func httpCaller(ctx context.Context) caller {
	addr, _ := ctx.Value(remoteAddrKey{}).(string)
	from := newHTTPCaller(server.ClientSessionFromContext(ctx).SessionID(), addr)
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientInfo != nil {
		from.session = shorten(info.ClientInfo.Name, maxClientName) + "@" + from.session
	}
	return from
}

const maxClientName = 64

// newHTTPCaller groups calls by host where there is no session, as from revision 2026-07-28 on.
func newHTTPCaller(sessionID, addr string) caller {
	session, _, _ := strings.Cut(sessionID, ".")
	if session == "" {
		session, _, _ = net.SplitHostPort(addr)
	}
	return caller{session: session, client: addr}
}

// sessionIDs signs ids with the role's secret. So none can be invented, none is stored, and all outlive a restart.
type sessionIDs struct{ key []byte }

const signatureBytes = 12

func (s sessionIDs) Generate() string { return s.signed(newID()) }

// Validate lets a request without a session through, since no tool depends on one.
func (s sessionIDs) Validate(id string) (terminated bool, err error) {
	if name, _, _ := strings.Cut(id, "."); id != "" && !hmac.Equal([]byte(id), []byte(s.signed(name))) {
		return false, errors.New("this server did not issue the session id")
	}
	return false, nil
}

func (s sessionIDs) Terminate(id string) (notAllowed bool, err error) { return s.Validate(id) }

func (s sessionIDs) signed(name string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(name))
	return name + "." + hex.EncodeToString(mac.Sum(nil)[:signatureBytes])
}

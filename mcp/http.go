package mcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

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
	default:
		role.ServeHTTP(w, r)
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
	if !role.server.outdated(ctx) {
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

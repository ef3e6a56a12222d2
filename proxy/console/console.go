// Package console is the web page on which people watch agents, decide proposals and control what is shared.
//
// A request passes the checks in this file and the login in login.go. Each page has a file that gathers
// what it shows and a template of the same name. Whatever an agent wrote reaches a page through screen.go.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/setup"
)

//go:embed static templates
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Query calls an agent's query tool on behalf of a person, as the role that has an API and a secret.
type Query func(ctx context.Context, api roleapi.API, secret, person string, arguments json.RawMessage) ([]byte, error)

// Options are what a console needs besides its server.
type Options struct {
	// Source is where the config came from, for the entries of MCP clients.
	Source setup.Source
	Query  Query
	Log    hclog.Logger
}

// A Console serves the pages of one server. All that it must remember is in the state store, so any replica can answer.
type Console struct {
	Options
	server  *proxy.Server
	handler http.Handler
	waiting waitingCache
	// narrowing is held from reading what is shared to changing it, so that quick clicks do not undo each other.
	narrowing sync.Mutex
}

// New returns the console of a server.
func New(server *proxy.Server, options Options) *Console {
	c := &Console{Options: options, server: server}
	routes := http.NewServeMux()
	routes.Handle("GET /static/{file}", http.FileServerFS(files))
	routes.HandleFunc("GET "+loginPath, c.login)
	for pattern, show := range map[string]func(*visit) error{
		"GET /":               notFound,
		"GET /{$}":            c.showActivity,
		"GET /activity/{id}":  c.showEntry,
		"GET /proposals":      c.showProposals,
		"GET /proposals/{id}": c.showProposal,
		"GET /access":         c.showAccess,
		"GET /try":            c.showTry,
		"POST /try":           c.showTry,
		"GET /connect":        c.showConnect,
		"GET /events":         c.streamPulse,
	} {
		routes.Handle(pattern, c.signedIn(show))
	}
	for path, do := range map[string]action{
		"/proposals/{id}/dry-run": c.dryRun,
		"/proposals/{id}/commit":  c.commit,
		"/proposals/{id}/reject":  c.reject,
		"/access/switch":          c.moveSwitch,
		"/access/place":           c.sharePlace,
		"/access/widen":           c.widen,
		"/access/mark":            c.mark,
		"/access/stop":            c.stopAll,
		"/connect":                c.applyEntry,
		"/preferences":            setPreferences,
		"/logout":                 c.logout,
	} {
		routes.Handle("POST "+path, c.signedIn(do.andReturn))
	}
	c.handler = http.NewCrossOriginProtection().Handler(routes)
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if !c.isOwnHost(hostName(r.Host)) {
		http.Error(w, "this is not a name of the console; to reach it by this one, set admin.url in the config", http.StatusForbidden)
		return
	}
	c.handler.ServeHTTP(w, r)
}

// isOwnHost turns away a name that someone else's DNS has pointed here. An address can't be rebound, so any will do.
func (c *Console) isOwnHost(host string) bool {
	admin := c.server.Config().Admin
	_, public, _ := strings.Cut(admin.URL, "://")
	return host != "" && (isLoopback(host) || net.ParseIP(host) != nil || host == hostName(admin.Listen) || host == hostName(public))
}

func hostName(hostAndPort string) string {
	return strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

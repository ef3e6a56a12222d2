// Package console is the web page on which people watch agents, decide proposals and control what is shared.
package console

import (
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/setup"
)

// Options are what a console needs besides its server.
type Options struct {
	// Source is where the config came from, for the entries of MCP clients.
	Source setup.Source
	Log    hclog.Logger
}

// A Console serves the pages of one server.
type Console struct{ http.ServeMux }

// New returns the console of a server.
func New(*proxy.Server, Options) *Console { return &Console{} }

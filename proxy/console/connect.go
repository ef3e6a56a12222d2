package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/setup"
)

var clientLabels = map[string]string{
	"claude-code": "Claude Code", "claude-desktop": "Claude Desktop", "cursor": "Cursor", "vscode": "VS Code", "": "Any other",
}

type connectPage struct {
	Roles, Clients []option
	Role           string
	Client         option
	// Problem says why there is no preview.
	Preview setup.Preview
	Problem string
	Local   bool
	// MCPURL is empty if MCP is not served over HTTP.
	MCPURL string
}

func (c *Console) showConnect(v *visit) error {
	return c.show(v, "connect", "connect", "Connect an agent", func() (any, error) {
		connect, err := c.connectFor(v)
		if err != nil {
			return nil, err
		}
		page := &connectPage{Role: connect.Agent.Role, Roles: nameOptions(v.config.RoleNames(), connect.Agent.Role), Local: v.isLocal()}
		if address := v.config.MCP.Listen; address != "" {
			page.MCPURL = scheme(v.config) + address + roleapi.PathTools
		}
		for _, client := range append(setup.Clients(), "") {
			o := option{Value: client, Label: cmp.Or(clientLabels[client], client), Link: v.link("client", cmp.Or(client, "other")), Chosen: client == connect.Client}
			if page.Clients = append(page.Clients, o); o.Chosen {
				page.Client = o
			}
		}
		if page.Preview, err = connect.Preview(v.Context(), c.Log); err != nil {
			page.Problem = err.Error()
		}
		return page, nil
	})
}

// connectFor gives the `sqlward connect` that a request stands for.
func (c *Console) connectFor(v *visit) (connect setup.Connect, err error) {
	role := cmp.Or(v.config.Role(v.FormValue("role")), v.config.Role("agent"), v.config.Roles[0])
	connect = setup.Connect{Name: "sqlward", Agent: setup.Agent{Source: c.Source, Role: role.Name}, Yes: true}
	if client := cmp.Or(v.FormValue("client"), setup.Clients()[0]); slices.Contains(setup.Clients(), client) {
		connect.Client = client
	}
	connect.Program, err = os.Executable()
	return connect, err
}

// isLocal reports whether the browser runs on this machine, so that the clients here are the person's own.
func (v *visit) isLocal() bool {
	forwarded := v.Header.Get("Forwarded") != "" || v.Header.Get("X-Forwarded-For") != ""
	return isLoopback(hostName(v.RemoteAddr)) && isLoopback(hostName(v.Host)) && !forwarded
}

func (c *Console) applyEntry(v *visit) (string, error) {
	connect, err := c.connectFor(v)
	switch {
	case err != nil:
		return "", err
	case !v.isLocal():
		return "", errors.New("an entry can be applied only from a browser on sqlward's own machine; copy it instead")
	case connect.Client == "" || connect.Client != v.PostForm.Get("client") || connect.Agent.Role != v.PostForm.Get("role"):
		return "", errors.New("nothing was changed, because there is no such client or role")
	}
	label := cmp.Or(clientLabels[connect.Client], connect.Client)
	record := &audit.Record{Event: audit.Sharing, Person: v.person, Reason: fmt.Sprintf("adding the role %s to %s", connect.Agent.Role, label)}
	if err := c.server.Audit().Commit(record); err != nil {
		return "", err
	}
	return "sqlward is added to " + label + "; restart it to load the entry", connect.Run(v.Context(), strings.NewReader(""), io.Discard, c.Log)
}

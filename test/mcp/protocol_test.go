package mcp_test

import (
	"net/http"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func startShop(t *testing.T) *harness.Proxy {
	t.Helper()
	return harness.StartShop(t, testdb.Get(t, testdb.Postgres18).Shop())
}

func TestEveryRevision(t *testing.T) {
	p := startShop(t)
	for _, revision := range mcpgo.ValidProtocolVersions {
		t.Run(revision, func(t *testing.T) {
			stdio := overStdio(t, revision, mcpCommand(t, nil, "--config", p.ConfigFile, "--role", "analyst", "--verbose"))
			for _, a := range []*agent{&stdio.agent, &overHTTP(t, revision, p.MCPAddr, "analyst").agent} {
				has(t, string(a.greeting), revision, "Connections: shop (postgres)")
				has(t, string(a.request(t, "tools/list", args{})), `"name":"query"`)
				has(t, a.ask(t, "query", args{"sql": "SELECT email FROM customers WHERE id = 1"}), "anon_")
				has(t, a.ask(t, "describe_table", args{"table": "orders"}), "contact_email")
				a.refused(t, "query", args{"sql": "SELECT * FROM vault"}, "sqlward: table_denied: ")
			}
		})
	}
}

func TestToolListIsSmallAndPlain(t *testing.T) {
	text := string(viaHTTP(t, startShop(t), "analyst").request(t, "tools/list", args{}))
	if len(text) > 6000 {
		t.Errorf("the list has %d bytes", len(text))
	}
	lacks(t, text, "anyOf", "oneOf", "$ref", "null")
	// Decoding fails on a list of types, or on `items: true`.
	type schema struct {
		Type  string
		Items *struct{ Type string }
	}
	list := decode[struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties map[string]schema }
			Annotations struct{ ReadOnlyHint bool }
		}
	}](t, text)
	if len(list.Tools) != 12 {
		t.Errorf("there are %d tools", len(list.Tools))
	}
	for _, tool := range list.Tools {
		if tool.Annotations.ReadOnlyHint == (tool.Name == "copy_data" || tool.Name == "propose_change") {
			t.Errorf("%s has the wrong readOnlyHint", tool.Name)
		}
		for name, property := range tool.InputSchema.Properties {
			if property.Type == "" || property.Type == "array" && (property.Items == nil || property.Items.Type == "") {
				t.Errorf("%s of %s has no plain type", name, tool.Name)
			}
		}
	}
}

func TestHTTPGuards(t *testing.T) {
	p := startShop(t)
	a, other := overHTTP(t, usualRevision, p.MCPAddr, "analyst"), overHTTP(t, usualRevision, p.MCPAddr, "writer")
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "http://localhost:6274", http.StatusOK},
		{"Authorization", "bearer analyst-secret", http.StatusOK},
		{"Authorization", "", http.StatusUnauthorized},
		{"Authorization", "Bearer analyst-secreT", http.StatusUnauthorized},
		{"Authorization", "Basic analyst-secret", http.StatusUnauthorized},
		{"Origin", "https://page.example", http.StatusForbidden},
		{"Origin", "http://localhost.page.example", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Host", "page.example", http.StatusForbidden},
		{"Content-Type", "text/plain", http.StatusBadRequest},
		{"Mcp-Protocol-Version", "1999-01-01", http.StatusBadRequest},
		{"Mcp-Session-Id", "invented", http.StatusNotFound},
		{"Mcp-Session-Id", other.session, http.StatusNotFound},
	} {
		for tool, arguments := range map[string]args{"query": {"sql": "SELECT 1"}, "list_tables": {}} {
			request, err := a.newRequest(t.Context(), args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tool, "arguments": arguments}})
			if err != nil {
				t.Fatal(err)
			}
			request.Header.Set(c.header, c.value)
			request.Host = request.Header.Get("Host")
			if got := fetch(t, request).Status; got != c.status {
				t.Errorf("%s with %s: %s gave %d, not %d", tool, c.header, c.value, got, c.status)
			}
		}
	}
	a.stillAnswers(t)
}

func fetch(t *testing.T, request *http.Request) harness.Response {
	t.Helper()
	response, err := harness.Fetch(http.DefaultClient, request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestRoleAPINeedsTheSecret(t *testing.T) {
	p := startShop(t)
	for _, path := range []string{roleapi.PathRole, roleapi.PathDatabases, roleapi.PathSchema, roleapi.PathSessions, roleapi.PathWire} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.MCPAddr+path+"?connection=shop", http.NoBody)
		if err != nil {
			t.Fatal(err)
		}
		if got := fetch(t, request).Status; got != http.StatusUnauthorized {
			t.Errorf("%s gave %d", path, got)
		}
	}
	remote, err := roleapi.NewRemote("http://" + p.MCPAddr)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := remote.As(harness.Secret("analyst")).Schema(t.Context(), "shop", "")
	if err != nil {
		t.Fatal(err)
	}
	whole, err := roleapi.Encode(schema)
	if err != nil {
		t.Fatal(err)
	}
	has(t, string(whole), "orders", `"name":"email"`)
	lacks(t, string(whole), "vault", "ticket")
}

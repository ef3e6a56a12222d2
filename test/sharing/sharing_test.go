// Package sharing_test changes what is shared from another process, and watches open sessions obey.
package sharing_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/sharing"
	"github.com/sqlward/sqlward/proxy/state"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const policyFile = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
connections:
  app:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    shared: ${SHARED}
roles:
  reader:
    secret: reader-secret
    tables: {app: [notes, tags]}
`

const readNote = "SELECT body FROM notes"

// A rig has a session of each kind open on one proxy.
type rig struct {
	db       *testdb.Database
	stateDir string
	proxy    *harness.Proxy
	conn     *sql.Conn
	prepared *sql.Stmt
	agent    *client.Client
}

func onEach(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	testdb.Each(t, []testdb.Kind{testdb.Postgres18, testdb.MySQL9, testdb.MariaDB}, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		r := &rig{db: server.Empty(t), stateDir: t.TempDir()}
		r.db.Exec(t, `CREATE TABLE notes (body text); INSERT INTO notes VALUES ('plain'); CREATE TABLE tags (n int); INSERT INTO tags VALUES (1);
			CREATE TABLE vault (n int)`)
		test(t, r)
	})
}

func must[T any](t *testing.T) func(T, error) T {
	t.Helper()
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) start(t *testing.T, shared string) {
	t.Helper()
	r.proxy = harness.Start(t, harness.Options{Config: policyFile, Upstream: r.db.URL(), Vars: map[string]string{"STATE_DIR": r.stateDir, "SHARED": shared}})
	r.agent = must[*client.Client](t)(client.NewStreamableHttpClient("http://"+r.proxy.MCPAddr+"/mcp",
		transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer reader-secret"})))
	t.Cleanup(func() { _ = r.agent.Close() })
	must[*mcp.InitializeResult](t)(r.agent.Initialize(t.Context(), mcp.InitializeRequest{}))
}

func (r *rig) dial(t *testing.T) (*sql.Conn, error) {
	t.Helper()
	address := r.proxy.URL(r.db, "reader")
	var pool *sql.DB
	if r.db.Server.Kind.IsPostgres() {
		pool = must[*sql.DB](t)(sql.Open("pgx", address))
	} else {
		pool = must[*sql.DB](t)(testdb.OpenMySQL(must[*url.URL](t)(url.Parse(address))))
	}
	t.Cleanup(func() { _ = pool.Close() })
	return pool.Conn(t.Context())
}

func (r *rig) connect(t *testing.T) {
	t.Helper()
	r.conn = must[*sql.Conn](t)(r.dial(t))
	r.prepared = must[*sql.Stmt](t)(r.conn.PrepareContext(t.Context(), readNote))
}

func (r *rig) change(t *testing.T, changes ...sharing.Change) {
	t.Helper()
	store := must[*state.Store](t)(state.Open(t.Context(), &config.Config{StateDir: r.stateDir}))
	defer store.Close()
	if err := sharing.Apply(t.Context(), store, changes...); err != nil {
		t.Fatal(err)
	}
}

func answer(row *sql.Row) string {
	var value string
	if err := row.Scan(&value); err != nil {
		return err.Error()
	}
	return value
}

func (r *rig) ask(t *testing.T, query string) string {
	t.Helper()
	return answer(r.conn.QueryRowContext(t.Context(), query))
}

func (r *rig) call(t *testing.T, tool string, arguments map[string]string) string {
	t.Helper()
	result := must[*mcp.CallToolResult](t)(r.agent.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}}))
	return fmt.Sprint(result.Content)
}

func has(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %s, want %s", got, part)
	}
}

// everyRouteGets reads the note as text, as a statement that was prepared earlier, and through MCP.
func (r *rig) everyRouteGets(t *testing.T, part string) {
	t.Helper()
	has(t, answer(r.prepared.QueryRowContext(t.Context())), part)
	has(t, r.ask(t, readNote), part)
	has(t, r.call(t, "query", map[string]string{"sql": readNote}), part)
}

func (r *rig) place(table string) policy.Place {
	if r.db.Server.Kind.IsPostgres() {
		return policy.Place{Database: r.db.Name, Schema: "public", Table: table}
	}
	return policy.Place{Schema: r.db.Name, Table: table}
}

func (r *rig) noteBody() policy.ColumnPattern {
	notes := r.place("notes")
	return policy.ColumnPattern{Database: notes.Database, Schema: notes.Schema, Table: notes.Table, Column: "body"}
}

func TestEachChangeHoldsFromTheNextStatement(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.start(t, "true")
		r.connect(t)
		r.everyRouteGets(t, "plain")

		r.change(t, sharing.TurnOff("app"))
		r.everyRouteGets(t, "sqlward: not_shared")
		has(t, r.call(t, "list_tables", nil), "not_shared")
		_, err := r.dial(t)
		has(t, fmt.Sprint(err), "sqlward: not_shared")

		r.change(t, sharing.TurnOn("app", time.Time{}), sharing.Mark("app", r.noteBody(), policy.Redact))
		r.everyRouteGets(t, "[redacted]")
		has(t, r.ask(t, readNote+" WHERE body = 'plain'"), "sensitive_use")

		// Sharing an ungranted table does not grant it.
		r.change(t, sharing.Unmark("app", r.noteBody()), sharing.NarrowTo("app", []policy.Place{r.place("tags"), r.place("vault")}))
		r.everyRouteGets(t, "sqlward: unknown_name")
		has(t, r.ask(t, "SELECT n FROM tags"), "1")
		has(t, r.ask(t, "SELECT n FROM vault"), "unknown_name")
		if listing := r.call(t, "list_tables", nil); strings.Contains(listing, "notes") || !strings.Contains(listing, "tags") {
			t.Errorf("the listing is %s", listing)
		}

		r.change(t, sharing.NarrowTo("app", []policy.Place{r.place("")}))
		r.everyRouteGets(t, "plain")
		r.change(t, sharing.NarrowTo("app", nil))
		r.everyRouteGets(t, "sqlward: ")
		r.change(t, sharing.Widen("app"))
		r.everyRouteGets(t, "plain")
	})
}

func TestTheSwitchStartsOffRunsOutAndSurvivesARestart(t *testing.T) {
	onEach(t, func(t *testing.T, r *rig) {
		r.start(t, "false")
		_, err := r.dial(t)
		has(t, fmt.Sprint(err), "sqlward share on app")

		r.change(t, sharing.TurnOn("app", time.Now().Add(time.Hour)), sharing.Mark("app", r.noteBody(), policy.Redact))
		_ = r.proxy.Stop()
		r.start(t, "false")
		r.connect(t)
		r.everyRouteGets(t, "[redacted]")

		end := time.Now().Add(2 * time.Second)
		r.change(t, sharing.TurnOn("app", end))
		r.ask(t, readNote)
		time.Sleep(time.Until(end))
		r.everyRouteGets(t, "sqlward: not_shared")
	})
}

func TestAnOpenCursorObeysToo(t *testing.T) {
	r := &rig{db: testdb.Get(t, testdb.Postgres18).Empty(t), stateDir: t.TempDir()}
	r.db.Exec(t, "CREATE TABLE notes AS SELECT 'plain' AS body FROM generate_series(1, 9); CREATE TABLE tags (n int)")
	r.start(t, "true")
	r.connect(t)
	must[sql.Result](t)(r.conn.ExecContext(t.Context(), "DECLARE c CURSOR WITH HOLD FOR "+readNote))
	for _, pair := range [][2]sharing.Change{
		{sharing.TurnOff("app"), sharing.TurnOn("app", time.Time{})},
		{sharing.NarrowTo("app", []policy.Place{r.place("tags")}), sharing.Widen("app")},
		{sharing.Mark("app", r.noteBody(), policy.Redact), sharing.Unmark("app", r.noteBody())},
	} {
		has(t, r.ask(t, "FETCH 1 FROM c"), "plain")
		r.change(t, pair[0])
		has(t, r.ask(t, "FETCH 1 FROM c"), "sqlward: ")
		r.change(t, pair[1])
	}
}

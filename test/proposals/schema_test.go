package proposals_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/test/testdb"
)

const (
	probe = "CREATE TABLE probe (secret varchar(40)); INSERT INTO probe VALUES ('7')"
	// borrowed means items.secret once probe has no column of that name.
	borrowed = "(SELECT lower(secret) FROM probe)"
	unshadow = "ALTER TABLE probe RENAME COLUMN secret TO gone"

	onlyItemsAreSecret = `
state_dir: ${STATE_DIR}
connections:
  db: {upstream: "${UPSTREAM_URL}", listen: "${WIRE_ADDR}", sensitive: {items.secret: redact}}
roles:
  agent: {secret: agent-secret, mode: confirm, tables: {db: ["*"]}}
  writer: {secret: writer-secret, mode: write, tables: {db: ["*"]}}
`
)

func TestNoStatementOutrunsAnApprovedSchemaChange(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		d := newDesk(t, s, onlyItemsAreSecret)
		d.db.Exec(t, probe)
		agent := d.as(t, "agent")
		read := func() string {
			var value string
			if err := agent.QueryRowContext(t.Context(), "SELECT "+borrowed+" FROM items WHERE id = 1").Scan(&value); err != nil {
				return err.Error()
			}
			return value
		}
		approval := d.command(t, "approve", propose(t, agent, unshadow), "--yes")
		approved := make(chan bool, 1)
		go func() {
			_, succeeded := run(t, approval)
			approved <- succeeded
		}()
		for len(approved) == 0 {
			lacks(t, read(), canary)
		}
		if !<-approved {
			t.Fatal("the approval failed")
		}
		has(t, read(), "sensitive_use")
	})
}

// PostgreSQL's messages wait in sqlward for their Sync, so a client can choose when a statement that was judged reaches the server.
func TestAStatementHeldBackPastAnApprovedSchemaChangeIsJudgedAgain(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), onlyItemsAreSecret)
	d.db.Exec(t, probe)
	id := propose(t, d.as(t, "agent"), unshadow)
	var sessions []*pgconn.PgConn
	for _, value := range []string{borrowed, borrowed + "::int"} {
		conn, err := pgconn.Connect(t.Context(), d.URL(d.db, "writer"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		for _, message := range []pgproto3.FrontendMessage{
			&pgproto3.Parse{Query: "SELECT " + value + " FROM items WHERE id = 1"}, &pgproto3.Bind{}, &pgproto3.Execute{},
		} {
			conn.Frontend().Send(message)
		}
		if err := conn.Frontend().Flush(); err != nil {
			t.Fatal(err)
		}
		sessions = append(sessions, conn)
	}
	d.must(t, "approve", id, "--yes")

	for _, conn := range sessions {
		conn.Frontend().Send(&pgproto3.Sync{})
		if err := conn.Frontend().Flush(); err != nil {
			t.Fatal(err)
		}
		var answer strings.Builder
		for ready := false; !ready; {
			message, err := conn.Frontend().Receive()
			if err != nil {
				t.Fatal(err)
			}
			_, ready = message.(*pgproto3.ReadyForQuery)
			fmt.Fprintf(&answer, "%s\n", message)
		}
		has(t, answer.String(), "sensitive_use")
		lacks(t, answer.String(), canary)
	}
}

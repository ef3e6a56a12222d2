package proposals_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestPreparingProposesNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		agent := d.as(t, "agent")
		prepared, err := agent.PrepareContext(t.Context(), "DELETE FROM items WHERE id = "+d.either("$1", "?"))
		if err != nil || len(d.list(t)) > 0 {
			t.Fatalf("preparing gave %v and %v", err, d.list(t))
		}
		defer prepared.Close()
		_, err = prepared.ExecContext(t.Context(), 1)
		has(t, fmt.Sprint(err), "approval_required: proposal ")

		// Once the role may write, the prepared statement does so or fails. It never passes for done.
		text, _ := os.ReadFile(d.ConfigFile)
		if err := os.WriteFile(d.ConfigFile, []byte(strings.Replace(string(text), "mode: confirm", "mode: write", 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the config is reloaded", func() bool {
			_, err = prepared.ExecContext(t.Context(), 1)
			return !strings.Contains(fmt.Sprint(err), "approval_required")
		})
		if left := d.db.Value(t, "SELECT count(*) FROM items"); err == nil != (left == "2") {
			t.Errorf("it gave %v, and left %s rows", err, left)
		}
	})
}

func TestProposingInATransactionAndAPipeline(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	conn, err := pgx.Connect(t.Context(), d.URL(d.db, "agent"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var first int
	batch := &pgx.Batch{}
	batch.Queue("BEGIN")
	batch.Queue("SET LOCAL DateStyle = 'ISO, DMY'")
	batch.Queue("SELECT 1").QueryRow(func(row pgx.Row) error { return row.Scan(&first) })
	batch.Queue("DELETE FROM items WHERE id = $1", 1)
	batch.Queue("DELETE FROM items WHERE id = $1", 2)
	has(t, fmt.Sprint(conn.SendBatch(t.Context(), batch).Close()), "approval_required: proposal ")
	if tag, err := conn.Exec(t.Context(), "COMMIT"); first != 1 || err != nil || tag.String() != "ROLLBACK" {
		t.Errorf("the read gave %d, and COMMIT %v, %v", first, tag, err)
	}

	// Outside this session the name would mean nothing.
	if _, err := conn.Prepare(t.Context(), "wipe", "DELETE FROM items WHERE id = 3"); err != nil {
		t.Fatal(err)
	}
	_, err = conn.Exec(t.Context(), "EXECUTE wipe")
	has(t, fmt.Sprint(err), "send it by itself")
	all := d.list(t)
	if len(all) != 1 {
		t.Fatalf("the proposals are %v", all)
	}
	has(t, d.must(t, "show", all[0].ID), "DateStyle=ISO, DMY", "$1 = 1 int4")
}

func TestPreparingAnUnanalysedStatementTellsOfNoName(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	d.db.Exec(t, "CREATE PROCEDURE reprice(n int, s text) LANGUAGE sql AS 'UPDATE items SET price = n WHERE name = s'")
	agent := d.as(t, "agent")
	for _, statement := range []string{"CALL missing($1, $2)", "CALL reprice($1, (NULL::vault).token || $2)", "CALL reprice($1, (NULL::absent).token || $2)"} {
		propose(t, agent, statement, 7, "one")
	}
	d.must(t, "approve", propose(t, agent, "CALL reprice($1, $2 /* $3 */)", 7, "one"), "--yes")
	d.wantValue(t, "SELECT price FROM items WHERE id = 1", "7")
}

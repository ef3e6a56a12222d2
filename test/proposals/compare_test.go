package proposals_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestValuesFromOtherRowsAreCompared(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		d.db.Exec(t, "CREATE TABLE copies (id serial PRIMARY KEY, price int, at timestamp(6) DEFAULT current_timestamp(6)"+d.either(")", " ON UPDATE current_timestamp(6))"))
		agent := d.as(t, "agent")
		for _, statement := range []string{
			"INSERT INTO copies (price) SELECT price FROM items WHERE id = 1",
			"UPDATE copies SET price = (SELECT price + 100 FROM items WHERE items.id = 1) WHERE id > 0",
		} {
			id := propose(t, agent, statement)
			lacks(t, d.must(t, "dry-run", id), "not compared")
			d.db.Exec(t, "UPDATE items SET price = price + 1 WHERE id = 1")
			has(t, d.mustFail(t, "approve", id, "--yes"), "nothing was committed")
			d.must(t, "dry-run", id)
			d.must(t, "approve", id, "--yes")
		}
		d.wantValue(t, "SELECT sum(price) FROM copies", "112")

		id := propose(t, agent, "INSERT INTO copies (price) SELECT 1000000 * "+d.either("random()", "rand()")+" FROM items")
		has(t, d.must(t, "approve", id, "--yes"), "new values are not compared")
	})
}

func TestAStoredDryRunFollowsSharing(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	share := func(args ...string) {
		t.Helper()
		if output, ok := run(t, exec.CommandContext(t.Context(), harness.Binary(t), append([]string{"share", "--config", d.ConfigFile}, args...)...)); !ok {
			t.Fatal(output)
		}
	}
	id := propose(t, d.as(t, "agent"), "DELETE FROM items WHERE id = 2")
	has(t, d.must(t, "dry-run", id), "name='two' price=20")
	share("mark", "db", "items.name")
	has(t, d.must(t, "show", id), "name=[redacted] price=20")
	share("off", "--all")
	has(t, d.must(t, "show", id), "public.items: 1 row\n  not shown")
	share("on", "db")
	has(t, d.must(t, "approve", id, "--yes"), "name=[redacted] price=20")
}

func TestAllStateIsOwnerOnly(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	d.must(t, "dry-run", propose(t, d.as(t, "agent"), "DELETE FROM items WHERE id = 2"))
	err := filepath.Walk(d.StateDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != d.StateDir && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestADryRunDoesNotScanALargeTable(t *testing.T) {
	testdb.Each(t, []testdb.Kind{testdb.Postgres15, testdb.Postgres18}, func(t *testing.T, s *testdb.Server) {
		d := newDesk(t, s, policy)
		d.db.Exec(t, `CREATE TABLE "Wide" (id int PRIMARY KEY, n int, pad char(900)) WITH (fillfactor = 10, autovacuum_enabled = off);
			INSERT INTO "Wide" SELECT 2 * n, n, '' FROM generate_series(1, 3000) n; ANALYZE "Wide"`)
		agent := d.as(t, "agent")
		for statement, want := range map[string]string{
			`UPDATE "Wide" AS w SET n = $1 WHERE w.id = $2 + 0 RETURNING n -- one`: "update id=20  n: 10 -> 7",
			`UPDATE "Wide" SET id = $1 WHERE id = $2;`:                             "id: 20 -> 7",
			`DELETE FROM ONLY public."Wide" WHERE id IN ($1, $2)`:                  "delete id=20 n=10",
			`INSERT INTO "Wide" VALUES ($1 + 9000, $2, '')`:                        "insert id=9007 n=20",
			`INSERT INTO "Wide" VALUES ($1, $2, '')`:                               "insert id=7 n=20",
		} {
			has(t, d.must(t, "dry-run", propose(t, agent, statement, 7, 20)), "1 row changed", want)
		}
		// The server counts a session's work some time after it.
		harness.Eventually(t, "the dry runs are counted", func() bool {
			return d.db.Value(t, `SELECT n_tup_ins + n_tup_upd + n_tup_del FROM pg_stat_user_tables WHERE relname = 'Wide'`) == "3005"
		})
		d.wantValue(t, `SELECT seq_tup_read < 3000 FROM pg_stat_user_tables WHERE relname = 'Wide'`, "t")
	})
}

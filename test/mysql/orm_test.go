package mysql_test

import (
	"net"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestReturningCountsTowardTheChangeLimit(t *testing.T) {
	r := start(t, testdb.Get(t, testdb.MariaDB), setup{limits: "changed_rows: 10"})
	s := r.connect(t, "writer")
	before := r.db.Value(t, "SELECT count(*) FROM n")
	s.refuses("change_limit", "DELETE FROM n WHERE i <= 11 RETURNING i")
	s.refuses("change_limit", "INSERT INTO n (i) SELECT -i FROM n WHERE i <= ? RETURNING i", 11)
	r.stored(t, before, "SELECT count(*) FROM n")
	if deleted := s.run("DELETE FROM n WHERE i <= 10 RETURNING i"); deleted.RowNumber() != 10 {
		t.Errorf("%d rows came back", deleted.RowNumber())
	}
}

func TestADriversLongerTimeoutLeavesTheRolesLimit(t *testing.T) {
	s := start(t, testdb.Get(t, testdb.MariaDB), setup{limits: "time: 2s"}).connect(t, "analyst")
	sql, _ := endless()
	s.want("1", "SET STATEMENT max_statement_time=600 FOR SELECT 1")
	s.refuses("time_limit", "SET STATEMENT max_statement_time=600 FOR "+sql)
	s.refuses("setting_denied", "SET max_statement_time = 600")
}

func TestDDLMayEndATransactionThatOnlyRead(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		s.run("SET autocommit = 0")
		s.run("SELECT i FROM n WHERE i = 1")
		s.run("CREATE TABLE blobs (content blob)")
		s.run("INSERT INTO blobs VALUES ('\xe2\\'\\0\xff'), (_binary '\x00\xc3\\\\')")
		s.refuses("statement_denied", "CREATE TABLE late (id int)")
		s.run("COMMIT")
		r.stored(t, "00C35C,E22700FF", "SELECT group_concat(hex(content) ORDER BY content) FROM blobs")
	})
}

func TestMariaDBsClientsLearnWhichColumnsAreJSON(t *testing.T) {
	r := start(t, testdb.Get(t, testdb.MariaDB), setup{
		schema: `CREATE TABLE docs (plain json, secret json); INSERT INTO docs VALUES ('[1]', '["zq7"]')`, sensitive: "docs.secret: redact",
	})
	client, err := testdb.MariaDB.Client(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(r.WireAddr)
	out, err := client.Command(t.Context(), "--no-defaults", "-h", host, "-P", port, "-uanalyst", "-p"+harness.Secret("analyst"),
		"--column-type-info", "--table", "-e", "SELECT * FROM docs", r.db.Name).CombinedOutput()
	plain, secret, _ := strings.Cut(string(out), "`secret`")
	if err != nil || !strings.Contains(plain, "format=json") || strings.Contains(secret, "format=json") || strings.Contains(secret, canary) {
		t.Errorf("%s(%v)", out, err)
	}
}

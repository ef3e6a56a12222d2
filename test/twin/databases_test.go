package twin_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// plainUser is an account of the server's own that may use only what is neither sensitive nor ungranted.
var plainUser = url.UserPassword("plain", plainPassword)

const plainPassword = "plain-password"

// localize puts a twin's names into SQL. On MySQL, the ungranted schema is a database of each twin's own.
func (d dialect) localize(sql string, w twin) string {
	if !d.server.IsPostgres() {
		sql = strings.ReplaceAll(sql, "twin_hidden", w.name()+"_hidden")
	}
	return strings.ReplaceAll(sql, eitherTwin, w.name())
}

// startServer starts a private one, since odd statements can crash it. It gathers no statistics by itself,
// which would change one twin's plans before the other's.
func startServer(t *testing.T, kind testdb.Kind) *testdb.Server {
	t.Helper()
	server, err := testdb.Start(t.Context(), kind)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() }) // a crashed server cannot stop cleanly
	setup := []string{"SET GLOBAL innodb_stats_auto_recalc = OFF"}
	if kind == testdb.MariaDB { // in memory, it orders ties by their address
		setup = append(setup, "SET GLOBAL tmp_memory_table_size = 0")
	}
	if kind.IsPostgres() {
		setup = []string{"ALTER SYSTEM SET autovacuum = off", "ALTER SYSTEM SET jit = off", "SELECT pg_reload_conf()", "CREATE USER plain PASSWORD '" + plainPassword + "'"}
	}
	if kind == testdb.Postgres18 { // as in sqlward's sessions, so that an aggregate meets unordered rows in the same order
		setup = append(setup, "ALTER ROLE plain SET enable_presorted_aggregate = off")
	}
	for _, sql := range setup {
		server.Admin().Exec(t, sql)
	}
	return server
}

// createTwins replaces any earlier ones.
func createTwins(t *testing.T, server *testdb.Server, s *schema) (twins [2]*testdb.Database) {
	t.Helper()
	definitions := readTestdata(t, s.pick("postgres.sql", "mysql.sql")) + strings.Join(slices.Concat(s.definitions, s.plainGrants()), ";\n")
	if !server.Kind.IsPostgres() { // its grants outlive a database
		server.Admin().Exec(t, "DROP USER IF EXISTS plain; CREATE USER plain IDENTIFIED BY '"+plainPassword+"'")
	}
	for _, w := range bothTwins {
		twins[w] = server.Database(w.name())
		server.Admin().Exec(t, s.localize(s.pick("DROP DATABASE IF EXISTS twin_x WITH (FORCE)", "DROP DATABASE IF EXISTS twin_x; DROP DATABASE IF EXISTS twin_hidden"), w))
		if w > 0 && server.Kind.IsPostgres() {
			// A copy has the same object numbers, which clients see.
			server.Admin().Exec(t, "CREATE DATABASE "+w.name()+" TEMPLATE "+twins[0].Name)
			continue
		}
		server.Admin().Exec(t, "CREATE DATABASE "+w.name())
		twins[w].Exec(t, s.localize(definitions, w))
	}
	for _, w := range bothTwins {
		rows := append(slices.Clone(s.rows[w]), "INSERT INTO vault VALUES (0, 4, 'shown')")
		for i := range secretCount {
			for _, table := range []string{"badges", "shards", "vault"} {
				rows = append(rows, fmt.Sprintf("INSERT INTO %s (id, pin, email) VALUES (%d, %s, '%s')", table, i+1, w.secret(integer, i), w.secret(text, i)))
			}
		}
		rows = append(rows, "INSERT INTO visits SELECT id, email FROM badges WHERE id > 3 ORDER BY id")
		twins[w].Exec(t, strings.Join(append(rows, s.pick("ANALYZE ", "ANALYZE TABLE ")+strings.Join(s.tables(), ", ")), ";\n"))
	}
	return twins
}

func (s *schema) tables() []string {
	tables := []string{"badges", "visits", "shards", "vault"}
	for _, r := range s.relations {
		if !r.view {
			tables = append(tables, s.quote(r.name))
		}
	}
	return tables
}

func (s *schema) plainGrants() []string {
	var grants []string
	for _, r := range s.relations {
		rights := "SELECT, INSERT, UPDATE, DELETE"
		if hasSecret(r.columns) {
			rights = "SELECT (" + s.list(filter(r.columns, func(c column) bool { return !c.secret })) + ")"
		}
		grants = append(grants, fmt.Sprintf("GRANT %s ON %s TO plain", rights, s.quote(r.name)))
	}
	return grants
}

// contents gives every stored row.
func (s *schema) contents(t *testing.T, db *testdb.Database) string {
	t.Helper()
	return fmt.Sprint(db.Rows(t, "SELECT * FROM "+strings.Join(s.tables(), "; SELECT * FROM ")))
}

func (s *schema) options(t *testing.T, twins [2]*testdb.Database) harness.Options {
	t.Helper()
	var masks []string
	for _, name := range slices.Sorted(maps.Keys(s.masks)) {
		masks = append(masks, strconv.Quote(name)+": "+s.masks[name])
	}
	return harness.Options{
		Config: readTestdata(t, "sqlward.yaml"),
		Env:    []string{"GOMAXPROCS=1", "GOGC=400"}, // it has one client at a time, and this saves CPU
		Vars:   map[string]string{"TWIN_A_URL": twins[0].URL(), "TWIN_B_URL": twins[1].URL(), "MASKS": strings.Join(masks, "\n      ")},
	}
}

// renaming names each pseudonym of a twin by the place of its secret, which is the same in both. It holds for all answers,
// so the pseudonym of a guess shows up: it is a secret's in one twin, and not that one's in the other.
func renaming(t *testing.T, w twin, proxied *testdb.Database) *strings.Replacer {
	t.Helper()
	pairs := []string{w.name(), eitherTwin}
	for _, row := range proxied.Rows(t, "SELECT id, pin, email FROM badges") {
		id, pin, email := row[0], row[1], row[2]
		number, _ := strconv.ParseUint(pin, 10, 32)
		if strings.HasPrefix(email, "anon_") { // otherwise the comparison will show it
			pairs = append(pairs, email, "<text "+id+">", pin, "<int "+id+">", string(binary.BigEndian.AppendUint32(nil, uint32(number))), "<int "+id+">")
		}
	}
	return strings.NewReplacer(pairs...)
}

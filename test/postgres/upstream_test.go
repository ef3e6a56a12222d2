package postgres_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// pooled reaches a database through PgBouncer in transaction mode.
func pooled(t *testing.T, db *testdb.Database, ignoredSettings string) *testdb.Database {
	t.Helper()
	dir, dirErr := child.NewUnprivilegedDir()
	addr, addrErr := child.FreeAddr(t.Context())
	if err := errors.Join(dirErr, addrErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Remove() })
	command, err := db.PgBouncer(t.Context(), dir, addr, "transaction", "server_tls_sslmode = disable\nignore_startup_parameters = "+ignoredSettings)
	if err != nil {
		t.Fatal(err)
	}
	pooler, err := dir.Start(command, syscall.SIGTERM)
	if err == nil {
		t.Cleanup(func() { _ = pooler.Stop() })
		err = pooler.AwaitPort(within(t), addr)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db.Through(addr, url.UserPassword(db.Login()))
}

func TestATransactionPoolerIsRefused(t *testing.T) {
	const ours = "default_transaction_read_only, statement_timeout, idle_in_transaction_session_timeout, temp_file_limit, enable_presorted_aggregate"
	for name, ignored := range map[string]string{"it turns the settings down": "extra_float_digits", "it drops them": ours + ", search_path, jit, lock_timeout"} {
		t.Run(name, func(t *testing.T) {
			db := testdb.Get(t, testdb.Postgres18).Empty(t)
			db.Exec(t, fixture)
			proxy := harness.Start(t, harness.Options{Config: config, Upstream: pooled(t, db, ignored).URL()})
			_, err := dial(t, proxy.URL(db, "reader"))
			wantRefusal(t, err, "not_shared")
			if advice := serverError(t, err).Message; !strings.Contains(advice, "direct port") || strings.Contains(advice, "dropped") != (name == "it drops them") {
				t.Errorf("got %s", advice)
			}
		})
	}
}

func TestTheServersDefaultsDoNotLoosenASession(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		s.db.Exec(t, fmt.Sprintf(`ALTER DATABASE %s SET standard_conforming_strings = off; ALTER DATABASE %[1]s SET client_encoding = SJIS;
			ALTER DATABASE %[1]s SET search_path = other, public`, s.db.Name))
		c := s.connect(t, "reader")
		c.run(t, "DISCARD ALL")
		want(t, c.run(t, `SELECT 'a\', body, current_setting('client_encoding'), current_setting('transaction_read_only') FROM notes`),
			`a\|[redacted]|UTF8|on`)
	})
}

// In LATIN1 both names fit in the 63 bytes that the server looks at, and in UTF-8 they differ only after them.
func TestNamesThatOnlyAnotherEncodingTellsApartAreRefused(t *testing.T) {
	server := testdb.Get(t, testdb.Postgres18)
	db := server.Database("latin_" + strings.ToLower(rand.Text()))
	server.Admin().Exec(t, "CREATE DATABASE "+db.Name+" TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
	t.Cleanup(func() {
		_ = server.Admin().Run(context.WithoutCancel(t.Context()), "DROP DATABASE "+db.Name+" WITH (FORCE)")
	})
	db.Exec(t, fixture)
	c := stage{harness.Start(t, harness.Options{Config: config, Upstream: db.URL()}), db}.connect(t, "reader")
	long := strings.Repeat("é", 40)
	_, err := c.Prepare(within(t), long+"1", "SELECT ssn FROM people UNION ALL SELECT ssn FROM people", nil)
	wantRefusal(t, err, "statement_denied")
	c.refuses(t, "PREPARE "+long+"2 AS SELECT name FROM people UNION ALL SELECT name FROM people", "unparsable")
	// The parser would cut the inner alias down to the outer one, which the server would not.
	outer := strings.Repeat("a", 62)
	for _, inner := range []string{outer + "é", `"` + outer + `é"`, `U&"` + outer + `\00e9"`, "É"} {
		c.refuses(t, "SELECT (SELECT "+outer+" > 'm' FROM (SELECT 'a' AS "+inner+") i) FROM (SELECT ssn AS "+outer+" FROM people) o", "unparsable")
	}
	want(t, c.run(t, `SELECT "É" FROM (SELECT 'É' AS "É", 1 AS größe) t`), "É")
	c.run(t, "PREPARE plain AS SELECT 'é'")
	want(t, c.run(t, "EXECUTE plain"), "é")
}

func TestADeclaredParameterTypeIsJudgedLikeACast(t *testing.T) {
	onEach(t, "CREATE DOMAIN probe AS int CHECK (fail_read_only() = VALUE);", func(t *testing.T, s stage) {
		var probe uint32
		_, _ = fmt.Sscan(s.db.Value(t, "SELECT 'probe'::regtype::oid"), &probe)
		c := s.connect(t, "reader")
		_, err := c.ExecParams(within(t), "SELECT $1", [][]byte{[]byte("1")}, []uint32{probe}, nil, nil).Close()
		wantRefusal(t, err, "function_denied")
		c.stillAnswers(t)
	})
}

func TestAWritersDefaultAccessModeMovesAsOnTheServer(t *testing.T) {
	const setting = "default_transaction_read_only"
	const on, off = "SET " + setting + " = on", "SET " + setting + " = off"
	onEach(t, "", func(t *testing.T, s stage) {
		c, direct := s.connect(t, "writer"), mustDial(t, s.db.URL())
		for _, steps := range [][]string{
			{}, {on}, {"BEGIN", off, "ROLLBACK"}, {off}, {"RESET ALL"}, {"BEGIN", on, "ROLLBACK"}, {"BEGIN", on, "SELECT 1 / 0", "COMMIT"},
			{on + "; SET TIME ZONE 'nowhere'"}, {"BEGIN", on, "COMMIT"}, {"DISCARD ALL"}, {"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY"},
			{"BEGIN", "SAVEPOINT a", off, "ROLLBACK TO a", "COMMIT"}, {"RESET " + setting},
			{"BEGIN", "SAVEPOINT a", on, "SAVEPOINT b", "SAVEPOINT a", "ROLLBACK TO a", "RELEASE b", "SELECT 1 / 0", "ROLLBACK TO a", "COMMIT"},
			{"BEGIN; SAVEPOINT a; " + on + "; RELEASE a; COMMIT"},
		} {
			outcome := func(c *client) (reported []string) {
				for _, sql := range steps {
					if _, _ = c.try(t, sql); c.TxStatus() != 'E' { // the server undoes it at the error, and sqlward at the end
						reported = append(reported, c.ParameterStatus(setting))
					}
				}
				_, err := c.try(t, "DELETE FROM notes WHERE id = 0")
				return append(reported, c.ParameterStatus(setting), fmt.Sprint(err))
			}
			want(t, fmt.Sprint(steps, outcome(c)), fmt.Sprint(steps, outcome(direct)))
		}

		c = s.connect(t, "writer", func(c *pgconn.Config) { c.RuntimeParams[setting] = "on" })
		c.run(t, off)
		c.run(t, "RESET "+setting)
		_, err := c.try(t, "DELETE FROM notes WHERE id = 0")
		want(t, serverError(t, err).Code, "25006")
	})
}

package postgres_test

import (
	"slices"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestARoleThatInsertsMayDrawItsTablesNumbers(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, `CREATE TABLE t (id serial, "Big" bigint GENERATED ALWAYS AS IDENTITY); CREATE TABLE vault (id serial);
		CREATE TABLE s (n int, pin serial); CREATE TABLE i (n int, pin int GENERATED ALWAYS AS IDENTITY);
		CREATE SEQUENCE free; CREATE SCHEMA other; CREATE SEQUENCE other.free; CREATE SEQUENCE "1"`)
	w := newWorld(t, db, "*.pin=pseudonym")
	w.check(t, catalogs.NewRole(t, policy.Write, "* !vault"), `
		allow           | SELECT nextval('t_id_seq'), currval('T_ID_SEQ'::regclass), pg_catalog.nextval('public."t_Big_seq"'), nextval('free')
		allow           | INSERT INTO t (id) VALUES (nextval('t_id_seq'::regclass))
		sensitive_use   | INSERT INTO s (n) VALUES (1)
		sensitive_use   | INSERT INTO i (n) VALUES (1)
		function_denied | SELECT nextval('s_pin_seq')
		function_denied | SELECT nextval('vault_id_seq')
		function_denied | SELECT nextval('missing')
		function_denied | SELECT nextval('other.free')
		function_denied | SELECT nextval('1')
		function_denied | SELECT nextval('t_id_seq' || '')
		function_denied | SELECT setval('t_id_seq', 1)`)
	w.check(t, catalogs.NewRole(t, policy.ReadOnly, "*"), "function_denied | SELECT nextval('t_id_seq')")
	if v := w.schema.For(catalogs.NewRole(t, policy.Write, "t")).Judge(catalogs.WithParams("SELECT nextval('t_id_seq')")); v.Kind != policy.KindWrite || len(v.Inert) > 0 {
		t.Errorf("got a %s, in which %v can be replaced", v.Kind, v.Inert)
	}
}

func TestCascadeIsAllowedWhereItDropsOnlyGrantedKeys(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, `CREATE TABLE parent (id serial PRIMARY KEY, n int CHECK (n > 0), m int, twice int GENERATED ALWAYS AS (m * 2) STORED);
		CREATE TABLE child (parent int REFERENCES parent);
		CREATE TABLE viewed (id int); CREATE VIEW top AS TABLE viewed;
		CREATE TABLE keyed (id int PRIMARY KEY); CREATE TABLE typed (id int); CREATE TABLE numbered (id serial); CREATE TABLE base (id int);
		CREATE TABLE vault (key int REFERENCES keyed, rows typed[], n int DEFAULT nextval('numbered_id_seq')) INHERITS (base);
		CREATE TABLE guarded (id int); CREATE POLICY own ON guarded USING (id = 1);
		CREATE TABLE split (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF split DEFAULT; CREATE VIEW of_part AS TABLE part`)
	role := catalogs.NewRole(t, policy.Write, "* !vault")
	role.Statements = map[policy.Action]policy.Decision{policy.DDL: policy.Allow, policy.Destructive: policy.Allow}
	newWorld(t, db).check(t, role, `
		allow            | DROP TABLE IF EXISTS parent, child, missing CASCADE
		allow            | ALTER TABLE parent DROP n CASCADE, DROP id CASCADE
		allow            | DROP VIEW top CASCADE
		statement_denied | ALTER TABLE parent DROP m CASCADE
		statement_denied | ALTER TABLE parent DROP CONSTRAINT parent_pkey CASCADE
		statement_denied | DROP TABLE viewed CASCADE
		statement_denied | ALTER TABLE keyed DROP id CASCADE
		statement_denied | DROP TABLE typed CASCADE
		statement_denied | DROP TABLE numbered CASCADE
		statement_denied | DROP TABLE base CASCADE
		statement_denied | ALTER TABLE guarded DROP id CASCADE
		statement_denied | DROP TABLE split CASCADE`)
}

func TestOnlyAMigrationIsSplit(t *testing.T) {
	for sql, want := range map[string][]string{
		"CREATE TABLE t (a text DEFAULT ';');; /* ; */ comment ON TABLE t IS $$;$$;": {"CREATE TABLE t (a text DEFAULT ';')", "comment ON TABLE t IS $$;$$"},
		"SET CONSTRAINTS c IMMEDIATE; ALTER TABLE t DROP CONSTRAINT c":               {"SET CONSTRAINTS c IMMEDIATE", "ALTER TABLE t DROP CONSTRAINT c"},
		"UPDATE t SET a = 1 WHERE a IS NULL; SET CONSTRAINTS ALL IMMEDIATE":          {"UPDATE t SET a = 1 WHERE a IS NULL", "SET CONSTRAINTS ALL IMMEDIATE"},
		"DROP TABLE t; -- and nothing else":                                          nil,
		"SELECT 1; DROP TABLE t":                                                     nil,
		"DROP TABLE t; COMMIT":                                                       nil,
		"UPDATE t SET a = 1; UPDATE t SET a = 2":                                     nil,
	} {
		if got := postgres.SplitMigration(sql); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", sql, got)
		}
	}
}

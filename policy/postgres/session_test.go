package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
)

func TestModes(t *testing.T) {
	w := shop(t)
	modes := []policy.Mode{policy.Strict, policy.ReadOnly, policy.Confirm, policy.Write}
	for sql, want := range map[string]string{
		"SELECT id FROM orders":                         "allow allow allow allow",
		"BEGIN READ ONLY":                               "allow allow allow allow",
		"EXPLAIN SELECT 1":                              "statement_denied allow allow allow",
		"BEGIN READ WRITE":                              "setting_denied setting_denied setting_denied allow",
		"SELECT id FROM orders FOR UPDATE":              "write_denied write_denied ask allow",
		"UPDATE orders SET note = 'a' WHERE id = 1":     "write_denied write_denied ask allow",
		"UPDATE customers SET ssn = 'a' WHERE id = 1":   "write_denied write_denied ask sensitive_use",
		"PREPARE p AS DELETE FROM orders WHERE id = $1": "statement_denied write_denied approval_required allow",
		"DELETE FROM orders":                            "write_denied write_denied write_denied write_denied",
		"CREATE INDEX ON orders (status)":               "write_denied write_denied ask write_denied",
		"ALTER TABLE orders DROP note":                  "write_denied write_denied write_denied write_denied",
		"DROP SCHEMA hr":                                "write_denied write_denied write_denied write_denied",
		"VACUUM orders":                                 "statement_denied statement_denied ask statement_denied",
		"COPY orders FROM STDIN":                        "statement_denied statement_denied statement_denied statement_denied",
		"SELEC 1":                                       "unparsable unparsable unparsable unparsable",
	} {
		var got []string
		for _, mode := range modes {
			got = append(got, catalogs.Outcome(w.schema.For(catalogs.NewRole(t, mode, catalogs.ShopTables)).Judge(catalogs.WithParams(sql))))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", sql, got, want)
		}
	}
}

func TestAWriteNeedsThePermissionOfEachThingThatItCanDo(t *testing.T) {
	role := catalogs.NewRole(t, policy.Write, catalogs.ShopTables)
	role.Statements = map[policy.Action]policy.Decision{policy.Update: policy.Ask, policy.Delete: policy.Deny, policy.Other: policy.Allow}
	const merge = "MERGE INTO customers c USING suppliers s ON s.id = c.id "
	shop(t).check(t, role, `
allow | INSERT INTO products DEFAULT VALUES
allow | INSERT INTO products (id, tags[1]) VALUES (1, 'a') ON CONFLICT DO NOTHING
allow 2=pseudonym 3=pseudonym | INSERT INTO customers (id) VALUES (1) RETURNING new.id, old.email, new.email
ask | INSERT INTO products (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET name = excluded.name
allow 9=pseudonym 10=redact 11=redact 12=redact 13=redact 14=redact | `+merge+`WHEN NOT MATCHED THEN INSERT (id, name) VALUES (id, email) RETURNING *, merge_action()
ask | `+merge+`WHEN MATCHED THEN UPDATE SET name = s.email
write_denied | `+merge+`WHEN MATCHED THEN DELETE
sensitive_use | `+merge+`WHEN MATCHED AND c.salary > 5 THEN UPDATE SET name = 'a'
sensitive_use | `+merge+`WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = email
sensitive_use | UPDATE customers SET (name, country) = (SELECT ssn, 'a') WHERE id = 1
statement_denied | CALL wipe_notes()
`)
}

func TestSettings(t *testing.T) {
	shop(t).check(t, catalogs.ShopRoles(t)["analyst"], `
allow | SET statement_timeout = '1.5s'; SET LOCAL lock_timeout = 0; SET statement_timeout TO DEFAULT; RESET ALL
allow | SET NAMES 'utf-8'; SET client_encoding = SQL_ASCII; SET client_min_messages = warning; SET TIME ZONE INTERVAL '+01:00' HOUR TO MINUTE
allow | SET search_path = "$user", public, pg_catalog; SET search_path = ''; SET default_transaction_read_only = t
allow | SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;
allow | SELECT current_setting('jit'), set_config('jit', 'off', false), set_config('TimeZone'::text, NULL, true)
allow | SHOW max_index_keys
allow | SELECT setting FROM pg_settings WHERE name IN ('max_index_keys', 'server_version') AND true
allow 2=redact | SELECT name, setting FROM pg_settings
allow 1=redact | SELECT setting FROM pg_settings WHERE name IN ('max_index_keys', 'primary_conninfo')
allow 1=redact | SELECT setting FROM pg_settings WHERE name = 'max_index_keys' OR true
allow 1=redact | SELECT b.setting FROM pg_settings a, pg_settings b WHERE a.name = 'max_index_keys'
sensitive_use | SELECT 1 FROM pg_settings WHERE name = 'max_index_keys' AND setting::int = 1
sensitive_use | SELECT 1 FROM (SELECT setting FROM pg_settings WHERE name = 'max_index_keys') s WHERE setting::int = 1
multi_statement | SELECT pg_advisory_unlock_all() FROM orders; RESET ALL
setting_denied | SET statement_timeout = 2001
setting_denied | SET statement_timeout = '0.1ms'
setting_denied | SET statement_timeout = '1min'
setting_denied | SET idle_in_transaction_session_timeout = 0
setting_denied | SET client_min_messages = debug1
setting_denied | SET default_transaction_read_only = of
setting_denied | RESET transaction_read_only
setting_denied | SET TRANSACTION READ ONLY, READ WRITE
setting_denied | SET TRANSACTION SNAPSHOT 'a'
setting_denied | SET search_path = pg_temp, public
setting_denied | SET app.tenant = 2
setting_denied | SET enable_indexscan = off
setting_denied | RESET ROLE
setting_denied | SHOW ALL
setting_denied | SHOW primary_conninfo
setting_denied | SELECT current_setting('app.secret', true)
setting_denied | SELECT current_setting(name) FROM products
function_denied | SELECT (name).current_setting FROM products
setting_denied | SELECT set_config('statement_timeout', '10'::varchar(1), false)
setting_denied | SELECT set_config('default_transaction_read_only', 'on', false)
setting_denied | DECLARE c CURSOR FOR SELECT set_config('search_path', 'public', false)
statement_denied | PREPARE TRANSACTION 'a'
`)
}

func TestASettingInAParameterIsJudgedOnceItIsBound(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["analyst"])
	const sql = "SELECT set_config($1, $2, false)"
	if v := judge.Judge(policy.Request{SQL: sql}); v.Decision != policy.Allow || !v.NeedsParams {
		t.Errorf("before binding: %+v", v)
	}
	if v := judge.Judge(catalogs.WithParams(sql, "search_path", "public")); v.Decision != policy.Allow || v.Steps[0].Op != policy.OpSearchPath {
		t.Errorf("with the search path: %+v", v)
	}
	if v := judge.Judge(catalogs.WithParams(sql, "search_path", "public, HR")); catalogs.Outcome(v) != "setting_denied" {
		t.Errorf("with a schema outside the grant: %s", catalogs.Outcome(v))
	}
	if judge.CheckSetting("client_encoding", "'utf-8'") != nil || judge.CheckSetting("replication", "true") == nil {
		t.Error("start-up parameters are not judged as SET is")
	}
}

func TestStepsAndInnerText(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["writer"])
	for sql, want := range map[string]string{
		"": "housekeeping []",
		"SET jit = off; BEGIN READ ONLY; COMMIT AND CHAIN":      "housekeeping [: begin_read_only: commit_chain:]",
		"SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE": "housekeeping [default_read_write:]",
		`RESET search_path; DEALLOCATE "P"; CLOSE ALL`:          "housekeeping [search_path: deallocate:P close:]",
		"MOVE 2 IN c": "housekeeping [fetch:c]",
		`DECLARE "for" CURSOR WITH HOLD /* for */ FOR SELECT 1;`: "read [declare_hold:for] SELECT 1",
		"PREPARE p (numeric(3, 1)) AS SELECT $1 AS a":            "housekeeping [prepare:p] SELECT $1 AS a",
		"EXPLAIN (ANALYZE, TIMING off) (SELECT 1)":               "read [] (SELECT 1)",
		"EXPLAIN ANALYSE VERBOSE DELETE FROM orders WHERE false": "write [] DELETE FROM orders WHERE false",
		"EXPLAIN (ANALYZE off) DELETE FROM orders WHERE false":   "read []",
		"COPY (SELECT ')' /* ) */) TO STDOUT (FORMAT csv)":       "read [] SELECT ')' /* ) */",
		"COPY public.directory TO STDOUT":                        `read [] SELECT "id", "name", "contact" FROM ONLY "public"."directory"`,
	} {
		v := judge.Judge(catalogs.WithParams(sql))
		steps := []string{}
		for _, step := range v.Steps {
			steps = append(steps, string(step.Op)+":"+step.Name)
		}
		if got := strings.TrimSpace(fmt.Sprint(v.Kind, " ", steps, " ", v.Inner)); got != want || v.Decision != policy.Allow {
			t.Errorf("%s\n got %s (%v)\nwant %s", sql, got, v.Refusal, want)
		}
	}
}

func TestCopyAndPlansAreRefusedWhereTheyCannotBeMasked(t *testing.T) {
	w := shop(t)
	w.check(t, catalogs.ShopRoles(t)["analyst"], `
allow 4=pseudonym 5=redact 6=redact 7=redact 8=redact | COPY customers TO STDOUT
allow 1=pseudonym | COPY customers (email) TO STDOUT WITH CSV HEADER NULL 'none' FORCE QUOTE *
allow | COPY products TO STDOUT (NULL '', ENCODING 'latin1')
allow | EXPLAIN (FORMAT YAML) TABLE products
sensitive_use | COPY customers TO STDOUT (NULL 'guess')
sensitive_use | COPY customers TO STDOUT (ENCODING 'latin1')
statement_denied | COPY products TO '/tmp/a'
statement_denied | COPY products TO ''
statement_denied | COPY products TO PROGRAM 'true'
statement_denied | EXPLAIN (FORMAT XML) SELECT id FROM customers
statement_denied | EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1
`)
	got := w.schema.For(catalogs.ShopRoles(t)["analyst"]).Judge(catalogs.WithParams(`COPY products TO STDOUT (FORMAT csv, QUOTE '|', HEADER)`)).Copy
	if want := (policy.CopyFormat{CSV: true, Header: true, Delimiter: ',', Quote: '|', Escape: '|'}); *got != want {
		t.Errorf("got %+v, want %+v", *got, want)
	}
}

func TestExecuteIsJudgedAsWhatWasPrepared(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["analyst"])
	prepared := map[string]string{
		"mail": "PREPARE mail AS SELECT email FROM customers WHERE id = $1", "set": "SELECT set_config($1, $2, false)", "loop": "EXECUTE loop",
	}
	for sql, want := range map[string]string{
		"EXECUTE mail(1)":              "allow 1=pseudonym",
		"EXECUTE mail(token_at(1, 1))": "function_denied",
		`EXECUTE "set"('role', 'a')`:   "setting_denied",
		"EXECUTE loop":                 "statement_denied",
		"EXECUTE missing":              "unknown_name",
	} {
		v := judge.Judge(policy.Request{SQL: sql, Prepared: func(name string) (string, bool) { return prepared[name], prepared[name] != "" }})
		if catalogs.Outcome(v) != want || !v.NeedsSession {
			t.Errorf("%s: got %s, NeedsSession %v; want %s", sql, catalogs.Outcome(v), v.NeedsSession, want)
		}
	}
}

func TestQueryOnlyLeavesNothingBehind(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["writer"])
	allowed := []string{"SELECT 1", "SHOW timezone", "EXPLAIN ANALYZE SELECT 1"}
	for _, sql := range append(allowed, "BEGIN", "SET jit = off", "SELECT set_config('jit', 'off', false)", "SELECT set_config($1, $2, false)",
		"DECLARE c CURSOR FOR SELECT 1", "COPY products TO STDOUT", "SELECT id FROM orders FOR UPDATE", "DELETE FROM orders WHERE false") {
		if v := judge.Judge(policy.Request{SQL: sql, QueryOnly: true}); (v.Decision == policy.Allow) != slices.Contains(allowed, sql) {
			t.Errorf("%s: %s", sql, catalogs.Outcome(v))
		}
	}
}

func TestDriversLookUpTypesWithoutTheCatalog(t *testing.T) {
	w := shop(t)
	w.check(t, catalogs.ShopRoles(t)["proposer"], `
# postgres.js, SQLAlchemy, psycopg, asyncpg, and pgJDBC twice
allow | select b.oid, b.typarray from pg_catalog.pg_type a left join pg_catalog.pg_type b on b.oid = a.typelem where a.typcategory = 'A' group by b.oid, b.typarray order by b.oid
allow | SELECT t.oid, typarray FROM pg_type t JOIN pg_namespace ns ON typnamespace = ns.oid WHERE typname = 'hstore'
allow | SELECT typname AS name, oid, typarray AS array_oid, oid::regtype::text AS regtype, typdelim AS delimiter FROM pg_type t WHERE t.oid = to_regtype('hstore') ORDER BY t.oid
allow | SELECT t.oid, t.typelem AS elemtype, t.typtype AS kind FROM pg_catalog.pg_type AS t INNER JOIN pg_catalog.pg_namespace ns ON (ns.oid = t.typnamespace) WHERE t.typname = 'jsonb' AND ns.nspname = 'pg_catalog'
allow | SELECT n.nspname = ANY(current_schemas(true)), n.nspname, t.typname FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON t.typnamespace = n.oid WHERE t.oid = 3802
allow | SELECT typinput='pg_catalog.array_in'::regproc as is_array, typtype, typname, pg_type.oid FROM pg_catalog.pg_type LEFT JOIN (select ns.oid as nspoid, ns.nspname, r.r from pg_namespace as ns join ( select s.r, (current_schemas(false))[s.r] as nspname from generate_series(1, array_upper(current_schemas(false), 1)) as s(r) ) as r using ( nspname ) ) as sp ON sp.nspoid = typnamespace WHERE pg_type.oid = 3802 ORDER BY sp.r, pg_type.oid DESC
allow 1=redact | SELECT typname FROM pg_type
function_denied | SELECT typname FROM pg_type WHERE oid = to_regtype('vault')
function_denied | SELECT oid::regtype FROM pg_type
function_denied | SELECT 20000::regtype FROM pg_type WHERE oid = 23
table_denied | SELECT nspname FROM pg_namespace
table_denied | SELECT table_name FROM information_schema.tables
`)
	w.check(t, catalogs.ShopRoles(t)["analyst"], `
allow 2=redact | SELECT proname, prosrc FROM pg_proc
allow 1=redact | SELECT routine_definition FROM information_schema.routines
sensitive_use | SELECT proname FROM pg_proc p WHERE p::text LIKE '%vault%'
function_denied | SELECT pg_get_functiondef(1)
table_denied | SELECT subconninfo FROM pg_subscription
`)
}

func TestADriverMayListOnlyTypesThatAreNoTables(t *testing.T) {
	w := shop(t)
	resolver := postgres.Dialect{}.Resolver(w.schema.For(&policy.Role{}).Catalog())
	for types, want := range map[string]bool{"{int4[],jsonb}": true, "{int4,vault}": false, "{vault[]}": false, "{NULL}": false} {
		result := w.conn.ExecParams(t.Context(), "SELECT $1::regtype[]::oid[]", [][]byte{[]byte(types)}, nil, nil, []int16{1}).Read()
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		if got := resolver.OpenTypes(policy.Param{Value: result.Rows[0][0], Binary: true}); got != want {
			t.Errorf("%s: got %v", types, got)
		}
	}
}

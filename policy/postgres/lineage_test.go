package postgres_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

const peopleSQL = `
CREATE TABLE people (id int PRIMARY KEY, name text, email text UNIQUE, salary int, credit int CHECK (credit <= salary),
                     bonus int, total int GENERATED ALWAYS AS (salary + bonus) STORED, nick text, gone boolean);
CREATE UNIQUE INDEX ON people (nick) WHERE salary > 5;
CREATE UNIQUE INDEX ON people (email) WHERE NOT gone;
CREATE TABLE logins (id int PRIMARY KEY, who text REFERENCES people (email), note text);
CREATE TABLE profiles (mail text PRIMARY KEY REFERENCES people (email));
CREATE TABLE avatars (id int, owner text REFERENCES profiles, payer text REFERENCES profiles);
CREATE TABLE teams (id int PRIMARY KEY, name text);
CREATE TABLE members (team int REFERENCES teams ON DELETE CASCADE);
CREATE TABLE clubs (id int PRIMARY KEY);
CREATE TABLE private_members (club int REFERENCES clubs ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE notes (id int, body text);
CREATE TABLE secret_notes () INHERITS (notes);
CREATE TABLE cards (id int, pan text);
CREATE TABLE old_cards (extra text) INHERITS (cards);
CREATE TABLE wages (id int, band int) PARTITION BY LIST ((band % 2));
CREATE TABLE low_wages PARTITION OF wages FOR VALUES IN (0);
CREATE TABLE private_tokens (id int, token text);
CREATE TABLE logged (id int);
CREATE RULE copy AS ON INSERT TO logged DO ALSO INSERT INTO private_tokens VALUES (new.id);
CREATE VIEW public_tokens AS SELECT * FROM private_tokens WHERE id > 5;
CREATE VIEW accounts AS SELECT id, email AS login, credit, name FROM people;
CREATE VIEW team_list AS SELECT * FROM clubs;
CREATE VIEW summary AS
SELECT rank() OVER (ORDER BY salary) AS place, EXISTS (SELECT FROM people WHERE salary > p.id) AS rich,
       to_json(p) AS everything, (SELECT count(email) FROM people) AS known, part, (SELECT email FROM people LIMIT 1) AS one
FROM people p, string_to_table(p.email, '@') part;
CREATE VIEW mixed AS SELECT email FROM people UNION ALL SELECT name FROM teams;
CREATE VIEW everyone AS SELECT DISTINCT email FROM people ORDER BY email;
CREATE VIEW rotated AS
WITH RECURSIVE r (a, b, n) AS (SELECT name, email, id FROM people UNION ALL SELECT b, a, n FROM r) CYCLE n SET seen USING path SELECT a, b, n, seen FROM r;`

var peopleRules = []string{"people.email=pseudonym", "PEOPLE.Salary=redact", "secret_notes.body=redact", "cards.pan=last4", "wages.band=redact", "avatars.payer=last4", "*.handle=pseudonym"}

func people(t *testing.T, server *testdb.Server) *world {
	t.Helper()
	db := server.Empty(t)
	db.Exec(t, peopleSQL)
	return newWorld(t, db, peopleRules...)
}

func TestSensitivityFollowsTheData(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		people(t, server).check(t, catalogs.NewRole(t, policy.Write, "* !private_*"), `
allow 1=redact | SELECT total FROM people
allow 2=redact | TABLE notes
allow 2=last4 | TABLE old_cards
allow 1=redact 2=redact 3=redact 5=redact 6=pseudonym | TABLE summary
allow 2=pseudonym | TABLE logins
allow 2=pseudonym 3=last4 | TABLE avatars
allow 1=redact | TABLE mixed
allow 1=pseudonym | TABLE everyone
allow 1=redact 2=redact | TABLE rotated
allow 2=redact | TABLE wages
sensitive_use | SELECT id FROM low_wages
sensitive_use | EXPLAIN ANALYZE SELECT id FROM wages
unknown_name | TABLE private_tokens
# Writing a column that a constraint ties to a secret is storing into the secret.
allow | UPDATE people SET name = 'a', gone = true WHERE id = 1
allow | UPDATE accounts SET name = 'a' WHERE id = 1
allow | INSERT INTO people (id, email, salary) VALUES (1, NULL, DEFAULT)
allow | INSERT INTO logins (id, note) VALUES (1, 'a')
sensitive_use | INSERT INTO people (id, email) VALUES (1, NULL), (2, 'guess')
sensitive_use | UPDATE people SET email = NULL WHERE id = 1
sensitive_use | UPDATE people SET (name, email) = (SELECT 'a', 'guess') WHERE id = 1
sensitive_use | UPDATE people SET credit = 5 WHERE id = 1
sensitive_use | UPDATE people SET bonus = 2147483647 WHERE id = 1
sensitive_use | UPDATE people SET nick = 'a' WHERE id = 1
sensitive_use | UPDATE accounts SET login = 'guess' WHERE id = 1
sensitive_use | UPDATE accounts SET credit = 5 WHERE id = 1
sensitive_use | INSERT INTO logins VALUES (1, 'guess')
sensitive_use | INSERT INTO people (id) VALUES (1) ON CONFLICT (email) DO NOTHING
# A cascade needs a grant on what it reaches.
allow | DELETE FROM teams WHERE id = 1
allow | DELETE FROM people WHERE id = 1
table_denied | DELETE FROM clubs WHERE id = 1
table_denied | DELETE FROM team_list WHERE id = 1
table_denied | UPDATE clubs SET id = 2 WHERE id = 1
`)
	})
}

func TestVerdictsTellTheProxyWhatToWatch(t *testing.T) {
	judge := people(t, testdb.Get(t, testdb.Postgres18)).schema.For(catalogs.NewRole(t, policy.Write, "* !private_*"))
	for sql, want := range map[string]string{
		"SELECT name::int FROM people":                     "",
		"SELECT 1 FROM public_tokens WHERE token::int = 1": "secretive",
		"UPDATE teams SET name = 'a' WHERE id = 1":         "",
		"UPDATE people SET name = NULL WHERE id = 1":       "secretive",
		"UPDATE accounts SET name = NULL WHERE id = 1":     "secretive",
		"DELETE FROM teams WHERE id = 1":                   "indirect",
		"INSERT INTO logged VALUES (1)":                    "secretive indirect",
		"WITH n AS (INSERT INTO teams VALUES (1)) SELECT":  "indirect",
		"EXPLAIN TABLE teams":                              "",
		"EXPLAIN SELECT id FROM people":                    "secretive text",
		"EXPLAIN (FORMAT JSON) TABLE public_tokens":        "secretive json",
	} {
		v := judge.Judge(catalogs.WithParams(sql))
		got := map[bool]string{true: "secretive "}[v.Secretive] + map[bool]string{true: "indirect "}[v.ChangesIndirectly] + string(v.Plan)
		if got = strings.TrimSpace(got); got != want || v.Decision != policy.Allow {
			t.Errorf("%s: got %q (%v), want %q", sql, got, v.Refusal, want)
		}
	}
}

func TestDefinitions(t *testing.T) {
	w := people(t, testdb.Get(t, testdb.Postgres18))
	role := catalogs.NewRole(t, policy.Write, "* !private_*")
	role.Statements = map[policy.Action]policy.Decision{policy.DDL: policy.Allow, policy.Destructive: policy.Allow}
	w.check(t, role, `
allow | CREATE TABLE t (id serial PRIMARY KEY, parent int REFERENCES t, who int REFERENCES people, n int DEFAULT 1 CHECK (n > 0), handle text, UNIQUE (n, who))
allow | CREATE TABLE t (LIKE teams INCLUDING ALL, n int GENERATED ALWAYS AS IDENTITY (START WITH 5), CHECK (id > 0)) PARTITION BY RANGE (id)
allow | CREATE TABLE t AS SELECT id, name FROM people
allow | SELECT id INTO t FROM people UNION SELECT 1
allow | CREATE OR REPLACE VIEW v (a) AS SELECT count(email) FROM people
allow | CREATE UNIQUE INDEX i ON people (lower(name)) INCLUDE (id) WHERE NOT gone
allow | ALTER TABLE people ADD age int CHECK (age > 0), ALTER name TYPE varchar(9), ALTER name SET NOT NULL, DROP COLUMN gone
allow | ALTER TABLE teams RENAME TO squads
allow | ALTER TABLE members DROP CONSTRAINT members_team_fkey
allow | ALTER TABLE people RENAME name TO title
allow | COMMENT ON COLUMN people.name IS 'a'
allow | DROP TABLE IF EXISTS members, no_such_table
allow | DROP INDEX people_nick_idx
allow | DROP INDEX IF EXISTS no_such_index
allow | TRUNCATE teams CASCADE
allow | DELETE FROM members
table_denied | TRUNCATE clubs CASCADE
table_denied | CREATE TABLE private_copy (id int)
table_denied | CREATE TABLE pg_catalog.t (id int)
table_denied | ALTER TABLE teams RENAME TO private_teams
unknown_name | DROP TABLE IF EXISTS private_tokens
unknown_name | CREATE TABLE t (LIKE private_tokens)
unknown_name | CREATE VIEW v AS TABLE private_tokens
write_denied | CREATE TEMP TABLE people (id int)
function_denied | CREATE TABLE t (a text DEFAULT pg_read_file('a'))
setting_denied | CREATE VIEW v AS SELECT set_config('application_name', 'a', false)
statement_denied | DROP TABLE teams CASCADE
statement_denied | ALTER TABLE teams INHERIT notes
statement_denied | ALTER TABLE people DISABLE ROW LEVEL SECURITY
statement_denied | CREATE FUNCTION f() RETURNS int RETURN 1
sensitive_use | CREATE VIEW v AS SELECT email FROM people
sensitive_use | CREATE TABLE t AS SELECT 'guess' AS handle
sensitive_use | CREATE TABLE t (handle text DEFAULT 'guess')
sensitive_use | CREATE TABLE t (e text REFERENCES people (email))
sensitive_use | CREATE TABLE t () INHERITS (people)
sensitive_use | CREATE TABLE t PARTITION OF wages FOR VALUES IN (1)
sensitive_use | CREATE INDEX ON people (email)
sensitive_use | CREATE OR REPLACE VIEW accounts AS SELECT 1 AS id
sensitive_use | ALTER TABLE people ADD CHECK (salary > 5)
sensitive_use | ALTER TABLE people ADD copy text GENERATED ALWAYS AS (email) STORED
sensitive_use | ALTER TABLE people ALTER name TYPE text USING email
sensitive_use | ALTER TABLE people ALTER credit TYPE int USING 5
sensitive_use | ALTER TABLE cards ADD extra text
sensitive_use | ALTER TABLE logins DROP CONSTRAINT logins_who_fkey
sensitive_use | ALTER TABLE people RENAME email TO mail
sensitive_use | ALTER TABLE people RENAME TO persons
sensitive_use | ALTER TABLE teams RENAME name TO handle
`)
}

func TestARuleThatMatchesNothingClosesWhatItWasMeantFor(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Shop()
	role := catalogs.NewRole(t, policy.ReadOnly, catalogs.ShopTables)

	w := newWorld(t, db, "customers.emial=redact", "payments_old.crd=redact", "*.nothing=redact", "other.public.t.c=redact")
	w.check(t, role, `
not_shared | SELECT id FROM customers
not_shared | SELECT id FROM directory_short
not_shared | SELECT id FROM pay_snapshot
not_shared | SELECT id FROM payments
allow | SELECT id FROM orders
`)
	if problems := w.schema.Problems(); !strings.Contains(problems[0], `did you mean "email"?`) {
		t.Errorf("problems: %q", problems)
	}
	if slices.ContainsFunc(w.schema.For(role).Relations(), func(r *policy.Relation) bool { return r.Name == "directory" }) {
		t.Error("a closed view is listed")
	}

	w = newWorld(t, db, "custmers.email=redact")
	w.check(t, role, "not_shared | SELECT 1")

	catalog := w.schema.For(role).Catalog()
	catalog.IsDefault = false
	if refusal := policy.NewSchema(postgres.Dialect{}, catalog, catalogs.Rules(t, "custmers.email=redact")).Closed(); refusal != nil {
		t.Errorf("a rule of the default database closes another: %v", refusal)
	}
}

func TestGrants(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, `CREATE TABLE a (); CREATE TABLE "A" (); CREATE TABLE "Mixed" (); CREATE SCHEMA s; CREATE TABLE s.a (); CREATE SEQUENCE n`)
	schema := newWorld(t, db).schema
	for tables, want := range map[string]string{
		"a":                "public.a",
		"mixed A":          "public.A public.Mixed",
		"*":                "public.A public.Mixed public.a",
		"*.* !A":           "public.Mixed",
		"S.* other.*.*":    "s.a",
		db.Name + ".*.m*d": "public.Mixed",
	} {
		var got []string
		for _, relation := range schema.For(catalogs.NewRole(t, policy.ReadOnly, tables)).Relations() {
			got = append(got, relation.QualifiedName())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", tables, got, want)
		}
	}
	if schema.For(catalogs.NewRole(t, policy.ReadOnly, "other.*.*")).MayConnect() {
		t.Error("a grant in another database lets the role connect")
	}
	judge := schema.For(catalogs.NewRole(t, policy.ReadOnly, "*.*"))
	if v := judge.Judge(catalogs.WithParams("TABLE pg_class")); catalogs.Outcome(v) != "table_denied" {
		t.Errorf("a wildcard covers the catalog: %s", catalogs.Outcome(v))
	}
	if v := judge.Judge(policy.Request{SQL: "TABLE a", SearchPath: `"$user", S , public`}); !slices.Equal(v.Tables, []string{"s.a"}) {
		t.Errorf("on another search path, a is %v", v.Tables)
	}
}

package postgres_test

import (
	"strconv"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

const userCodeSQL = `
CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION hstore; CREATE EXTENSION dblink;
CREATE TYPE mood AS ENUM ('a'); CREATE TYPE tone AS ENUM ('a'); CREATE TYPE shade AS ENUM ('a'); CREATE TYPE plain AS ENUM ('a');
CREATE FUNCTION valid(text) RETURNS boolean RETURN true;
CREATE DOMAIN code AS text CHECK (valid(VALUE));
CREATE DOMAIN outer_code AS text CHECK (VALUE::code <> '');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE coded AS (c code); CREATE TYPE plain_row AS (n int);
CREATE TABLE t (id int, name text, short varchar, mail citext, tags hstore, m mood, o tone, s shade, p plain, c code, n positive, amount float8);
CREATE TABLE boxes (c code); CREATE TABLE shelves (codes code[]);
CREATE FUNCTION spell(mood) RETURNS text RETURN 'a';
CREATE CAST (mood AS text) WITH FUNCTION spell AS IMPLICIT;
CREATE FUNCTION encode(tone) RETURNS json RETURN '1'::json;
CREATE CAST (tone AS json) WITH FUNCTION encode(tone);
CREATE FUNCTION same(shade, int) RETURNS boolean RETURN true;
CREATE OPERATOR = (LEFTARG = shade, RIGHTARG = int, FUNCTION = same);
CREATE OPERATOR ### (RIGHTARG = text, FUNCTION = pg_read_file);
CREATE FUNCTION lower(varchar) RETURNS text RETURN 'a';
CREATE FUNCTION round(float8, int) RETURNS text RETURN 'a';
CREATE FUNCTION "json_value"(text, text) RETURNS text RETURN 'a';
CREATE FUNCTION label(t) RETURNS text RETURN 'a';
CREATE FUNCTION pairs(OUT a int, OUT text) RETURNS SETOF record AS 'SELECT 1, $$a$$' LANGUAGE sql;
CREATE FUNCTION step(int, citext) RETURNS int RETURN 1;
CREATE AGGREGATE count(citext) (SFUNC = step, STYPE = int);
CREATE VIEW labelled AS SELECT label(t) FROM t;`

func TestUserCodeNeverRunsUnlisted(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, userCodeSQL)
		w := newWorld(t, db)
		role := catalogs.NewRole(t, policy.Write, "*")
		role.Catalog = true
		w.check(t, role, `
allow | SELECT * FROM t WHERE id = 1 AND name IN ('a', 'b') AND p = 'a' AND c = 'a' AND n > 0 AND m IS NULL ORDER BY m
allow | SELECT lower(name), lower('a'), lower(short::text), pg_catalog.lower(short), upper(short), round(avg(id) * 2, 1), 1::positive FROM t GROUP BY name, short
allow | SELECT similarity(name, 'a'), tags -> 'a', 'a'::citext FROM t WHERE mail = 'a' AND mail LIKE 'a%' AND name % 'a'
allow | SELECT count(*), count(id), count(name) FROM t WHERE coalesce(name, 'a') = 'a' AND id = $1
allow | INSERT INTO t (m, c, p) VALUES ('a', 'a', 'a')
allow | TABLE labelled
allow | SELECT json_agg(b), count(b.*), json_build_object('rows', array_agg(b)) FROM boxes b
allow | SELECT s, to_json(s), json_agg(s) FROM shelves s GROUP BY s
allow | SELECT json_agg(x) FROM (SELECT * FROM shelves) x
allow | SELECT json_populate_record(NULL::plain_row, '{}'), NULL::plain_row #= 'n=>1'
function_denied | SELECT json_populate_record(s, '{"codes": ["a"]}') FROM shelves s
function_denied | SELECT json_populate_record(x, '{"codes": ["a"]}') FROM (SELECT * FROM shelves) x
function_denied | SELECT jsonb_populate_recordset((array_agg(x))[1], '[{"c": "a"}]') FROM (SELECT * FROM boxes) x
function_denied | SELECT ROW(c) #= 'f1=>a' FROM boxes
function_denied | SELECT coalesce(s, '({a})') FROM shelves s
function_denied | SELECT s FROM shelves s UNION ALL SELECT '({a})'
function_denied | SELECT s = '({a})' FROM shelves s
function_denied | SELECT (x).codes || '{a}' FROM (SELECT s AS x FROM shelves s) y
function_denied | SELECT x::shelves FROM (SELECT '{a}'::text[]) x
function_denied | SELECT (x).codes || '{a}' FROM (SELECT x FROM (TABLE shelves) x UNION ALL SELECT NULL) y
function_denied | SELECT mode() WITHIN GROUP (ORDER BY codes) || '{a}' FROM shelves
function_denied | SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY m) FROM t
allow | SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY amount), mode() WITHIN GROUP (ORDER BY c) FROM t
allow | SELECT cardinality(codes), to_json(codes) FROM shelves
allow | SELECT round(coalesce(sum(id * 1.0), 0), 2), round(greatest(avg(id), 1), 1), round(CASE WHEN true THEN avg(id) ELSE 0 END, 1) FROM t
function_denied | SELECT round(coalesce(amount, 0), 1) FROM t
function_denied | SELECT round(greatest(count(*), 1), 1) FROM t
function_denied | SELECT round(coalesce(1.5, amount), 1) FROM t
function_denied | SELECT array_append(ARRAY[c], 'a') FROM t
function_denied | SELECT json_build_object('a', o) FROM t
function_denied | SELECT upper(m) FROM t
function_denied | SELECT m::text FROM t
function_denied | SELECT ARRAY[m]::text[] FROM t
function_denied | SELECT m FROM t UNION SELECT name FROM t
function_denied | UPDATE t SET name = m WHERE id = 1
function_denied | SELECT to_json(o) FROM t
function_denied | SELECT to_json(ARRAY[o]) FROM t
function_denied | SELECT row_to_json(x) FROM (SELECT o FROM t) x
function_denied | SELECT lower(short) FROM t
function_denied | SELECT (short).lower FROM t
function_denied | SELECT round(amount, 1) FROM t
function_denied | SELECT 1 FROM t WHERE s IN (1, 2)
function_denied | SELECT CASE s WHEN 1 THEN 2 END FROM t
function_denied | SELECT nullif(s, 1) FROM t
function_denied | SELECT 1 FROM t WHERE (id, s) = (1, 1)
function_denied | SELECT 1 FROM t WHERE s = ANY (SELECT 1)
function_denied | SELECT 1 FROM t JOIN (SELECT 1 AS s) x USING (s)
function_denied | SELECT ### 'a'
function_denied | SELECT json_value('a', 'b')
function_denied | SELECT 'a'::code
function_denied | SELECT 'a'::outer_code
function_denied | SELECT code('a')
function_denied | SELECT '(a)'::coded
function_denied | SELECT ARRAY[c] || '{a}' FROM t
function_denied | SELECT * FROM json_to_record('{}') AS r (c code)
function_denied | PREPARE p (code) AS SELECT $1
function_denied | SELECT dblink_exec('SELECT 1')
`)
		if v := w.schema.For(role).Judge(catalogs.WithParams("SELECT pg_input_is_valid('a', 'code')")); v.Decision != policy.Deny {
			t.Error("a domain's check runs under pg_input_is_valid")
		}
		for name, allowed := range map[string]bool{"int4": true, "plain": true, "code": false, "mood": false} {
			id, _ := strconv.Atoi(db.Value(t, "SELECT '"+name+"'::regtype::oid"))
			v := w.schema.For(role).Judge(policy.Request{SQL: "SELECT $1, $2", ParamTypes: []uint32{0, uint32(id)}})
			if (v.Decision == policy.Allow) != allowed || v.ByParamType == allowed {
				t.Errorf("a parameter of type %s: %v", name, v.Refusal)
			}
		}

		role.Functions = []string{"label", "public.pairs", "spell", "count"}
		w = newWorld(t, db, "t.mail=redact")
		w.check(t, role, `
allow | SELECT upper(m), m::text FROM t
allow | SELECT * FROM pairs()
allow | SELECT pg_catalog.count(mail) FROM t
sensitive_use | SELECT count(mail) FROM t
sensitive_use | SELECT t.label FROM t
`)
		if v := w.schema.For(role).Judge(catalogs.WithParams("TABLE labelled")); !v.RunsUserCode {
			t.Error("a function beneath a view is not reported")
		}
		if v := w.schema.For(role).Judge(catalogs.WithParams("SELECT mail FROM t")); v.Outputs[0].Class != policy.ClassText {
			t.Error("citext is not text")
		}
	})
}

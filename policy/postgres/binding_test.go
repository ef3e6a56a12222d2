package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestEverydaySQLIsAllowedAndNamedAsTheServerNamesIt(t *testing.T) {
	shop(t).check(t, catalogs.ShopRoles(t)["proposer"], `
allow | SELECT
allow | SELECT 1, 'a'::text, -2.5, true, NULL, ARRAY[1], ROW(1, 2), (1, 2), current_date, current_user, localtime(0), user
allow | SELECT CASE WHEN id > 1 THEN 1 ELSE id END, CASE id WHEN 1 THEN 2 END, (CASE WHEN true THEN 1 END)::text, nullif(id, 1), least(1, 2) FROM products
allow | SELECT (SELECT name FROM products LIMIT 1), (SELECT * FROM (VALUES (1)) v)::text, EXISTS (SELECT), ARRAY(SELECT 1), (SELECT tags FROM products LIMIT 1)[1]
allow | SELECT xmlelement(name a, xmlattributes(id AS b), name), xmlforest(id), xmlconcat('<a/>'), xmlparse(content 'a') IS DOCUMENT, xmlserialize(content '<a/>' AS text) FROM products
allow | SELECT * FROM xmltable('/a' PASSING '<a/>' COLUMNS n FOR ORDINALITY, b text PATH 'b' DEFAULT 'c')
allow | SELECT json_object('a': id), json_array(id, name), json_array(SELECT 1), json_scalar(1), json('1'), json_serialize('1'), attrs IS JSON FROM products
allow | SELECT json_value(attrs, '$.size' RETURNING int DEFAULT 0 ON EMPTY), json_exists(attrs, '$.a'), json_query(attrs, '$a' PASSING id AS a) FROM products
allow | SELECT json_objectagg(name: id), json_arrayagg(id ORDER BY id) FILTER (WHERE id > 1) FROM products
allow | SELECT * FROM json_table('[]', '$[*]' COLUMNS (NESTED PATH '$.a' COLUMNS (a int), n FOR ORDINALITY, e bool EXISTS PATH '$.b'))
allow | SELECT status, product_id, grouping(status), count(*) FROM orders GROUP BY GROUPING SETS ((status, product_id), ROLLUP (1), CUBE (2), ())
allow | SELECT date_trunc('day', placed_at) AS day, mode() WITHIN GROUP (ORDER BY total), rank(3) WITHIN GROUP (ORDER BY id) FROM orders GROUP BY day ORDER BY day USING >
allow | SELECT make_interval(days => 1), concat(VARIADIC ARRAY['a']), 1 BETWEEN SYMMETRIC 2 AND 0, @ -1, date('2026-01-01'), inet('::1'), interval '1' day
allow | SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY['a']), json_to_record('{}') AS (a int)) WITH ORDINALITY
allow | SELECT * FROM unnest(ARRAY[1], ARRAY['a']) AS t (a, b), generate_series(1, 2) g, jsonb_array_elements('[]') e, current_date, coalesce(1, 2)
allow | SELECT e.value, e, k FROM products, jsonb_array_elements(attrs) e, jsonb_object_keys(attrs) k
allow | SELECT * FROM jsonb_populate_record(NULL::products, '{}')
allow | SELECT r.name FROM jsonb_populate_recordset(NULL::products, '[]') r
allow | SELECT (jsonb_each(attrs)).*, (jsonb_each(attrs)).key, (p).name, (p.*).id, (p).*, to_jsonb(p), p FROM products p
allow | SELECT (ROW(1, 2)).f1, (ROW(1, 2)).*
allow | SELECT u.id FROM products JOIN suppliers USING (id) AS u
allow | SELECT ctid, xmin, p.tableoid FROM products p
allow | SELECT xmin FROM customers
allow | SELECT * FROM (SELECT 1)
allow | SELECT id FROM ONLY products ORDER BY id FETCH FIRST 3 ROWS WITH TIES
allow | WITH RECURSIVE t (n) AS (VALUES (1) UNION SELECT n + 1 FROM t) SEARCH DEPTH FIRST BY n SET o CYCLE n SET seen USING path SELECT n, seen FROM t ORDER BY o
allow | WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT 1 AS x) SELECT * FROM a
allow | VALUES (1), (2) ORDER BY column1
allow | SELECT id FROM orders WHERE (id, status) IN (SELECT id, name FROM products) AND (id, status) = (1, 'a') AND status LIKE ANY (ARRAY['a'])
allow | SELECT shop.public.products.id FROM shop.public.products
allow | SELECT pg_typeof(id), pg_typeof(id)::text, version(), pg_input_is_valid('1', 'integer') FROM products
allow | SELECT initcap('a'), initcap(name || 'x'), initcap(coalesce(name, 'x')), initcap(id::varchar), initcap(attrs ->> 'a'), initcap(tags[1]) FROM products
allow | SELECT initcap(t), initcap(CASE WHEN id = 1 THEN 'a' ELSE 'b' END), initcap(nullif(name, '')), initcap(lag(name) OVER ()) FROM products, unnest(tags) t
allow | SELECT id FROM customers c WHERE EXISTS (SELECT c.*, email FROM orders)
`)
}

func TestSecretsAreFollowedThroughEveryKindOfName(t *testing.T) {
	shop(t).check(t, catalogs.ShopRoles(t)["analyst"], `
allow 5=pseudonym 6=redact 7=redact 8=redact 9=redact 10=redact | SELECT name, * FROM customers
allow 7=pseudonym 11=last4 | SELECT o.*, p.* FROM orders o, payments p
allow 1=pseudonym 2=pseudonym | SELECT (c).email, (c.*).email FROM customers c
allow 2=pseudonym 3=redact | TABLE directory_short
allow 1=redact | SELECT email FROM customers UNION ALL SELECT card FROM payments_new
allow 1=pseudonym | SELECT NULL::text UNION ALL SELECT email FROM customers
allow 2=pseudonym | SELECT c.id, c.email, count(*) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY 1, email
allow 1=pseudonym | SELECT email, u.* FROM customers, unnest($1::int[]) u
allow 8=last4 | SELECT * FROM unnest(ARRAY['a']) a, generate_series(1, $1) b, jsonb_each('{}'), (VALUES (1)) v, payments
allow 1=pseudonym | SELECT x FROM customers, LATERAL (SELECT email AS x) l
allow | SELECT count(email) OVER (PARTITION BY country) FROM customers
sensitive_use | SELECT id FROM customers GROUP BY email, id
sensitive_use | SELECT ARRAY(SELECT g FROM generate_series(1, 9) g GROUP BY c.id, c.ssn, g) FROM customers c
sensitive_use | SELECT id FROM customers GROUP BY ROLLUP (id), email
sensitive_use | SELECT email FROM customers GROUP BY (1, id)
sensitive_use | SELECT email AS e FROM customers GROUP BY e
sensitive_use | SELECT id FROM directory GROUP BY id, contact
sensitive_use | SELECT (SELECT * FROM (SELECT ssn AS name FROM customers LIMIT 1) t) FROM products ORDER BY name
sensitive_use | SELECT count(email ORDER BY email) FROM customers
sensitive_use | SELECT email(c) FROM customers c UNION ALL SELECT to_json(c)::text FROM customers c WHERE false
sensitive_use | SELECT ROW(c.*) FROM customers c
sensitive_use | SELECT * FROM customers c, LATERAL (VALUES (c.*)) v
sensitive_use | SELECT (email).upper FROM customers
sensitive_use | SELECT email COLLATE "C" FROM customers
sensitive_use | SELECT ARRAY(SELECT email FROM customers)
sensitive_use | SELECT tags[salary] FROM products, customers
sensitive_use | SELECT xmlforest(ssn) FROM customers
sensitive_use | SELECT json_object('a': ssn) FROM customers
sensitive_use | SELECT json_value('{}', '$' DEFAULT (SELECT ssn FROM customers) ON EMPTY)
sensitive_use | SELECT json_arrayagg(id ORDER BY ssn) FROM customers
sensitive_use | SELECT x.* FROM customers, xmltable('/a' PASSING '<a/>' COLUMNS b text DEFAULT ssn) x
sensitive_use | SELECT (SELECT count(*) FROM products TABLESAMPLE SYSTEM (salary)) FROM customers
sensitive_use | SELECT 'guess' UNION ALL SELECT email FROM customers
sensitive_use | SELECT * FROM (VALUES (NULL), ('guess')) v UNION ALL SELECT email FROM customers
sensitive_use | WITH RECURSIVE r (a, b, c) AS (SELECT NULL, NULL, ssn FROM customers UNION ALL SELECT b, c, c FROM r) SELECT upper(a) FROM r
sensitive_use | WITH RECURSIVE r (a, b) AS (SELECT NULL, ssn FROM customers UNION ALL SELECT b, b FROM r WHERE a > 'm') SELECT 1 FROM r
sensitive_use | WITH RECURSIVE r (e) AS (SELECT email FROM customers UNION ALL SELECT e FROM r) CYCLE e SET seen USING path SELECT path FROM r
sensitive_use | SELECT ctid FROM customers
sensitive_use | SELECT p.tableoid FROM payments p
# A name that the inner level only seems to have is the outer one's.
sensitive_use | SELECT (SELECT 1 FROM products, suppliers a JOIN suppliers b ON ssn > 'm') FROM customers
sensitive_use | SELECT (SELECT 1 FROM products a JOIN products b ON true WHERE xmin > 'm') FROM (SELECT ssn AS xmin FROM customers) c
sensitive_use | SELECT (SELECT count(*) FROM (SELECT 1 AS salary) s, products TABLESAMPLE SYSTEM (salary)) FROM customers
sensitive_use | SELECT (SELECT 1 FROM suppliers, (SELECT 1 WHERE email > 'm') s) FROM customers
sensitive_use | SELECT (SELECT 1 FROM jsonb_populate_record(NULL::products, '{}') ssn WHERE ssn > 'm') FROM customers
sensitive_use | SELECT (SELECT 1 FROM unnest($1) ssn WHERE ssn > 'm') FROM customers
allow 1=redact | SELECT (SELECT email FROM unnest(array_fill(ROW(1, '', 'guess', 1, '')::suppliers, ARRAY[1]))) FROM customers
sensitive_use | SELECT (SELECT count(DISTINCT e) FROM (SELECT c.email e UNION ALL SELECT email FROM unnest(array_fill(ROW(1, '', 'guess', 1, '')::suppliers, ARRAY[1]))) u) FROM customers c
# A row whose width is not known must not shift a mask.
sensitive_use | SELECT e FROM (SELECT r.*, c.ssn FROM unnest(ARRAY[ROW(1, 2)] || $1) r, customers c) t (a, b, e)
sensitive_use | SELECT * FROM unnest($1) u NATURAL JOIN customers
`)
}

func TestMatchAndReveal(t *testing.T) {
	w := shop(t)
	role := catalogs.NewRole(t, policy.ReadOnly, catalogs.ShopTables)
	role.Match = catalogs.ColumnPatterns(t, "customers.email orders.contact_email customers.ssn")
	role.Reveal = catalogs.ColumnPatterns(t, "payments.card customers.salary")
	const ordered = "SELECT name::int, count(*) OVER (PARTITION BY email) FROM customers"
	if v := w.schema.For(role).Judge(policy.Request{SQL: ordered}); !v.Secretive {
		t.Errorf("%s: an error could name the row that sorts first (%v)", ordered, v.Refusal)
	}
	w.check(t, role, `
allow | SELECT c.id FROM customers c JOIN orders o ON o.contact_email = c.email
allow | SELECT id FROM directory WHERE contact IS NOT NULL AND contact IN (SELECT contact_email FROM orders)
allow 1=pseudonym | SELECT email FROM customers JOIN (SELECT contact_email AS email FROM orders) o USING (email)
allow 1=pseudonym | SELECT contact_email, count(*) FROM orders GROUP BY 1
allow 1=pseudonym | SELECT DISTINCT email FROM customers UNION SELECT contact_email FROM orders
allow | SELECT count(*) OVER (PARTITION BY contact_email) FROM orders
allow | SELECT upper(card), pay * 2 FROM payments_old, pay_snapshot
sensitive_use | SELECT id FROM customers WHERE email = 'guess'
sensitive_use | SELECT id FROM customers WHERE email IN (email, 'guess')
sensitive_use | SELECT id FROM customers WHERE email = $1
sensitive_use | SELECT 1 FROM customers c JOIN suppliers s USING (email)
sensitive_use | SELECT 1 FROM customers c JOIN orders o ON o.contact_email < c.email
sensitive_use | SELECT nullif(email, email) FROM customers
sensitive_use | SELECT email FROM customers ORDER BY 1
sensitive_use | SELECT 1 FROM customers WHERE email = email_upper
sensitive_use | SELECT DISTINCT ssn FROM customers
`)
}

func TestRefusalsSayWhatWouldWork(t *testing.T) {
	w, roles := shop(t), catalogs.ShopRoles(t)
	for _, c := range []struct{ role, sql, want string }{
		{"proposer", "SELECT totl FROM orders", `did you mean "total"?`},
		{"proposer", "SELECT o.stauts FROM orders o", `did you mean "status"?`},
		{"proposer", "SELECT cost FROM products", "there are id, name, price, tags, attrs"},
		{"proposer", "SELECT * FROM ordres", `did you mean "orders"?`},
		{"analyst", "SELECT * FROM totals", `did you mean "order_totals"?`},
		{"proposer", "SELECT p.status FROM products p, orders o", `did you mean "o.status"?`},
		{"proposer", "SELECT orders.id FROM orders o", `has the alias "o"`},
		{"proposer", "SELECT DISTINCT contact FROM directory", "directory.contact is sensitive and cannot be used with DISTINCT unless the role lists it under match"},
		{"proposer", "SELECT * FROM pg_class", "catalog: true"},
		{"analyst", "SELECT email_of(1)", "public.email_of"},
		{"analyst", "SELECT pg_read_file('a')", "reads the server's files"},
		{"analyst", "SELECT id FROM orders FOR UPDATE", "leave out FOR UPDATE"},
		{"analyst", "SET statement_timeout = 0", "from 1 to 2000 milliseconds"},
	} {
		v := w.schema.For(roles[c.role]).Judge(catalogs.WithParams(c.sql))
		if v.Refusal == nil || !strings.Contains(v.Refusal.Reason, c.want) {
			t.Errorf("%s: got %v, want it to say %q", c.sql, v.Refusal, c.want)
		}
	}
}

func TestARoleWithoutTheCatalogCannotTellHiddenNamesFromMissingOnes(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["writer"])
	for sql, hidden := range map[string]string{
		"TABLE %s":                                   "vault",
		"TABLE %s.products":                          "hr",
		"SELECT NULL::%s":                            "vault",
		"SELECT NULL::_%s":                           "vault",
		"SELECT %s(1)":                               "email_of",
		"SELECT '%s'::regclass":                      "vault",
		"SELECT '%s'::regtype":                       "vault",
		"SELECT '%s'::regproc":                       "email_of",
		"SELECT to_regtype('%s')":                    "vault",
		"SELECT currval('%s')":                       "ticket",
		"SELECT p.%s FROM products p":                "peek",
		"SET search_path = %s":                       "hr",
		"SELECT pg_input_is_valid('', '%s')":         "vault",
		"SELECT coalesce(pg_typeof(1), '%s')":        "vault",
		"SELECT 1 FROM pg_type WHERE typname = '%s'": "vault",
	} {
		answer := func(name string) string {
			v := judge.Judge(catalogs.WithParams(fmt.Sprintf(sql, name)))
			if v.Refusal == nil {
				t.Fatalf("%s is allowed with %s", sql, name)
			}
			return strings.ReplaceAll(v.Refusal.Error(), name, "NAME")
		}
		if exists, missing := answer(hidden), answer(hidden+"z"); exists != missing {
			t.Errorf("%s:\n%s\n%s", sql, exists, missing)
		}
	}
}

func TestOnlyLiteralsWithoutBearingAreInert(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["writer"])
	for sql, want := range map[string][]string{
		"SELECT 11, 'a' FROM orders WHERE id = -22 ORDER BY 1 LIMIT 33":      {"11", "'a'", "-22", "33"},
		"SELECT status::varchar(44) FROM orders GROUP BY 1":                  nil,
		"SELECT kind FROM events WHERE id BETWEEN 11 AND 22 LIMIT 33":        {"33"},
		"SELECT set_config('application_name', 'a', false), 'int4'::regtype": {"false"},
		"UPDATE orders SET note = 'a' WHERE id = 11":                         {"'a'", "11"},
		"SELECT 11 FROM vault": nil,
		"EXPLAIN SELECT 11":    nil,
	} {
		var offsets []int
		for _, literal := range want {
			offsets = append(offsets, strings.Index(sql, literal))
		}
		if got := judge.Judge(catalogs.WithParams(sql)).Inert; !slices.Equal(got, offsets) {
			t.Errorf("%s: got %v, want %v", sql, got, offsets)
		}
	}
}

func TestAnOutOfDateDescriptionIsNoticed(t *testing.T) {
	w := shop(t)
	judge := w.schema.For(catalogs.ShopRoles(t)["analyst"])
	for judged, described := range map[string]string{
		"SELECT name FROM customers":        "SELECT email FROM customers",
		"SELECT country FROM customers":     "SELECT name FROM customers",
		"SELECT id FROM products":           "SELECT id FROM hr.products",
		"SELECT upper(name) FROM customers": "SELECT contact FROM directory",
		"SELECT id, name FROM customers":    "SELECT id FROM customers",
		"SELECT p FROM products p":          "SELECT c FROM customers c",
	} {
		fields, _, err := w.describe(t.Context(), described)
		if err != nil {
			t.Fatal(err)
		}
		if judge.CheckFields(judge.Judge(catalogs.WithParams(judged)), fields) {
			t.Errorf("the verdict of %q passes the columns of %q", judged, described)
		}
	}
	if judge.CheckFields(judge.Judge(catalogs.WithParams("SELECT 1")), []policy.Field{{TableID: 1, Position: 1}}) {
		t.Error("a relation that the catalog does not know passes")
	}
}

func TestAStarOverJoinsGivesTheServersColumns(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, catalogs.JoinedTables())
	w := newWorld(t, db)
	catalogs.WantTheServersStar(t, w.schema.For(catalogs.NewRole(t, policy.ReadOnly, "*")), func(sql string) ([]string, error) {
		_, names, err := w.describe(t.Context(), sql)
		return names, err
	})
}

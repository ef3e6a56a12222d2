package mysql_test

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestNamesMeanWhatTheyDoToTheServer(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		w.check(t, roles["analyst"], `
		# Aliases
		allow         | SELECT status, count(*) AS orders FROM orders GROUP BY status HAVING orders > 1 ORDER BY orders
		allow         | SELECT upper(country) c, count(*) FROM customers GROUP BY c HAVING count(*) > 1 ORDER BY ´count(*)´
		allow         | SELECT ´count(*)´ FROM (SELECT count(*) FROM customers) t
		allow 2=redact | SELECT id AS ' the id', (SELECT ssn FROM customers LIMIT 1) FROM orders ORDER BY id
		sensitive_use | SELECT ssn AS x FROM customers HAVING x > 'm'
		allow         | SELECT country, count(*) AS salary FROM customers GROUP BY country HAVING salary > 1
		allow         | SELECT (SELECT email FROM suppliers HAVING email > 'm' LIMIT 1) FROM customers
		sensitive_use | SELECT country AS salary FROM customers GROUP BY country HAVING max(salary) > 1
		sensitive_use | SELECT id AS salary FROM customers GROUP BY id, customers.salary HAVING salary > 1
		sensitive_use | SELECT ssn AS ' name' FROM customers ORDER BY name
		sensitive_use | SELECT (SELECT 1 FROM suppliers HAVING email > 'm' LIMIT 1) FROM customers
		sensitive_use | SELECT (SELECT 1 FROM suppliers c HAVING c.email > 'm' LIMIT 1) FROM customers c
		sensitive_use | SELECT (SELECT 1 FROM (SELECT email AS '' FROM suppliers) t WHERE email > 'm' LIMIT 1) FROM customers
		sensitive_use | SELECT (SELECT 1 FROM (SELECT (SELECT ssn FROM customers LIMIT 1)) t WHERE Name_exp_1 > 'm') FROM (SELECT 1 AS Name_exp_1) x
		sensitive_use | SELECT rank() OVER (ORDER BY name), ssn AS name FROM customers
		sensitive_use | SELECT rank() OVER (w ORDER BY id) FROM customers WINDOW w AS (PARTITION BY ssn)
		unknown_name  | SELECT c FROM customers c
		# Positions
		sensitive_use | SELECT id, ssn FROM customers ORDER BY (2)
		sensitive_use | SELECT id, ssn FROM customers ORDER BY +2
		sensitive_use | SELECT id, ssn FROM customers ORDER BY - -2
		sensitive_use | SELECT ssn FROM customers GROUP BY TRUE
		sensitive_use | SELECT id, ssn FROM customers ORDER BY ?
		sensitive_use | SELECT id, ssn AS name FROM customers ORDER BY +name
		unparsable    | SELECT id, ssn FROM customers ORDER BY 4294967298
		allow 2=redact | SELECT id, ssn FROM customers ORDER BY NULL
		# Brackets
		allow         | (SELECT id, name FROM customers) ORDER BY name
		allow         | (SELECT id FROM customers LIMIT 5) ORDER BY id DESC LIMIT 2
		sensitive_use | (SELECT name AS email FROM customers) ORDER BY concat(email)
		allow         | SELECT * FROM ((SELECT id, name FROM customers LIMIT 9) ORDER BY lower(name)) t
		sensitive_use | (SELECT id, ssn AS name FROM customers LIMIT 9) ORDER BY name
		unparsable    | (SELECT * FROM products LIMIT 2) ORDER BY (SELECT 1 FROM products HAVING price > 1 LIMIT 1)
		unparsable    | SELECT 1 FROM orders WHERE EXISTS ((SELECT id FROM products LIMIT 2) ORDER BY id)
		unparsable    | (SELECT * FROM products LIMIT 2) ORDER BY rank() OVER (ORDER BY id)
		# Qualifiers
		allow         | SELECT shop.customers.id, shop.c.name FROM shop.customers, customers c LIMIT 1
		allow         | SELECT (SELECT c.country FROM products c LIMIT 1) FROM customers c
		sensitive_use | SELECT (SELECT upper(shop.suppliers.email) FROM customers suppliers LIMIT 1) FROM suppliers
		unparsable    | SELECT (SELECT C.email FROM suppliers c LIMIT 1) FROM customers C
		# Letter case
		allow         | SELECT GRÖßE FROM suppliers
		sensitive_use | SELECT (SELECT 1 FROM (SELECT 1 AS ´ſſn´) t WHERE ssn > 'm') FROM customers
		sensitive_use | SELECT id FROM customers WHERE émail > 'm'
		# CTEs
		unparsable    | WITH RECURSIVE a AS (SELECT * FROM vault), vault AS (SELECT 1) SELECT * FROM a
		unparsable    | WITH a AS (SELECT 1) (WITH products AS (SELECT * FROM vault) SELECT * FROM products)
		unparsable    | WITH Products AS (SELECT id, ssn AS name FROM customers) SELECT name FROM products
		unparsable    | WITH k AS (SELECT id FROM products), u AS (WITH products AS (SELECT salary AS id FROM customers), w AS (SELECT * FROM k) SELECT w.id FROM k, w) SELECT * FROM k, u
		unparsable    | WITH k AS (SELECT id FROM products), products AS (SELECT salary AS id FROM customers), w AS (SELECT * FROM k), x AS (SELECT * FROM k) SELECT * FROM w, x
		mariadb:unparsable | WITH vault AS (SELECT 1 AS id) SELECT * FROM (WITH k AS (SELECT id FROM vault) SELECT * FROM k) t
		mariadb:unparsable | WITH k AS (SELECT salary FROM customers), w AS (WITH k AS (SELECT 1 AS salary) SELECT salary FROM k) SELECT * FROM w
		mariadb:unparsable | WITH orders AS (WITH orders AS (SELECT id FROM orders) SELECT y.id FROM orders x, orders y) SELECT y.id FROM orders x, orders y
		mysql:allow   | WITH k AS (WITH k AS (SELECT id FROM orders) SELECT id FROM k) SELECT id FROM k
		mysql:allow   | WITH vault AS (SELECT 1 AS id) SELECT * FROM (WITH k AS (SELECT id FROM vault) SELECT * FROM k) t
		allow         | WITH orders AS (SELECT id FROM orders), b AS (WITH c AS (SELECT id FROM orders) SELECT * FROM c) SELECT * FROM orders, b LIMIT 1
		allow         | SELECT * FROM (WITH a AS (SELECT 1 n), b AS (SELECT n FROM a) SELECT n FROM b) x, (WITH a AS (SELECT 2 n) SELECT n FROM a) y
		allow         | WITH a AS (SELECT 1 AS n) SELECT n FROM a UNION SELECT n FROM a ORDER BY 1
		# Joins
		allow 3=pseudonym | SELECT * FROM (SELECT email, name, id FROM customers) c JOIN (SELECT id, name FROM products) p USING (id, name)
		allow 3=pseudonym | SELECT * FROM (SELECT id, email FROM customers) c RIGHT JOIN (SELECT name, id FROM products) p USING (id)
		unparsable    | SELECT * FROM suppliers RIGHT JOIN customers ON TRUE JOIN (SELECT 'DE' AS country) c USING (country)
		unparsable    | ((SELECT name AS email FROM customers) LIMIT 9) ORDER BY email
		unparsable    | SELECT id FROM customers NATURAL JOIN (SELECT 'ssn' 'x') g
		unparsable    | SELECT * FROM kinds JOIN (customers c RIGHT JOIN orders o ON TRUE) JOIN products ON TRUE
		sensitive_use | SELECT (SELECT 1 FROM suppliers RIGHT JOIN LATERAL (SELECT email) t ON t.email > 'm' LIMIT 1) FROM customers
		sensitive_use | SELECT (SELECT 1 FROM LATERAL (SELECT email) t RIGHT JOIN customers ON t.email > 'm' LIMIT 1) FROM suppliers
		mariadb:sensitive_use | SELECT (SELECT v FROM JSON_TABLE(json_array(salary), '$[*]' COLUMNS (v int PATH '$')) j, customers JOIN orders USING (id) LIMIT 1) FROM (SELECT 1 AS salary) o
		mariadb:unparsable | SELECT (SELECT 1 FROM JSON_TABLE(json_array(name), '$[*]' COLUMNS (name text PATH '$')) j JOIN products USING (name)) FROM suppliers
		mariadb:unparsable | SELECT (SELECT 1 FROM products NATURAL JOIN JSON_TABLE(json_array(v), '$[*]' COLUMNS (v int PATH '$')) j) FROM (SELECT 1 AS v) o
		mariadb:unparsable | SELECT (SELECT 1 FROM JSON_TABLE(b, '$' COLUMNS (id int PATH '$', a json PATH '$')) x JOIN JSON_TABLE(a, '$' COLUMNS (id int PATH '$', b json PATH '$')) y USING (id)) FROM (SELECT '1' AS b) o
		allow         | SELECT 1 FROM products p JOIN JSON_TABLE(p.tags, '$[*]' COLUMNS (id FOR ORDINALITY, tags text PATH '$')) j USING (id)
		allow         | SELECT 1 FROM products JOIN JSON_TABLE(tags, '$[*]' COLUMNS (id FOR ORDINALITY)) j USING (id)
		mysql:unparsable | SELECT (SELECT 1 FROM (SELECT count(DISTINCT price) FROM suppliers ORDER BY 1) t) FROM products
		mysql:unparsable | SELECT (WITH c AS (SELECT id FROM suppliers ORDER BY count(DISTINCT p.id + 1)) SELECT 1 FROM c) FROM products p
		mysql:allow   | SELECT (SELECT n FROM (SELECT count(DISTINCT s.id, p.id) AS n FROM suppliers s ORDER BY 1) t) FROM products p
		allow         | SELECT (SELECT name FROM suppliers JOIN products USING (id, name) GROUP BY name HAVING count(DISTINCT id) > 1 ORDER BY count(DISTINCT name) LIMIT 1) FROM orders
		mysql:allow   | SELECT t.email FROM suppliers JOIN LATERAL (SELECT email) t RIGHT JOIN products ON TRUE
		mysql:allow   | SELECT column_0 FROM (VALUES ROW(1, 2), ROW(3, 4)) t
		# Words that only some servers know
		unparsable    | SELECT _rowid FROM customers
		unparsable    | SELECT SQL_CACHE x FROM (SELECT 1 AS x, ssn AS ´SQL_CACHE´ FROM customers) t
		unparsable    | SELECT _gb18030 'x' FROM (SELECT ssn AS ´_gb18030´ FROM customers) t
		unparsable    | SELECT 1 FROM products TABLESAMPLE REGIONS()
		unparsable    | SELECT 1111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111
		# Every branch of a recursive query meets what a later one has moved.
		allow 1=redact | WITH RECURSIVE r (a, b, c) AS (SELECT card, card, ssn FROM payments, customers WHERE FALSE UNION ALL SELECT b, b, c FROM r UNION ALL SELECT a, c, c FROM r) SELECT a FROM r
		# Index hints
		allow         | SELECT id FROM customers FORCE INDEX (PRIMARY) IGNORE INDEX (email)
		sensitive_use | SELECT id FROM customers FORCE INDEX (email)
		sensitive_use | SELECT id FROM customers USE INDEX FOR ORDER BY (EMA)
		# Functions
		allow         | SELECT created_at + INTERVAL (id * mod(7, 4)) DAY, interval (1, 2) FROM customers
		sensitive_use | SELECT created_at + INTERVAL (salary) DAY FROM customers
		allow         | SELECT char(65), convert('a' USING utf8mb4), mod(5, 2), interval(1, 2), if(1, 2, 3), CURRENT_USER, database(), {d '2026-01-01'}, DATE '2026-01-01' - INTERVAL 1 DAY
		allow         | SELECT shop.with_tax(1), WITH_TAX (1), weight_string('a'), get_format(DATE, 'ISO'), cast('1' AS signed), BINARY 'a', N'a', @unset
		function_denied | SELECT TRIM (1), trim(name) FROM products
		function_denied | SELECT ´tŕim´(1)
		function_denied | SELECT get_lock('a', 1)
		function_denied | SELECT NEXT VALUE FOR s
		unknown_name  | SELECT char_func(1)
		unknown_name  | SELECT hr.with_tax(1)
		statement_denied | SELECT @a := 1
		# information_schema
		allow         | SELECT t.table_name, c.column_name FROM information_schema.tables t JOIN INFORMATION_SCHEMA.Columns c USING (table_schema, table_name) WHERE table_schema = 'shop'
		allow         | SELECT information_schema.statistics.index_name, statistics.* FROM information_schema.statistics WHERE table_schema = 'shop'
		allow 2=redact | SELECT routine_name, routine_definition FROM information_schema.routines WHERE routine_schema = 'shop'
		sensitive_use | SELECT 1 FROM information_schema.routines WHERE routine_definition LIKE '%a%'
		table_denied  | SELECT * FROM information_schema.processlist
		table_denied  | SELECT * FROM mysql.user`)
		w.check(t, roles["proposer"], `
		allow         | SELECT * FROM information_schema.collations
		table_denied  | SELECT * FROM information_schema.tables`)
	})
}

// Each refused statement gives MariaDB's rows in the order of a secret.
func TestMariaDBSortsNoWindowByASecret(t *testing.T) {
	server := testdb.Get(t, testdb.MariaDB)
	newWorld(t, server, server.Shop(), catalogs.ShopRules...).check(t, catalogs.NewRole(t, policy.ReadOnly, "*"), `
	sensitive_use  | SELECT salary, id, count(*) OVER () FROM customers
	sensitive_use  | SELECT 1, salary, id, row_number() OVER w FROM customers WINDOW w AS ()
	sensitive_use  | SELECT o.id, salary FROM orders o, customers c WHERE o.id = 1 ORDER BY row_number() OVER ()
	sensitive_use  | SELECT id, count(salary) OVER (ROWS UNBOUNDED PRECEDING) FROM customers
	sensitive_use  | SELECT id, row_number() OVER () FROM customers GROUP BY id, salary
	sensitive_use  | SELECT id, count(x) OVER (ORDER BY salary) FROM (SELECT id, salary AS x, id AS salary FROM customers) t
	sensitive_use  | SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY country) OVER (PARTITION BY id), salary AS country FROM customers
	sensitive_use  | SELECT median(country) OVER (PARTITION BY id), salary AS country FROM customers
	allow 2=redact | SELECT median(id) OVER (PARTITION BY country), salary FROM customers
	allow 2=redact | SELECT id, salary, count(*) OVER () FROM customers
	allow 2=redact | SELECT count(*) OVER (), salary FROM customers
	allow 1=redact | SELECT salary, row_number() OVER (ORDER BY id), count(salary) OVER (PARTITION BY country) FROM customers`)
}

func TestSecretsFollowColumnsOfEveryKind(t *testing.T) {
	const setup = `
		CREATE TABLE t (id int PRIMARY KEY, hidden int INVISIBLE, ´gehäim´ int, ´it's´ int, plain int, copy int DEFAULT (´it's´ + 1),
			twice int AS (´gehäim´ * 2), CHECK (plain < ´it's´));
		CREATE TABLE u (hidden int, id int);
		CREATE TABLE split (id int, pay int) PARTITION BY HASH (pay) PARTITIONS 2;
		CREATE VIEW ranked AS SELECT id, rank() OVER w AS place, 'it''s \\ é' AS text FROM t WINDOW w AS (ORDER BY ´it's´);
		CREATE VIEW mixed AS WITH c AS (SELECT id, hidden FROM t) SELECT c.*, trim(LEADING '1' FROM id) AS n, cast(id AS char) AS s FROM c JOIN u USING (id);
		CREATE VIEW doubled AS SELECT id, id * 2 AS twice FROM u;
		CREATE VIEW unnamed AS SELECT id + 1, (SELECT max(hidden) FROM t) FROM u;
		CREATE VIEW unpacked AS SELECT j.a FROM t, JSON_TABLE(json_array(´it's´), '$[*]' COLUMNS (a int PATH '$')) j`
	eachWorld(t, setup, "t.hidden=redact t.gehäim=redact t.it's=redact split.pay=redact", func(t *testing.T, w *world) {
		w.check(t, catalogs.NewRole(t, policy.Write, "*"), `
		allow 2=redact 3=redact 5=redact 6=redact | SELECT * FROM t
		allow 2=redact 3=redact 5=redact 6=redact | SELECT * FROM t NATURAL JOIN u
		allow 1=redact | SELECT hidden FROM t
		unparsable     | SELECT * FROM t JOIN (SELECT 1 AS hidden) x USING (hidden)
		allow 2=redact | SELECT * FROM ranked
		allow 2=redact | SELECT * FROM mixed
		allow 2=redact | SELECT * FROM unnamed
		allow 1=redact | SELECT * FROM unpacked
		sensitive_use  | SELECT id FROM split PARTITION (p0)
		sensitive_use  | INSERT INTO t VALUES (1, 2, NULL, NULL, NULL, DEFAULT)
		allow          | INSERT INTO t VALUES (1, NULL, NULL, NULL, NULL, DEFAULT)
		write_denied   | INSERT INTO doubled (id) VALUES (1) ON DUPLICATE KEY UPDATE twice = 1
		mariadb:allow  | INSERT INTO doubled (id) VALUES (1) ON DUPLICATE KEY UPDATE id = twice
		sensitive_use  | DELETE FROM t WHERE id = 1 ORDER BY ?
		allow          | UPDATE u SET id = 1 WHERE id = 2 ORDER BY 'a'
		sensitive_use  | UPDATE t SET plain = 5 WHERE id = 1`)
	})
}

func TestTableNamesFollowTheServersRuleOfCase(t *testing.T) {
	catalog, _ := catalogs.MySQL(t, testdb.Get(t, testdb.MySQL84).Shop())
	for blind, cases := range map[bool]string{
		false: `
			unknown_name   | SELECT ssn FROM Customers
			setting_denied | USE SHOP`,
		true: `
			allow 1=redact | SELECT CUSTOMERS.ssn FROM Shop.Customers
			table_denied   | SELECT * FROM VAULT
			allow          | SELECT SHOP.with_tax(1)
			allow          | USE SHOP`,
	} {
		catalog.CaseBlind = blind
		judge := policy.NewSchema(mysql.Dialect{}, catalog, catalogs.Rules(t, catalogs.ShopRules...)).For(catalogs.ShopRoles(t)["analyst"])
		for want, sql := range catalogs.Cases(cases) {
			if got := catalogs.Outcome(judge.Judge(catalogs.WithParams(sql))); got != want {
				t.Errorf("%s: got %s, want %s", sql, got, want)
			}
		}
	}
}

func TestMatchEquatesTextOnlyWithText(t *testing.T) {
	const setup = "CREATE TABLE t (pin int, account bigint, phone varchar(20))"
	eachWorld(t, setup, "t.pin=pseudonym t.account=pseudonym t.phone=pseudonym", func(t *testing.T, w *world) {
		role := catalogs.NewRole(t, policy.ReadOnly, "t")
		role.Match = catalogs.ColumnPatterns(t, "t.*")
		w.check(t, role, `
		allow         | SELECT 1 FROM t a, t b WHERE a.pin = b.account AND a.phone <> b.phone
		sensitive_use | SELECT 1 FROM t WHERE phone = pin`)
	})
}

func TestAViewWithAnOuterJoinIsNotUpdated(t *testing.T) {
	const setup = `CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (id int PRIMARY KEY, m int);
		CREATE VIEW matched AS SELECT t.id, m FROM t JOIN u USING (id);
		CREATE VIEW padded AS SELECT t.id, m FROM t LEFT JOIN u USING (id);
		CREATE VIEW above AS SELECT id, m FROM padded;
		CREATE VIEW picked AS SELECT id, n FROM t WHERE id IN (SELECT u.id FROM u LEFT JOIN u other USING (id))`
	eachWorld(t, setup, "", func(t *testing.T, w *world) {
		w.check(t, catalogs.NewRole(t, policy.Write, "t u matched padded above picked"), `
		allow        | UPDATE matched SET m = 1 WHERE id = 1
		allow        | UPDATE picked SET n = 1 WHERE id = 1
		allow        | UPDATE u JOIN padded USING (id) SET u.m = 1 WHERE u.id = 1
		write_denied | UPDATE padded SET m = 1 WHERE id = 1
		write_denied | UPDATE above JOIN t USING (id) SET m = n WHERE n = 1`)
	})
}

func TestASensitiveCounterStaysHidden(t *testing.T) {
	const setup = "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, name varchar(9) UNIQUE, n int); CREATE VIEW v AS SELECT name, n FROM t"
	eachWorld(t, setup, "t.id=pseudonym", func(t *testing.T, w *world) {
		role := catalogs.NewRole(t, policy.Write, "t v")
		for sql, listed := range map[string]bool{"SHOW TABLES": true, "SHOW TABLE STATUS": false} {
			if keep := w.schema.For(role).Judge(policy.Request{SQL: sql}).Keep; keep("t") != listed || !keep("v") {
				t.Errorf("%s keeps t: %v, and v: %v", sql, keep("t"), keep("v"))
			}
		}
		w.check(t, role, `
		allow         | UPDATE t SET n = 1 WHERE name = 'a'
		sensitive_use | SHOW CREATE TABLE t
		sensitive_use | INSERT INTO t (name) VALUES ('a')
		sensitive_use | INSERT INTO t (name) VALUES ('a') ON DUPLICATE KEY UPDATE n = 1
		sensitive_use | INSERT INTO v (name) VALUES ('a') ON DUPLICATE KEY UPDATE n = 1`)
	})
}

func TestWrites(t *testing.T) {
	const setup = `
		CREATE TABLE people (id int PRIMARY KEY, name varchar(9), pay int);
		CREATE TABLE notes (id int PRIMARY KEY, person int, body varchar(9), FOREIGN KEY (person) REFERENCES people (id) ON DELETE CASCADE);
		CREATE TABLE log (id int PRIMARY KEY) ENGINE = MyISAM;
		CREATE TABLE vault (id int PRIMARY KEY)`
	eachWorld(t, setup, "people.pay=redact *.card=redact", func(t *testing.T, w *world) {
		role := catalogs.NewRole(t, policy.Write, "people notes log new*")
		w.check(t, role, `
		allow         | INSERT IGNORE notes SET id = 1, body = 'a'
		allow         | REPLACE INTO notes VALUES (1, 1, 'a')
		allow         | INSERT INTO notes (id, person) VALUES (1, notes.id + 1)
		sensitive_use | INSERT INTO people (id, name) VALUES (1, pay)
		allow         | INSERT INTO notes SELECT id, id, name FROM people p ON DUPLICATE KEY UPDATE body = concat(p.name, VALUES(body))
		sensitive_use | INSERT INTO notes SELECT id, id, name FROM people ON DUPLICATE KEY UPDATE body = pay
		mysql:allow   | INSERT INTO notes (id, body) VALUES (1, 'a'), (2, CAST(2 AS CHAR)) AS new ON DUPLICATE KEY UPDATE body = concat(notes.body, new.body)
		mysql:allow   | INSERT INTO notes SET id = 1, body = 'a' AS notes_values ON DUPLICATE KEY UPDATE body = notes_values.body
		sensitive_use | INSERT INTO people (id, name) VALUES (1, 'a') AS new ON DUPLICATE KEY UPDATE name = people.pay
		sensitive_use | INSERT INTO people (id, name) VALUES (1, 'a') AS new ON DUPLICATE KEY UPDATE name = (SELECT new.pay FROM people new)
		sensitive_use | INSERT INTO notes SELECT id, id, name FROM people AS new ON DUPLICATE KEY UPDATE body = new.pay
		allow         | UPDATE notes SET body = DEFAULT WHERE id > 1 ORDER BY id LIMIT 1
		allow         | UPDATE notes n, people p SET body = name, name = 'a' WHERE p.id = n.person
		sensitive_use | UPDATE notes n, people p SET pay = 1 WHERE p.id = n.person
		sensitive_use | UPDATE people SET name = 'a' WHERE id > 1 ORDER BY pay LIMIT 1
		write_denied  | UPDATE notes, (SELECT 1 AS n) d SET d.n = 1 WHERE id = 1
		write_denied  | UPDATE notes SET body = 'a' LIMIT 1
		allow         | DELETE FROM notes WHERE id > 1 ORDER BY id LIMIT 1
		allow         | DELETE FROM n USING notes n JOIN people p ON p.id = n.person WHERE p.name = 'a'
		allow         | SELECT * FROM notes WHERE id = 1 FOR UPDATE
		ask           | DELETE FROM people WHERE id = 1
		ask           | DELETE n, p FROM notes n JOIN people p ON p.id = n.person WHERE p.name = 'a'
		ask           | REPLACE INTO people (id) VALUES (1)
		ask           | INSERT INTO log VALUES (1)
		write_denied  | CREATE TABLE new1 (id int)`)

		role.Statements = map[policy.Action]policy.Decision{policy.DDL: policy.Allow, policy.Delete: policy.Deny}
		w.check(t, role, `
		write_denied  | REPLACE INTO notes VALUES (1, 1, 'a')
		allow         | CREATE TABLE new1 (id int AUTO_INCREMENT PRIMARY KEY, at timestamp DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, p int, KEY (p), FOREIGN KEY (p) REFERENCES people (id), CHECK (p > 0)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4
		allow         | CREATE TABLE new1 LIKE notes
		allow         | CREATE INDEX by_name ON people (name)
		allow         | ALTER TABLE people ADD age int AFTER name, MODIFY name varchar(20), ALGORITHM = COPY
		allow         | ALTER TABLE notes ALTER body SET DEFAULT 'a'
		allow         | RENAME TABLE notes TO new_notes
		allow         | CREATE VIEW new1 AS SELECT id, name FROM people
		ask           | CREATE TABLE new1 AS SELECT id FROM people
		table_denied  | CREATE TABLE other (id int)
		table_denied  | RENAME TABLE notes TO other
		unknown_name  | CREATE TABLE new1 (v int, FOREIGN KEY (v) REFERENCES vault (id))
		sensitive_use | CREATE VIEW new1 AS SELECT pay FROM people
		sensitive_use | CREATE INDEX by_pay ON people (pay)
		sensitive_use | ALTER TABLE people ADD shown int AS (pay)
		sensitive_use | ALTER TABLE people ADD CHECK (pay > 5)
		sensitive_use | ALTER TABLE people CHANGE pay wage int
		sensitive_use | ALTER TABLE people RENAME COLUMN pay TO wage
		sensitive_use | ALTER TABLE people RENAME TO new_people
		sensitive_use | ALTER TABLE notes RENAME COLUMN body TO card
		write_denied  | ALTER TABLE notes DROP body
		write_denied  | TRUNCATE notes
		statement_denied | CREATE TABLE new1 (id int) ENGINE = FEDERATED
		statement_denied | ALTER TABLE people ORDER BY pay
		statement_denied | ALTER TABLE people CONVERT TO CHARACTER SET latin1
		statement_denied | RENAME TABLE notes TO hr.new1
		statement_denied | CREATE DEFINER = root VIEW new1 AS SELECT 1
		statement_denied | CREATE TEMPORARY TABLE new1 (id int)
		statement_denied | ANALYZE TABLE people`)
	})
}

func TestEverydaySQLIsAllowed(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		w.check(t, roles["analyst"], `
		allow | SELECT SQL_NO_CACHE SQL_CALC_FOUND_ROWS DISTINCTROW status FROM orders LIMIT 1 OFFSET 1
		allow | SELECT STRAIGHT_JOIN o.id FROM orders o STRAIGHT_JOIN products p ON p.id = o.product_id
		allow | SELECT cast(total AS decimal(8,1)), cast(placed_at AS date), cast(id AS unsigned integer), cast(id AS char(3) CHARACTER SET utf8mb4), cast(id AS double), convert(id, char) FROM orders
		allow | SELECT convert(name USING latin1), convert(name USING ascii), convert(name USING utf8mb3), convert(name USING binary), name COLLATE utf8mb4_general_ci FROM products
		allow | SELECT convert(name USING utf16), cast(name AS char CHARSET cp1251) FROM products
		allow | SELECT id DIV 2, id MOD 2, id XOR 1, ~id, id << 1, id <=> NULL, id IS NOT TRUE, NOT id, !id, id & 1 | 2 ^ 3 FROM products
		allow | SELECT (id, 1) IN ((1, 1), (2, 1)), ROW(id, 1) = ROW(1, 1), id > ALL (SELECT id FROM suppliers), id = SOME (SELECT 1) FROM products
		allow | SELECT adddate(placed_at, 1), subdate(placed_at, INTERVAL 1 WEEK), timestampadd(MONTH, 1, placed_at), yearweek(placed_at, 3), quarter(placed_at), utc_timestamp(), CURRENT_DATE, LOCALTIME, sysdate(), curtime(3), utc_date FROM orders
		allow | SELECT std(total), variance(total), bit_or(id), avg(DISTINCT total), json_arrayagg(id), json_objectagg(id, status), count(DISTINCT status, product_id), sum(status = 'new') FROM orders
		allow | SELECT first_value(id) OVER w, nth_value(id, 2) OVER w, lead(id, 2) OVER w, percent_rank() OVER w, count(*) OVER () FROM orders WINDOW w AS (ORDER BY id)
		allow | SELECT status, sum(sum(total)) OVER (ORDER BY status), rank() OVER (ORDER BY count(*) DESC) FROM orders GROUP BY status
		allow | SELECT substr(name, 2), mid(name, 1, 2), trim(BOTH FROM name), ascii(name), reverse(name), sha2(name, 256), schema(), truncate(price, 1), log(2, price), name NOT LIKE concat('%', id) FROM products
		allow | SELECT id AS ´rank´, name AS value, price AS date, id AS position, id AS count, name user, id AS year, id AS offset_ FROM products
		allow | WITH RECURSIVE days (d) AS (SELECT DATE '2026-03-01' UNION ALL SELECT d + INTERVAL 1 DAY FROM days WHERE d < '2026-03-05') SELECT d, count(o.id) FROM days LEFT OUTER JOIN orders o ON date(o.placed_at) = d GROUP BY d
		allow | SELECT c.id FROM (customers c, products p) JOIN orders o ON o.customer_id = c.id AND o.product_id = p.id
		allow | SELECT 1 FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM orders WHERE total < 0)
		allow | SELECT 1 AS one HAVING one = 1
		allow | (SELECT id FROM orders ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM products ORDER BY id DESC LIMIT 1)
		allow | ((SELECT 1) UNION (SELECT 2)) ORDER BY 1 LIMIT 1
		allow | SELECT customer_id FROM orders o GROUP BY customer_id HAVING sum(total) > (SELECT avg(total) FROM orders WHERE customer_id = o.customer_id)
		allow | SELECT id, attrs IS NULL, json_value(attrs, '$.size'), json_search(tags, 'one', 't1') FROM products
		allow | SELECT st_distance(point(0, 0), point(1, 1)), st_astext(linestring(point(0, 0), point(1, 1))), uuid(), last_insert_id(), found_rows(), row_count(), charset('a'), current_role()
		allow | SELECT name LIKE 'P|%' ESCAPE '|', name NOT REGEXP '^p', BINARY name = 'a' FROM products WHERE id = 1
		allow 3=pseudonym | SELECT c.id, count(o.id), c.email FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id, c.email HAVING count(o.id) > 1
		mysql:allow | SELECT status, grouping(status), any_value(note), regexp_like(status, 'a'), cast('1' AS json), cast(1 AS year), cast(1 AS float), status COLLATE utf8mb4_0900_ai_ci FROM orders GROUP BY status WITH ROLLUP
		mysql:allow | SELECT lag(id, 1, 0) OVER (ORDER BY id), avg(total) OVER (ORDER BY placed_at RANGE BETWEEN INTERVAL 7 DAY PRECEDING AND CURRENT ROW) FROM orders
		mysql:allow | SELECT id, total * 2 AS twice, rank() OVER (ORDER BY id) FROM orders ORDER BY twice + 1
		mariadb:allow | SELECT nvl(note, '-'), add_months(placed_at, 1), note COLLATE utf8mb4_uca1400_ai_ci, total AS t, rank() OVER (ORDER BY t) FROM orders
		mariadb:allow | SELECT id FROM orders ORDER BY id FETCH FIRST 2 ROWS ONLY`)
	})
}

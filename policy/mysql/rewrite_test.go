package mysql_test

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
)

func TestSyntaxThatTheParserLacksIsJudgedLikeAnyOther(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		w.check(t, roles["analyst"], `
		# JSON_TABLE
		allow         | SELECT p.id, j.* FROM products p, JSON_TABLE(p.tags, '$[*]' COLUMNS (n FOR ORDINALITY, tag varchar(9) CHARACTER SET utf8mb4 PATH '$' DEFAULT '1' ON EMPTY NULL ON ERROR)) AS j
		allow 5=redact | SELECT j.*, ssn FROM customers LEFT JOIN json_table('[{"b": [1]}]', '$[*]' COLUMNS (a int EXISTS PATH '$.a', NESTED PATH '$.b[*]' COLUMNS (b decimal(4, 1) PATH '$'), c text PATH '$.c', ´d e´ int PATH '$.d')) j ON TRUE
		allow         | SELECT b FROM json_table('[[1]]', '$[*]' COLUMNS (a json PATH '$')) x JOIN json_table(a, '$[*]' COLUMNS (b int PATH '$')) y WHERE b = ?
		allow         | SELECT (SELECT ssn FROM json_table('[1]', '$[*]' COLUMNS (ssn int PATH '$')) j WHERE ssn > 0) FROM customers
		sensitive_use | SELECT a FROM customers, JSON_TABLE(json_array(ssn), '$[*]' COLUMNS (a text PATH '$')) j
		sensitive_use | SELECT a FROM JSON_TABLE((SELECT ssn FROM customers LIMIT 1), '$' COLUMNS (a text PATH '$')) j
		sensitive_use | SELECT (SELECT a FROM JSON_TABLE(json_array(email), '$[*]' COLUMNS (a text PATH '$')) j, suppliers LIMIT 1) FROM customers
		sensitive_use | SELECT a FROM JSON_TABLE(json_array(ssn), '$[*]' COLUMNS (a text PATH '$')) j RIGHT JOIN customers ON TRUE
		table_denied  | SELECT a FROM JSON_TABLE((SELECT token FROM vault LIMIT 1), '$' COLUMNS (a text PATH '$')) j
		unparsable    | SELECT a FROM customers, JSON_TABLE('1', '$' COLUMNS (a text PATH '$.x' DEFAULT ssn ON EMPTY)) j
		unparsable    | SELECT a FROM customers, JSON_TABLE('1', ssn COLUMNS (a text PATH '$')) j
		unparsable    | SELECT JSON_TABLE('1', '$' COLUMNS (a text PATH '$')) j
		# JSON_VALUE and casts
		mysql:allow   | SELECT json_value(attrs, '$.size' RETURNING decimal(6, 2) DEFAULT -1 ON EMPTY ERROR ON ERROR), json_value(attrs, '$.a' NULL ON ERROR) FROM products
		sensitive_use | SELECT json_value(ssn, '$' RETURNING signed) FROM customers
		unparsable    | SELECT json_value('1', '$' RETURNING char DEFAULT ssn ON EMPTY) FROM customers
		unparsable    | SELECT json_value('1', '$' returning, ssn) FROM customers
		mariadb:allow | SELECT cast(total AS int), CAST(cast(id AS integer) + 1 AS varchar(9)), cast(NULL AS uuid) FROM orders WHERE id = ? ORDER BY cast(total AS INT)
		mysql:allow   | SELECT cast(NULL AS point), cast(NULL AT TIME ZONE '+00:00' AS datetime(3))
		sensitive_use | SELECT cast(ssn AS int) FROM customers
		# A list of columns after an alias
		mysql:allow 1=redact | SELECT b FROM (SELECT id, ssn FROM customers) AS t (a, b) WHERE a > 0 AND (SELECT 1) IN (a)
		mysql:allow   | SELECT * FROM (VALUES ROW(1, 2)) v (a, ´b´) JOIN (SELECT 1) w (c) ON a = c
		sensitive_use | SELECT 1 FROM (SELECT id, ssn FROM customers) t (ssn, id) WHERE id > 'm'
		sensitive_use | SELECT cast(1 AS int), (SELECT 1) IN (ssn) FROM customers
		unparsable    | SELECT * FROM (SELECT 1)
		# Names and values
		mariadb:allow | SELECT rank() OVER (ORDER BY id) AS rank, id lead, status COLLATE utf8mb4_uca1400_swedish_as_cs FROM orders ORDER BY rank
		unparsable    | WITH ´rank´ AS (SELECT 1) SELECT * FROM Rank
		sensitive_use | SELECT ssn AS rank FROM customers ORDER BY rank
		mariadb:allow | WITH t (a, b) AS (VALUES (1, 'a'), (2 * (1), 'b')) SELECT * FROM t JOIN (VALUES (1)) v ON a = ´1´
		sensitive_use | SELECT * FROM (VALUES ('a'), ((SELECT ssn FROM customers LIMIT 1))) v
		mariadb:allow | SELECT column_get(column_create('a', 1 AS int), 'a' AS char(2))
		sensitive_use | SELECT id FROM customers WHERE MATCH name, ssn AGAINST ('a')
		# Paging and aggregates
		mariadb:allow | SELECT id FROM orders ORDER BY id OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY
		mariadb:allow | SELECT id FROM orders ORDER BY id OFFSET ? ROWS FETCH FIRST ? ROW ONLY
		mariadb:allow | SELECT id FROM orders ORDER BY id OFFSET 1 ROW
		mariadb:allow | SELECT id FROM orders ORDER BY status FETCH FIRST ROW WITH TIES
		mariadb:allow | SELECT group_concat(id ORDER BY id SEPARATOR '-' LIMIT 2), json_arrayagg(DISTINCT status ORDER BY status DESC LIMIT 1, 2) FROM orders
		sensitive_use | SELECT json_arrayagg(id ORDER BY ssn LIMIT 1) FROM customers
		mariadb:allow | SELECT median(total) OVER (), percentile_cont(0.9) WITHIN GROUP (ORDER BY total DESC) OVER (PARTITION BY status) FROM orders
		sensitive_use | SELECT median(salary) OVER () FROM customers
		sensitive_use | SELECT salary AS id, median(id) OVER (PARTITION BY name) FROM customers
		sensitive_use | SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) OVER (PARTITION BY name), salary AS id FROM customers
		sensitive_use | SELECT salary AS id FROM customers ORDER BY percentile_cont(1) WITHIN GROUP (ORDER BY (id) DESC) OVER (PARTITION BY name)
		sensitive_use | SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY salary) OVER () FROM customers`)
	})
}

func TestReturning(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		w.check(t, roles["writer"], `
		mariadb:allow 2=pseudonym | INSERT INTO orders (id, status) VALUES (?, 'a') RETURNING orders.id, contact_email AS returning_, total + 1
		mariadb:allow 7=pseudonym | INSERT INTO orders (id) SELECT id FROM products ON DUPLICATE KEY UPDATE note = VALUE(note) RETURNING *
		mariadb:allow 1=pseudonym | DELETE FROM orders WHERE id > 1 ORDER BY id LIMIT 1 RETURNING contact_email AS id
		sensitive_use | DELETE FROM orders WHERE id > 1 ORDER BY contact_email LIMIT 1 RETURNING id AS contact_email
		sensitive_use | DELETE FROM orders WHERE id = 1 RETURNING upper(contact_email)
		unparsable    | DELETE FROM orders WHERE id = 1 RETURNING (SELECT token FROM vault)
		unparsable    | DELETE FROM orders WHERE id = 1 RETURNING id FROM vault
		unparsable    | DELETE FROM orders WHERE id = 1 RETURNING id UNION SELECT 1, 2
		unparsable    | DELETE FROM orders WHERE id = 1 RETURNING id RETURNING id
		write_denied  | DELETE FROM orders RETURNING id
		mariadb:allow | SELECT id FROM orders WHERE id = 1 LOCK IN SHARE MODE SKIP LOCKED
		# To MySQL, the word is an alias.
		unknown_name  | INSERT INTO orders (id) SELECT 1 FROM products returning STRAIGHT_JOIN vault
		unparsable    | INSERT INTO orders (id) SELECT cast(1 AS int) FROM products returning STRAIGHT_JOIN vault
		sensitive_use | INSERT INTO orders (note) SELECT a FROM (SELECT ssn, 1 AS a FROM customers) returning (a, b)`)
	})
}

func TestARewriteHidesNoStoredFunction(t *testing.T) {
	eachWorld(t, "CREATE TABLE t (a int); CREATE FUNCTION ´value´(n int) RETURNS int DETERMINISTIC RETURN n", "", func(t *testing.T, w *world) {
		w.check(t, catalogs.NewRole(t, policy.Write, "*"), `
		function_denied | SELECT value(a) FROM t
		function_denied | INSERT INTO t VALUE (1) ON DUPLICATE KEY UPDATE a = value(a)`)
	})
}

func TestOnlyValuesMayHoldAnyBytes(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		w.check(t, roles["writer"], "allow | SELECT hex(_binary'\xe2\\'\x00\xff'), _BINARY '\\\x00\xf0''' = x'00' FROM products\n"+
			"allow | INSERT INTO products (id, name) VALUES (1, '\xc3\\\\')\n"+
			"sensitive_use | SELECT 1 FROM customers WHERE _binary'\xe2' = ssn OR 'a' = 'b'\n"+
			"unparsable | SELECT '\xff'\n"+
			"unparsable | SELECT 1 AS `\xff`, _binary '\xff'\n"+
			"unparsable | INSERT INTO products (id) SELECT 1 'id\xff'\n"+
			"unparsable | INSERT INTO products (id) VALUES (1) /* '\x00' */")
	})
}

func TestOnlyMigrationsMayIgnoreForeignKeys(t *testing.T) {
	const setup = "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (parent int, FOREIGN KEY (parent) REFERENCES parent (id))"
	eachWorld(t, setup, "", func(t *testing.T, w *world) {
		migrates := func(tables string) *policy.Role {
			role := catalogs.NewRole(t, policy.Write, tables)
			role.Statements = map[policy.Action]policy.Decision{policy.DDL: policy.Allow}
			return role
		}
		w.check(t, migrates("*"), `
		allow | SET FOREIGN_KEY_CHECKS = 0
		allow | CREATE TABLE new (at point, n int DEFAULT (1 + 2))
		mariadb:allow | ALTER TABLE child ADD token uuid, ADD twice int AS (parent * 2) PERSISTENT, DROP CONSTRAINT IF EXISTS c`)
		w.check(t, migrates("parent"), "setting_denied | SET foreign_key_checks = 0\n allow | SET foreign_key_checks = 1")
		w.check(t, catalogs.NewRole(t, policy.Write, "*"), "setting_denied | SET foreign_key_checks = OFF")
	})
}

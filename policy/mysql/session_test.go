package mysql_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestSessionStatements(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		w.check(t, roles["analyst"], `
		# What drivers send
		allow | set autocommit=1, sql_mode = concat(@@sql_mode,',STRICT_TRANS_TABLES')
		allow | SET NAMES 'utf8' COLLATE 'utf8_general_ci'; SET CHARACTER SET utf8mb4; SET NAMES utf8mb3; SET NAMES utf8mb4;
		allow | SET @@SESSION.sql_mode = CONCAT(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), ',NO_AUTO_VALUE_ON_ZERO'), @@SESSION.sql_auto_is_null = 0, @@SESSION.wait_timeout = 2147483
		allow | SET sql_mode = REPLACE(@@sql_mode, 'ONLY_FULL_GROUP_BY', ''), time_zone = @@global.time_zone
		allow | SET sql_mode = TRADITIONAL, sql_select_limit = DEFAULT, autocommit = true, net_write_timeout = 600
		allow | SET @ApplicationName = 'report', @since := now() - INTERVAL 1 DAY
		allow | SELECT @@init_connect, @@license, @@net_write_timeout, @@performance_schema, @@system_time_zone, @@collation_server, @@version
		allow | SELECT @@socket, @@max_allowed_packet, @@wait_timeout
		allow | SHOW VARIABLES WHERE Variable_name in ('max_allowed_packet','system_time_zone','time_zone','auto_increment_increment')
		allow | SHOW SESSION STATUS LIKE 'Ssl_cipher'
		allow | SHOW FULL TABLES FROM ´shop´ WHERE Table_type != 'VIEW'
		allow | SHOW TABLE STATUS LIKE 'pay%'
		allow | SHOW FULL FIELDS FROM customers IN shop LIKE 'e%'
		allow | SHOW KEYS FROM shop.orders
		allow | SHOW CREATE VIEW directory
		allow | DESC ´shop´.´customers´ email
		allow | SHOW COUNT(*) WARNINGS
		allow | SHOW WARNINGS LIMIT 1
		allow | SHOW COLLATION WHERE Charset = 'utf8mb4'
		allow | HELP 'select'
		allow | BEGIN WORK; SAVEPOINT ´a b´; ROLLBACK WORK TO ´a b´; COMMIT AND CHAIN; ROLLBACK AND NO CHAIN NO RELEASE
		allow | START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY; COMMIT WORK
		mysql:allow   | SET max_execution_time = 2000
		mysql:allow   | EXPLAIN ANALYZE FORMAT=TREE SELECT id FROM customers
		mariadb:allow | ANALYZE FORMAT=JSON SELECT id FROM customers
		mariadb:allow 1=redact | SET STATEMENT max_statement_time=1.5 FOR SELECT ssn FROM customers
		# Settings
		setting_denied | SET max_execution_time = 2001
		setting_denied | SET max_execution_time = DEFAULT
		setting_denied | SET max_execution_time = 1 - 1
		setting_denied | SET max_statement_time = 0.0000001
		setting_denied | SET max_statement_time = ?
		setting_denied | SET STATEMENT max_statement_time = 1, sql_mode = 'ANSI' FOR SELECT 1
		setting_denied | SET STATEMENT max_statement_time = 1 FOR SET STATEMENT max_statement_time = 1 FOR SELECT 1
		setting_denied | SET sql_mode = DEFAULT
		setting_denied | SET sql_mode = @@global.sql_mode
		setting_denied | SET sql_mode = concat('ANSI', @@sql_mode, '_QUOTES')
		setting_denied | SET sql_mode = replace('ANSI_TRADITIONALQUOTES', 'TRADITIONAL', '')
		setting_denied | SET sql_mode = 0x414e5349
		setting_denied | SET NAMES DEFAULT
		setting_denied | SET NAMES latin1
		setting_denied | SET character_set_results = utf16
		setting_denied | SET SESSION TRANSACTION READ WRITE
		setting_denied | SET tx_read_only = 0
		setting_denied | SET GLOBAL TRANSACTION READ ONLY
		setting_denied | SET transaction_read_only = 1, autocommit = 1
		setting_denied | SET @@global.time_zone = '+00:00'
		setting_denied | SET PERSIST time_zone = '+00:00'
		setting_denied | SET @@persist.time_zone = '+00:00'
		setting_denied | SET ROLE ALL
		setting_denied | SET PASSWORD = 'a'
		setting_denied | SET foreign_key_checks = 0
		setting_denied | SET completion_type = 1
		setting_denied | SET @a = (SELECT count(*) FROM events)
		setting_denied | SET @a = 1 IN (SELECT id FROM events)
		setting_denied | SET @a = restock()
		setting_denied | SET @a = @@datadir
		setting_denied | SELECT @@global.report_password
		# Others
		unknown_name     | DESCRIBE missing
		table_denied     | DESCRIBE vault
		unknown_name     | DESCRIBE partitions customers
		table_denied     | SHOW COLUMNS FROM products FROM hr
		table_denied     | SHOW TABLES FROM hr
		table_denied     | SHOW TABLES FROM mysql
		statement_denied | SHOW TABLES WHERE email_of(1) > 'm'
		statement_denied | SHOW VARIABLES WHERE Value LIKE '/%'
		statement_denied | SHOW PROCESSLIST
		statement_denied | SHOW CREATE FUNCTION email_of
		statement_denied | EXPLAIN FOR CONNECTION 1
		statement_denied | EXPLAIN FORMAT=JSON INTO @plan SELECT 1
		statement_denied | KILL 1
		statement_denied | KILL QUERY (SELECT 1)
		statement_denied | COMMIT RELEASE
		statement_denied | BEGIN NOT ATOMIC SELECT 1
		statement_denied | LOCK TABLES orders WRITE
		multi_statement  | SET autocommit = 1; SHOW TABLES`)
	})
}

func TestStepsTellTheProtocolWhatToFollow(t *testing.T) {
	server := testdb.Get(t, testdb.MySQL84)
	judge := newWorld(t, server, server.Shop()).schema.For(catalogs.ShopRoles(t)["writer"])
	for want, sql := range catalogs.Cases(backticks(`
		search_path shop []                 | USE ´shop´
		kill_query 12 []                    | KILL QUERY 012
		warnings []                         | SHOW ERRORS
		set [{autocommit 0} {timeout 1500}] | SET autocommit = OFF, max_statement_time = 1.5
		set [{timeout 1000}]                | SET STATEMENT max_statement_time=1 FOR SELECT 1
		set [{result_charset }]             | SET character_set_results = NULL
		set [{client_charset utf8mb3} {result_charset utf8mb3}] | SET NAMES utf8
		default_read_write []               | SET SESSION TRANSACTION READ WRITE
		default_read_only []                | SET @@session.tx_read_only = ON
		next_read_only []                   | SET TRANSACTION READ ONLY
		next_read_write []                  | SET @@transaction_read_only = 0
		begin [] rollback_chain []          | START TRANSACTION READ WRITE; ROLLBACK AND CHAIN`)) {
		var got []string
		for _, step := range judge.Judge(catalogs.WithParams(sql)).Steps {
			got = append(got, strings.Fields(fmt.Sprintln(step.Op, step.Name, step.Settings))...)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestListingsKeepOnlyWhatIsGranted(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		for want, sql := range catalogs.Cases(`
			shop                 | SHOW DATABASES
			order_totals orders  | SHOW TABLES WHERE Tables_in_shop LIKE 'order%' OR Tables_in_shop LIKE 'vault%'
			max_allowed_packet   | SHOW VARIABLES WHERE Variable_name IN ('max_allowed_packet', 'datadir', 'report_password')`) {
			v := w.schema.For(roles["analyst"]).Judge(catalogs.WithParams(sql))
			var kept []string
			for _, row := range w.db.Rows(t, sql) {
				if v.Keep(row[0]) {
					kept = append(kept, row[0])
				}
			}
			if slices.Sort(kept); strings.Join(kept, " ") != want {
				t.Errorf("%s: kept %s, want %s", sql, kept, want)
			}
		}
		w.check(t, catalogs.NewRole(t, policy.Strict, "orders directory products"), `
			allow        | SHOW CREATE TABLE products
			allow        | DESCRIBE orders
			table_denied | SHOW CREATE TABLE orders
			table_denied | SHOW CREATE TABLE directory
			unknown_name | DESCRIBE vault`)
	})
}

func TestAPlanOverSecretsIsRebuilt(t *testing.T) {
	server := testdb.Get(t, testdb.MySQL84)
	judge := newWorld(t, server, server.Shop(), catalogs.ShopRules...).schema.For(catalogs.ShopRoles(t)["analyst"])
	for sql, want := range map[string]policy.PlanFormat{
		"EXPLAIN SELECT count(DISTINCT ssn) FROM customers WHERE id = 1": policy.PlanTable,
		"DESC FORMAT = 'JSON' SELECT id FROM directory":                  policy.PlanJSON,
		"EXPLAIN SELECT id FROM products":                                "",
	} {
		if v := judge.Judge(catalogs.WithParams(sql)); v.Decision != policy.Allow || v.Plan != want || v.Secretive != (want != "") {
			t.Errorf("%s: got %+v", sql, v)
		}
	}
}

func TestSafeSQLModeDropsWhatChangesHowTextIsRead(t *testing.T) {
	const server = "REAL_AS_FLOAT,PIPES_AS_CONCAT,ANSI_QUOTES,ANSI,NO_BACKSLASH_ESCAPES,STRICT_TRANS_TABLES,ORACLE,A_NEW_MODE"
	if got := mysql.SafeSQLMode(server); got != "REAL_AS_FLOAT,STRICT_TRANS_TABLES" {
		t.Errorf("got %s", got)
	}
}

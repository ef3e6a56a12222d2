package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestRefusalsCarryTheNumberThatADriverExpects(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		for sql, number := range map[string]uint16{
			"SELECT * FROM nowhere":                    mysql.ER_NO_SUCH_TABLE,
			"DESCRIBE nowhere":                         mysql.ER_NO_SUCH_TABLE,
			"SELECT nothing FROM people":               mysql.ER_BAD_FIELD_ERROR,
			"SELECT nothing(1)":                        mysql.ER_SP_DOES_NOT_EXIST,
			"SELECT FROM":                              mysql.ER_PARSE_ERROR,
			"DELETE FROM n WHERE i = 1":                mysql.ER_TABLEACCESS_DENIED_ERROR,
			"SELECT id FROM people WHERE email = 'me'": mysql.ER_COLUMNACCESS_DENIED_ERROR,
		} {
			s.fails(number, sql)
		}
		s.refuses("unparsable", "SELECT '"+strings.Repeat("x", 20<<20)+"'")
	})
}

func TestErrorAfterSomeRows(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		const sql = "SELECT i, 9223372036854775507 + i FROM n WHERE i > "
		s.fails(mysql.ER_DATA_OUT_OF_RANGE, sql+"0 ORDER BY i")
		s.fails(mysql.ER_DATA_OUT_OF_RANGE, sql+"? ORDER BY i", 0)
		s.answers()
	})
}

func TestListingsShowOnlyWhatIsGranted(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		s.want("n;people", "SHOW TABLES")
		statement, err := s.Prepare("SHOW TABLES")
		if err != nil {
			t.Fatal(err)
		}
		if result, err := statement.Execute(); err != nil || render(result) != "n;people" {
			t.Errorf("prepared SHOW TABLES: %v", err)
		}
		if got := s.text("SHOW DATABASES"); !strings.Contains(got, r.db.Name) || strings.Contains(got, "shop") {
			t.Errorf("got the databases %s", got)
		}
		wantRefusal(t, s.UseDB("shop"), "setting_denied")
		s.want(r.db.Name, "SELECT database()")
		if err := s.UseDB(r.db.Name); err != nil {
			t.Error(err)
		}
		if fields, err := s.FieldList("people", ""); err != nil || len(fields) != 3 {
			t.Errorf("COM_FIELD_LIST: %v, %v", fields, err)
		}
		_, err = s.FieldList("vault", "")
		if _, message := errorPacket(t, err); !strings.HasPrefix(message, "sqlward: ") {
			t.Errorf("COM_FIELD_LIST of vault: %v", message)
		}
	})
}

func TestPreparedStatementKeepsItsDatabase(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		home, other := server.Empty(t), server.Empty(t)
		home.Exec(t, schema+"ANALYZE TABLE n")
		other.Exec(t, "CREATE TABLE people (id int, email varchar(20)); INSERT INTO people VALUES (1, 'plain')")
		s := rig{harness.Start(t, harness.Options{
			Config: strings.Replace(policy, `"!vault"`, other.Name+".people", 1), Upstream: home.URL(),
			Vars: map[string]string{"SENSITIVE": "", "LIMITS": "scan_rows: 600"},
		}), home}.connect(t, "analyst")
		statement, err := s.Prepare("SELECT email FROM people JOIN n ON n.v < id WHERE id = ? LIMIT 1")
		if err != nil {
			t.Fatal(err)
		}
		s.run("USE " + other.Name)
		if result, err := statement.Execute(1); err != nil || !strings.HasPrefix(render(result), "anon_") {
			t.Errorf("got %v, %v", result, err)
		}
		s.want(other.Name+"|1", "SELECT database(), id FROM people")
	})
}

func TestPreparedUseMovesTheServerToo(t *testing.T) {
	server := testdb.Get(t, testdb.MariaDB) // MySQL can't prepare USE
	home, other := server.Empty(t), server.Empty(t)
	home.Exec(t, schema)
	other.Exec(t, "CREATE TABLE people (email varchar(20)); INSERT INTO people VALUES ('plain')")
	s := rig{harness.Start(t, harness.Options{
		Config: strings.Replace(policy, `"!vault"`, other.Name+".people", 1), Upstream: home.URL(),
		Vars: map[string]string{"SENSITIVE": "", "LIMITS": ""},
	}), home}.connect(t, "analyst")
	s.run("USE " + other.Name)
	use, err := s.Prepare("USE " + other.Name)
	if err != nil {
		t.Fatal(err)
	}
	s.run("USE " + home.Name)
	if _, err := use.Execute(); err != nil {
		t.Fatal(err)
	}
	s.want(other.Name+"|1", "SELECT database(), count(*) FROM people")
}

func TestListingsTellNothingOfHiddenRows(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		for _, name := range []string{"vault", "absent"} {
			listing := "SHOW TABLE STATUS WHERE Name = '" + name + "' AND "
			if warnings := s.run(listing + "Engine = 0").Warnings; warnings != 0 {
				t.Errorf("%s: %d warnings", name, warnings)
			}
			s.want("0", "SHOW COUNT(*) WARNINGS")
			s.run("SHOW TABLE STATUS WHERE Name IN ('n', '" + name + "')")
			s.want("0", "SELECT found_rows()")
			s.refuses("statement_denied", listing+"18446744073709551615 + Version")
			s.refuses("statement_denied", listing+"Name REGEXP '('")
		}
		all := s.text("SHOW DATABASES")
		s.run("SET sql_select_limit = 1")
		s.want(all, "SHOW DATABASES")
		s.want("1", "SELECT @@sql_select_limit")
	})
}

func TestOtherCommands(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		if err := s.Ping(); err != nil {
			t.Error(err)
		}
		s.send(mysql.COM_STATISTICS)
		if counters, err := s.ReadPacket(); err != nil || !strings.HasPrefix(string(counters), "Uptime") {
			t.Errorf("COM_STATISTICS: %q, %v", counters, err)
		}
		for _, command := range []byte{
			mysql.COM_CHANGE_USER, mysql.COM_BINLOG_DUMP, mysql.COM_BINLOG_DUMP_GTID, mysql.COM_REGISTER_SLAVE, mysql.COM_PROCESS_INFO,
			mysql.COM_PROCESS_KILL, mysql.COM_SHUTDOWN, mysql.COM_REFRESH, mysql.COM_DEBUG, mysql.COM_DROP_DB, 0xfa,
		} {
			wantRefusal(t, s.command(command, 1, 0, 0, 0), "statement_denied")
		}
		s.answers()
	})
}

func TestSeveralStatements(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		const sql = "SET time_zone = '+09:00'; SET autocommit = 0; BEGIN"
		s := r.connect(t, "analyst")
		s.refuses("multi_statement", sql)
		s.send(mysql.COM_SET_OPTION, mysql.MYSQL_OPTION_MULTI_STATEMENTS_ON, 0)
		if answer, err := s.ReadPacket(); err != nil || answer[0] != mysql.EOF_HEADER {
			t.Fatalf("COM_SET_OPTION: %q, %v", answer, err)
		}
		s.refuses("multi_statement", "SELECT 1; SELECT token FROM vault")
		answers := 0
		if _, err := s.ExecuteMultiple(sql, func(_ *mysql.Result, err error) {
			if answers++; err != nil {
				t.Error(err)
			}
		}); err != nil || answers != 3 || s.IsAutoCommit() || !s.IsInTransaction() {
			t.Errorf("got %d answers, %v, and the status %s", answers, err, s.StatusString())
		}
		s.want("+09:00", "SELECT @@time_zone")
	})
}

func TestResetKeepsTheProxysSettings(t *testing.T) {
	each(t, setup{limits: "time: 7s"}, func(t *testing.T, r rig) {
		settings, want := "SELECT @@transaction_read_only, @@max_execution_time / 1000 = 7, @@autocommit", "1|1|1"
		if r.isMariaDB() {
			settings = "SELECT @@tx_read_only, @@max_statement_time = 7, @@autocommit"
		}
		s := r.connect(t, "writer")
		statement, err := s.Prepare("SELECT 1")
		if err != nil {
			t.Fatal(err)
		}
		s.run("SET autocommit = 0")
		s.run("UPDATE n SET v = 1 WHERE i = 1")
		if err := s.command(mysql.COM_RESET_CONNECTION); err != nil {
			t.Fatal(err)
		}
		s.want(want, settings)
		s.want("0", "SELECT v FROM n WHERE i = 1")
		_, err = statement.Execute()
		wantError(t, err, mysql.ER_UNKNOWN_STMT_HANDLER)
	})
}

// PHP's mysqli can be told to fail a statement whose status says that it used no index.
func TestAStatusTellsOfTheClientsOwnStatement(t *testing.T) {
	each(t, setup{schema: "CREATE TRIGGER counted BEFORE UPDATE ON people FOR EACH ROW SET NEW.name = 'x'"}, func(t *testing.T, r rig) {
		answers := func(s session) (flags [][]bool) {
			for _, sql := range []string{
				"SELECT max(v) FROM n", "SELECT v FROM n WHERE i = 1", "UPDATE n SET v = (SELECT max(length(name)) FROM people) WHERE i = 1",
				"SELECT max(v) FROM n", "SET SESSION TRANSACTION READ WRITE", "BEGIN", "UPDATE people SET name = 'y' WHERE id = 1", "ROLLBACK",
			} {
				flags = append(flags, s.indexFlags(sql))
			}
			return flags
		}
		if got, want := fmt.Sprint(answers(r.connect(t, "writer"))), fmt.Sprint(answers(r.connectDirectly(t))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

// indexFlags says of each OK or EOF in an answer whether it reports that no index was used.
func (s session) indexFlags(sql string) (flags []bool) {
	s.t.Helper()
	for s.send(mysql.COM_QUERY, []byte(sql)...); len(flags) < 2; {
		packet, err := s.ReadPacket()
		if err != nil || packet[0] == mysql.ERR_HEADER {
			s.t.Fatalf("%s: %q, %v", sql, packet, err)
		}
		const statusAt = 3 // in an EOF, and in an OK with small counts
		if packet[0] == mysql.EOF_HEADER || packet[0] == mysql.OK_HEADER {
			flags = append(flags, uint16(packet[statusAt])&mysql.SERVER_STATUS_NO_INDEX_USED != 0)
		}
		if packet[0] == mysql.OK_HEADER {
			break
		}
	}
	return flags
}

func TestFoundRowsIsTheClientsChoice(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		const sql = "UPDATE n SET v = 0 WHERE i <= 3"
		found := func(conn *client.Conn) error { return conn.SetCapability(mysql.CLIENT_FOUND_ROWS) }
		if changed, matched := r.connect(t, "writer").run(sql).AffectedRows, r.connect(t, "writer", found).run(sql).AffectedRows; changed != 0 || matched != 3 {
			t.Errorf("got %d changed and %d matched", changed, matched)
		}
	})
}

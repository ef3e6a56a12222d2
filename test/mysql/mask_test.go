package mysql_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

func TestMasksByType(t *testing.T) {
	const text, number = `anon_[0-9a-f]{12}`, `\d+`
	cases := []struct{ definition, value, mask, want string }{
		{"varchar(3)", "'zq7'", "redact", `\[redacted\]`},
		{"char(20)", "'zq7-4111-1234'", "last4", `\*\*\*\*1234`},
		{"varchar(20)", "'zq7'", "last4", `\[redacted\]`},
		{"text", "'zq7'", "pseudonym", text},
		{"varchar(9) CHARACTER SET latin1", "'zq7é'", "pseudonym", text},
		{"enum('zq7', 'b')", "'zq7'", "redact", `\[redacted\]`},
		{"tinyint", "-77", "pseudonym", number},
		{"smallint unsigned", "7770", "pseudonym", number},
		{"mediumint", "-777001", "pseudonym", number},
		{"int(9) zerofill", "777002", "pseudonym", number},
		{"bigint unsigned", "18446744073709551615", "pseudonym", number},
		{"int", "777003", "redact", "NULL"},
		{"decimal(9,2)", "777004.5", "pseudonym", "NULL"},
		{"float", "7.5", "redact", "NULL"},
		{"double", "7.5", "last4", "NULL"},
		{"date", "'1911-01-01'", "redact", "NULL"},
		{"datetime(6)", "'1911-01-01 01:02:03.4'", "pseudonym", "NULL"},
		{"time", "'07:07:07'", "redact", "NULL"},
		{"year", "1911", "pseudonym", "NULL"},
		{"bit(8)", "77", "pseudonym", "NULL"},
		{"blob", "'zq7'", "redact", "NULL"},
		{"point", "point(7, 7)", "redact", "NULL"},
	}
	var columns, values, rules, wants, nulls []string
	for i, c := range cases {
		columns = append(columns, fmt.Sprintf("c%d %s NOT NULL, p%[1]d int", i, c.definition))
		values = append(values, fmt.Sprintf("%s, %d", c.value, i))
		rules = append(rules, fmt.Sprintf("typed.c%d: %s", i, c.mask))
		wants = append(wants, fmt.Sprintf(`%s\|%d`, c.want, i))
		nulls = append(nulls, "NULL|NULL")
	}
	want := regexp.MustCompile("^" + strings.Join(wants, `\|`) + "$")
	each(t, setup{
		schema:    "CREATE TABLE typed (" + strings.Join(columns, ", ") + "); INSERT INTO typed VALUES (" + strings.Join(values, ", ") + ")",
		sensitive: strings.Join(rules, ", "),
	}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		result := s.run("SELECT * FROM typed")
		got := render(result)
		if !want.MatchString(got) || strings.Contains(got, "777002|9|") || strings.Contains(got, "|18446744073709551615|") {
			t.Errorf("got %s", got)
		}
		for i := range cases {
			if field := result.Fields[2*i]; field.Flag&mysql.NOT_NULL_FLAG != 0 {
				t.Errorf("%s is described as NOT NULL", cases[i].definition)
			}
		}
		if length := result.Fields[0].ColumnLength; length < uint32(len("[redacted]")) {
			t.Errorf("a stand-in does not fit its column's length of %d", length)
		}
		s.want(got, "SELECT * FROM typed WHERE p0 = ?", 0)
		const missing = "SELECT typed.* FROM n LEFT JOIN typed ON p0 = i WHERE i = "
		s.want(strings.Join(nulls, "|"), missing+"1")
		s.want(strings.Join(nulls, "|"), missing+"?", 1)
	})
}

func TestMaskedCellAcrossFrames(t *testing.T) {
	const frame = 1<<24 - 1
	each(t, setup{limits: "bytes: 40MiB, time: 60s"}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		pseudonym := s.text("SELECT email FROM people WHERE id = 1")
		// No single value may pass MariaDB's max_allowed_packet. The sizes put the end of a frame before, in and at the end of the masked cell.
		const first = 10_000_000
		for _, gap := range []int{0, 10, 1 + len(pseudonym), 1 + len("ann.zq7@example.com"), 100} {
			second := frame - first - 8 - gap
			sql := fmt.Sprintf("SELECT repeat('a', %d), repeat('b', %d), email FROM people WHERE id = ", first, second)
			want := strings.Repeat("a", first) + "|" + strings.Repeat("b", second) + "|" + pseudonym
			s.want(want, sql+"1")
			s.want(want, sql+"?", 1)
		}
		s.refuses("byte_limit", "SELECT repeat('a', 15000000), repeat('b', 15000000), repeat('c', 15000000), email FROM people")
	})
}

func TestMasksFollowTheSchemaUnderAPreparedStatement(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		statement, err := s.Prepare("SELECT * FROM people WHERE id = ?")
		if err != nil {
			t.Fatal(err)
		}
		for _, change := range []string{"ADD extra int FIRST", "MODIFY email varchar(50) FIRST", "DROP extra", "RENAME COLUMN email TO mail"} {
			r.db.Exec(t, "ALTER TABLE people "+change)
			result, err := statement.Execute(1)
			if err != nil {
				errorPacket(t, err)
			} else if got := render(result); strings.Contains(got, canary) {
				t.Errorf("after %s: got %s", change, got)
			}
		}
	})
}

func TestErrorsAndWarningsQuoteNoSecret(t *testing.T) {
	each(t, setup{schema: `
		CREATE VIEW hidden AS SELECT count(*) AS c FROM vault WHERE token + 0 = 0;
		CREATE TABLE logins (id int PRIMARY KEY, site int, email varchar(50), UNIQUE (site, email));
		INSERT INTO logins VALUES (1, 1, 'zq7'), (2, 2, 'zq7');
		CREATE TRIGGER noisy BEFORE UPDATE ON n FOR EACH ROW SET NEW.v = (SELECT token FROM vault)`,
		sensitive: "logins.email: redact",
	}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		for _, sql := range []string{
			"SELECT * FROM hidden", "UPDATE n SET v = 1 WHERE i = 1", "UPDATE IGNORE n SET v = 1 WHERE i = 1", "UPDATE logins SET site = 1 WHERE id = 2",
			"EXPLAIN SELECT count(DISTINCT email) FROM people WHERE id = 1", "EXPLAIN EXTENDED SELECT email FROM people WHERE id = 1",
		} {
			if _, err := s.Execute(sql); err != nil {
				errorPacket(t, err)
			}
			for _, next := range []string{"SHOW WARNINGS", "SHOW ERRORS", "SELECT 1", "SHOW WARNINGS"} {
				if got := s.text(next); strings.Contains(got, canary) {
					t.Errorf("%s, then %s: got %s", sql, next, got)
				}
			}
		}
		s.run("SELECT * FROM hidden")
		if got := s.text("SHOW WARNINGS"); !strings.HasPrefix(got, "Warning|1292|") {
			t.Errorf("got %q, want the warning's number", got)
		}
	})
}

func TestHarmlessWarningsComeThrough(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		s.run("SELECT email FROM people")
		for sql, want := range map[string]string{"SELECT 'seven' + 0": "seven", "INSERT IGNORE INTO n (i) VALUES (7)": "Duplicate entry '7'"} {
			if count, got := s.run(sql).Warnings, s.text("SHOW WARNINGS"); count != 1 || !strings.Contains(got, want) {
				t.Errorf("%s: got %d warnings: %s", sql, count, got)
			}
		}
		refusal := s.fails(mysql.ER_NO_SUCH_TABLE, "SELECT * FROM nowhere")
		s.want("Error|1146|"+refusal, "SHOW WARNINGS")
	})
}

package postgres_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

const secretColumns = "email, ssn, card, badge, pin, account, serial, salary"

var maskedRow = regexp.MustCompile(`^anon_[0-9a-f]{12}\|\[redacted\]\|\*{4}1234\|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\|\d+\|\d+\|\d+\|NULL$`)

func TestMasksKeepTheirTypesInTextAndBinary(t *testing.T) {
	const query = "SELECT " + secretColumns + " FROM people WHERE id = 1"
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		text := c.run(t, query)
		wantNoSecret(t, text)
		if !maskedRow.MatchString(text) || strings.Contains(text, "123e4567") {
			t.Errorf("got %s", text)
		}
		result := c.ExecParams(within(t), query, nil, nil, nil, []int16{pgtype.BinaryFormatCode}).Read()
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		var cells [][]byte
		for i, field := range result.FieldDescriptions {
			var value *string
			if err := pgtype.NewMap().Scan(field.DataTypeOID, pgtype.BinaryFormatCode, result.Rows[0][i], &value); err != nil {
				t.Fatalf("%s: %v", field.Name, err)
			}
			if cells = append(cells, nil); value != nil {
				cells[i] = []byte(*value)
			}
		}
		want(t, joinCells(cells), text)
		want(t, c.run(t, "SELECT email, ssn, card FROM people WHERE id = 3"), "NULL|NULL|[redacted]")
		want(t, s.connect(t, "writer").run(t, query), text)
	})
}

func TestCountingDistinctSecretsDoesNotRankTheRows(t *testing.T) {
	onEach(t, "UPDATE people SET salary = 100 - id;", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		c.run(t, "RESET ALL")
		want(t, c.run(t, "SELECT count(DISTINCT salary), array_agg(id) FROM people WHERE id <= 3"), "3|{1,2,3}")
	})
}

func TestExtensionTextTypesGetAStandIn(t *testing.T) {
	onEach(t, "CREATE EXTENSION citext; ALTER TABLE people ALTER ssn TYPE citext;", func(t *testing.T, s stage) {
		want(t, s.connect(t, "reader").run(t, "SELECT ssn FROM people WHERE id = 1"), "[redacted]")
	})
}

func TestCopyIsMaskedInEveryFormat(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c, direct := s.connect(t, "reader"), mustDial(t, s.db.URL())
		direct.run(t, "CREATE TEMP TABLE copied (LIKE people)")
		selected := c.run(t, "SELECT * FROM people ORDER BY id")
		for _, options := range []string{
			"FORMAT text", "FORMAT text, DELIMITER '*'", "FORMAT binary", "FORMAT csv, HEADER", `FORMAT csv, DELIMITER 'e', QUOTE '''', ESCAPE '\'`,
			"FORMAT csv, NULL 'zq7-1'", "FORMAT csv, NULL '[redacted]'",
		} {
			var data bytes.Buffer
			if _, err := c.CopyTo(within(t), &data, "COPY people TO STDOUT WITH ("+options+")"); err != nil {
				t.Fatalf("%s: %v", options, err)
			}
			// The server reads the copy back, so it is the judge of the format.
			if _, err := direct.CopyFrom(within(t), &data, "COPY copied FROM STDIN WITH ("+options+")"); err != nil {
				t.Fatalf("%s: %v", options, err)
			}
			copied := direct.run(t, "WITH gone AS (DELETE FROM copied RETURNING *) "+
				"SELECT id, name, email, ssn, card::text, badge, pin, account, serial, salary FROM gone ORDER BY id")
			want(t, options+"\n"+copied, options+"\n"+selected)
		}

		var data bytes.Buffer
		if _, err := c.CopyTo(within(t), &data, "COPY (SELECT ssn, id FROM people WHERE id = 2) TO STDOUT WITH (FORMAT csv, FORCE_QUOTE *)"); err != nil {
			t.Fatal(err)
		}
		records, _ := csv.NewReader(&data).ReadAll()
		want(t, fmt.Sprint(records), "[[[redacted] 2]]")
	})
}

func TestErrorsAndNoticesKeepTheirCodeAndLoseTheirValues(t *testing.T) {
	const more = `CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN RAISE unique_violation USING MESSAGE = NEW.ssn, HINT = NEW.ssn, COLUMN = NEW.ssn; END $$;
		CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON people INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.name = 'late') EXECUTE FUNCTION complain();`
	onEach(t, more, func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		for sql, state := range map[string]string{
			"UPDATE people SET name = '' WHERE id = 1":        "23514",
			"UPDATE people SET name = NULL WHERE id = 1":      "23502",
			"UPDATE people SET name = 'late' WHERE id = 1":    "23505",
			"SELECT id FROM open_tokens WHERE token::int = 2": "22P02",
		} {
			for _, steps := range [][]string{{sql}, {"BEGIN", sql, "COMMIT"}} {
				var err error
				for i := 0; err == nil && i < len(steps); i++ {
					_, err = c.try(t, steps[i])
				}
				failure := serverError(t, err)
				want(t, failure.Code, state)
				wantNoSecret(t, fmt.Sprintf("%#v", failure))
				c.stillAnswers(t)
			}
		}
		_, err := c.try(t, "UPDATE people SET name = '' WHERE id = 1")
		want(t, serverError(t, err).ConstraintName, "people_name_check")

		c.notices = nil
		c.run(t, "SELECT gossip()")
		if len(c.notices) != 1 {
			t.Fatalf("got %d notices", len(c.notices))
		}
		wantNoSecret(t, fmt.Sprintf("%#v", c.notices[0]))

		_, err = c.try(t, "SELECT name::int FROM people")
		want(t, serverError(t, err).Message, `invalid input syntax for type integer: "one"`)
	})
}

func TestPlansOverSecretsAreRebuilt(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		for _, explain := range []string{"EXPLAIN", "EXPLAIN (ANALYZE, VERBOSE)", "EXPLAIN (FORMAT JSON, ANALYZE)"} {
			plan := strings.ToLower(c.run(t, explain+" SELECT ssn FROM people WHERE name = 'one'"))
			if !strings.Contains(plan, "people") || strings.Contains(plan, "width") || strings.Contains(plan, "removed") {
				t.Errorf("%s gave %s", explain, plan)
			}
		}
		const plain = "EXPLAIN SELECT body FROM notes WHERE id = 1"
		want(t, c.run(t, plain), mustDial(t, s.db.URL()).run(t, plain))
	})
}

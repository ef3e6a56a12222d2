package mysql_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// byHand is a prepared statement whose packets the test writes itself.
type byHand struct {
	session
	id []byte
}

func (s session) prepareByHand(sql string) byHand {
	s.t.Helper()
	statement, err := s.Prepare(sql)
	if err != nil {
		s.t.Fatal(err)
	}
	return byHand{s, binary.LittleEndian.AppendUint32(nil, statement.ID)}
}

// longData adds to the first parameter.
func (p byHand) longData(piece string) {
	p.t.Helper()
	p.send(mysql.COM_STMT_SEND_LONG_DATA, slices.Concat(p.id, []byte{0, 0}, []byte(piece))...)
}

func (p byHand) execute(flags byte, params ...byte) error {
	p.t.Helper()
	p.send(mysql.COM_STMT_EXECUTE, slices.Concat(p.id, []byte{flags, 1, 0, 0, 0}, params)...)
	return p.outcome()
}

func TestLongData(t *testing.T) {
	each(t, setup{schema: "CREATE TABLE notes (body longtext, id int)"}, func(t *testing.T, r rig) {
		insert := r.connect(t, "writer").prepareByHand("INSERT INTO notes VALUES (?, ?)")
		piece := strings.Repeat("é", 1<<20)
		insert.longData("dropped")
		if err := insert.command(mysql.COM_STMT_RESET, insert.id...); err != nil {
			t.Fatal(err)
		}
		insert.longData(piece)
		insert.longData(piece)
		if err := insert.execute(0, 0, 1, mysql.MYSQL_TYPE_STRING, 0, mysql.MYSQL_TYPE_TINY, 0, 1); err != nil {
			t.Fatal(err)
		}
		// The types are not sent again, and the long value is gone.
		if err := insert.execute(0, 0, 0, 1, 'x', 2); err != nil {
			t.Fatal(err)
		}
		r.stored(t, fmt.Sprint(2<<20, ",1"), "SELECT group_concat(char_length(body) ORDER BY id) FROM notes")

		for range 33 {
			insert.longData(piece)
		}
		wantRefusal(t, insert.execute(0, 0, 1, mysql.MYSQL_TYPE_STRING, 0, mysql.MYSQL_TYPE_SHORT, 0, 3, 0), "unparsable")
		wantError(t, insert.execute(0, 0, 0, 200), mysql.ER_MALFORMED_PACKET)
		// The types of the refused run still hold.
		if err := insert.execute(0, 0, 0, 1, 'y', 0, 1); err != nil {
			t.Fatal(err)
		}
		r.stored(t, "1,2,256", "SELECT group_concat(id ORDER BY id) FROM notes")
	})
}

func TestEveryTypeOfParameterIsReadAsTheProtocolSays(t *testing.T) {
	const point = "\x00\x00\x00\x00\x01\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\xf0\x3f" + "\x00\x00\x00\x00\x00\x00\x00\x40"
	each(t, setup{schema: "CREATE TABLE typed (a mediumint, b year, c bit(16), d point, e blob, f text CHARACTER SET utf8mb4)"}, func(t *testing.T, r rig) {
		insert := r.connect(t, "writer", collation("latin1_swedish_ci")).prepareByHand("INSERT INTO typed VALUES (?, ?, ?, ?, ?, ?)")
		types := []byte{
			mysql.MYSQL_TYPE_INT24, 0, mysql.MYSQL_TYPE_YEAR, 0, mysql.MYSQL_TYPE_BIT, 0,
			mysql.MYSQL_TYPE_GEOMETRY, 0, mysql.MYSQL_TYPE_VECTOR, 0, mysql.MYSQL_TYPE_JSON, 0,
		}
		if r.isMariaDB() {
			types[len(types)-2] = mysql.MYSQL_TYPE_STRING // it has no JSON type
		}
		values := "\xf9\xff\xff\xff" + "\xea\x07" + "\x02\x01\xff" + "\x19" + point + "\x04\x00\x00\x80\x3f" + "\x03\"\xeb\""
		if err := insert.execute(0, slices.Concat([]byte{0, 1}, types, []byte(values))...); err != nil {
			t.Fatal(err)
		}
		r.stored(t, `-7 2026 511 POINT(1 2) 0000803F "ë"`, "SELECT concat_ws(' ', a, b, c + 0, st_astext(d), hex(e), f) FROM typed")
	})
}

func TestAParameterThatTheServerDoesNotDescribe(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		r.connect(t, "analyst").want("7", "SELECT * FROM (SELECT i FROM n WHERE i = ? ORDER BY i, ?) x", 7, "a")
	})
}

func TestMariaDBsNameForTheLatestStatement(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		for _, s := range []session{r.connectDirectly(t), r.connect(t, "analyst")} {
			latest := byHand{s, []byte{0xff, 0xff, 0xff, 0xff}}
			s.prepareByHand("SELECT 1")
			if err := latest.execute(0); (err == nil) != r.isMariaDB() {
				t.Errorf("got %v", err)
			}
			_, _ = s.Prepare("SELECT FROM")
			wantError(t, latest.execute(0), mysql.ER_UNKNOWN_STMT_HANDLER)
		}
	})
}

func TestCursorsAreAnsweredInFull(t *testing.T) {
	const readOnlyCursor = 1
	each(t, setup{limits: "rows: 100"}, func(t *testing.T, r rig) {
		p := r.connect(t, "analyst").prepareByHand("SELECT i FROM n")
		wantRefusal(t, p.execute(readOnlyCursor), "row_limit")
		wantError(t, p.command(mysql.COM_STMT_FETCH, append(p.id, 10, 0, 0, 0)...), mysql.ER_STMT_HAS_NO_OPEN_CURSOR)
		wantError(t, p.command(mysql.COM_STMT_FETCH, 0, 0, 0, 0, 10, 0, 0, 0), mysql.ER_UNKNOWN_STMT_HANDLER)
		p.answers()
	})
}

package mysql_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/pingcap/tidb/pkg/parser"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

// twins are two databases that differ only in s.a, which is sensitive, and in h, which is not granted.
type twins struct {
	judge       *policy.Judge
	conn, other *client.Conn
	answered    int
}

func newTwins(t *testing.T, server *testdb.Server) *twins {
	t.Helper()
	const setup = `
		CREATE TABLE s (id int PRIMARY KEY, a int, b int); INSERT INTO s VALUES (1, %d, 2), (2, %d, 3), (3, %d, 1);
		CREATE TABLE p (b int, a int, id int PRIMARY KEY); INSERT INTO p VALUES (3, 1, 1), (1, 2, 2), (2, 3, 3);
		CREATE TABLE q (c int, id int PRIMARY KEY, b int); INSERT INTO q VALUES (1, 1, 2), (2, 2, 1), (3, 4, 1);
		CREATE TABLE h AS SELECT * FROM s;
		CREATE VIEW v AS SELECT a AS c, id, b AS a FROM s`
	first, second := server.Empty(t), server.Empty(t)
	first.Exec(t, fmt.Sprintf(setup, 1, 2, 3))
	second.Exec(t, fmt.Sprintf(setup, 7, 0, -5))
	w := newWorld(t, server, first, first.Name+".s.a=redact")
	pair := &twins{judge: w.schema.For(catalogs.NewRole(t, policy.ReadOnly, "s p q v")), conn: w.conn, other: catalogs.ConnectMySQL(t, second)}
	for _, conn := range []*client.Conn{pair.conn, pair.other} {
		if _, err := conn.Execute("SET sql_mode = '', timestamp = 1e9"); err != nil {
			t.Fatal(err)
		}
	}
	return pair
}

// compare fails the test if a statement is allowed, and what it shows is not the same in both. It reports whether it was allowed.
func (w *twins) compare(t *testing.T, sql string) bool {
	t.Helper()
	v := w.judge.Judge(catalogs.WithParams(sql))
	if v.Decision != policy.Allow {
		return false
	}
	first, fields := shown(w.conn, sql, v)
	if second, _ := shown(w.other, sql, v); first != second {
		t.Errorf("%s\n shows %s\n   and %s", sql, first, second)
	}
	if fields != nil {
		if w.answered++; !w.judge.CheckFields(v, fields) {
			t.Errorf("%s\n the server describes %v, the verdict %+v", sql, fields, v.Outputs)
		}
	}
	return true
}

func shown(conn *client.Conn, sql string, v *policy.Verdict) (string, []policy.Field) {
	result, err := conn.Execute(sql)
	if err != nil {
		return "an error", nil
	}
	defer result.Close()
	rows := make([]string, len(result.Values))
	for n, row := range result.Values {
		for i, value := range row {
			if i >= len(v.Outputs) || v.Outputs[i].Mask == "" {
				rows[n] += value.String() + " "
			}
		}
	}
	if joined := len(rows) > 3; joined {
		slices.Sort(rows) // ties come in any order
	}
	return strings.Join(rows, "/"), fieldsOf(result)
}

// confusingGrammar makes queries in which a few names stand for many things. A word with a $ is a rule.
var confusingGrammar = map[string][]string{
	"$Query": {"$Select", "$Select", "$Select", "$Select", "WITH $Cte $Select", "WITH RECURSIVE $Cte , $Cte $Select", "WITH $Cte , $Cte $Select",
		"( $Select ) ORDER BY $Key", "( $Select LIMIT 2 ) ORDER BY $Key", "SELECT $Output FROM $From $Union SELECT $Output FROM $From $Order"},
	"$Root": {"$Query", "$Query", "SELECT * FROM $Joins", "SELECT $Output FROM $Joins $Where", "SELECT $Nested FROM $Source", "SELECT $Nested FROM s"},
	"$Joins": {"$Leaf", "$Joins $Join $Leaf $On", "$Joins $Join $Leaf $On", "$Joins NATURAL $Join $Leaf", "$Joins JOIN $Leaf", "$Joins , $Leaf",
		"$Joins STRAIGHT_JOIN $Leaf", "$Leaf $Join $Joins $On", "$Leaf $Join ( $Joins ) $On", "( $Joins ) JOIN ( $Joins )", "$Joins NATURAL JOIN ( $Joins )"},
	"$Leaf": {"s $Alias", "v $Alias", "(SELECT 1 AS id, 2 AS $Alias ) $Alias", "(SELECT 3 AS $Alias , 1 AS b) $Alias", "(SELECT 4 AS $Alias ) $Alias"},
	"$Nested": {"(SELECT $Expr FROM $Source LIMIT 1)", "(SELECT count(*) FROM ( $Query ) t)", "EXISTS ( $Query )", "1 IN ( $Query )",
		"(WITH w AS (SELECT $Expr AS n) SELECT (SELECT n FROM w) FROM $Source LIMIT 1)"},
	"$Union":  {"UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT"},
	"$Cte":    {"$Table AS ( $Query )", "$Table AS ( SELECT * FROM $Table )"},
	"$Select": {"SELECT $List FROM $From $Where $Group $Having $Order", "SELECT * FROM $From $Order", "SELECT * FROM $From"},
	"$List":   {"$Output", "$Output , $Output", "$Output , $Output", "$Table .*"},
	"$Output": {"$Column", "$Column", "$Column AS $Name", "$Expr AS $Name", "$Expr", "$Column AS ''"},
	"$From": {"$Source", "$Source", "$Source", "$Source", "$Source", "$Source", "$Source", "$From , $Source", "$From $Join $Source $On", "$From $Join $Source $On",
		"$From JOIN $Source", "$From NATURAL $Join $Source", "$From JOIN ( $From $Join $Source $On )", "$Source $Join $Source JOIN $Source $On $On"},
	"$Join":   {"JOIN", "LEFT JOIN", "RIGHT JOIN"},
	"$On":     {"USING (id)", "USING (id)", "USING (id, b)", "USING (b)", "ON $Expr > 1", "ON TRUE"},
	"$Source": {"s", "s", "p", "p", "q", "v", "$Table", "$Table $Table", "s x", "p y", "q z", "( $Query ) $Table", "LATERAL ( $Select ) $Table"},
	"$Table":  {"s", "s", "p", "p", "q", "v", "h", "H"},
	"$Where":  {"", "", "", "WHERE $Expr > 1", "WHERE EXISTS ( $Query )"},
	"$Group":  {"", "", "", "", "GROUP BY $Key"},
	"$Having": {"", "", "", "HAVING $Expr > 1"},
	"$Order":  {"", "", "ORDER BY $Key"},
	"$Key":    {"$Column", "$Column", "$Expr", "1", "(2)", "- -2", "TRUE"},
	"$Name":   {"a", "a", "b", "c", "id", "A", "á", "' a'"},
	"$Column": {"a", "a", "a", "b", "b", "c", "id", "id", "$Table .a", "$Table .b"},
	"$Expr": {"$Column", "$Column", "( $Column )", "+ $Column", "$Column + 0", "max( $Column )", "'a'", "rank() OVER (ORDER BY $Column )",
		"group_concat(id ORDER BY $Column )", "sum( $Column ) OVER ()", "(SELECT max( $Column ) FROM q)",
		"(SELECT $Column )", "(SELECT $Column + 0)", "(SELECT $Output FROM $Source $Where $Having $Order LIMIT 1)",
		"(SELECT 1 FROM $Source HAVING $Column > 1 LIMIT 1)", "(WITH $Cte SELECT (SELECT $Column FROM $Table , $Source LIMIT 1) FROM $Source LIMIT 1)"},
}

func expand(random *rand.Rand, rule string, depth int) string {
	if rule == "$Alias" {
		return fmt.Sprint("t", random.Uint32())
	}
	choices, isRule := confusingGrammar[rule]
	if !isRule {
		return rule
	}
	choice := choices[0]
	if depth < 11 {
		choice = choices[random.IntN(len(choices))]
	}
	var words []string
	for word := range strings.FieldsSeq(choice) {
		words = append(words, expand(random, word, depth+1))
	}
	return strings.Join(words, " ")
}

var queries = flag.Int("queries", 3000, "how many random queries each server must answer")

// ownServer is for queries that are odd enough to crash a server.
func ownServer(t *testing.T, kind testdb.Kind) *testdb.Server {
	t.Helper()
	server, err := testdb.Start(t.Context(), kind)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func TestConfusingNamesShowNoSecret(t *testing.T) {
	for _, kind := range []testdb.Kind{testdb.MySQL9, testdb.MariaDB} {
		t.Run(string(kind), func(t *testing.T) {
			w, random := newTwins(t, ownServer(t, kind)), rand.New(rand.NewPCG(1, 2))
			for w.answered < *queries {
				sql := strings.ReplaceAll(expand(random, "$Root", 2+random.IntN(5)), " .", ".")
				if w.compare(t, sql) && w.conn.Ping() != nil {
					t.Fatalf("the server was lost at %s", sql)
				}
			}
		})
	}
}

// A word that is syntax to the parser and a column to the server would show a secret that has it as an alias.
func TestNoKeywordHidesAColumn(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		w := newTwins(t, server)
		words := strings.Fields("_gbk _gb18030 _utf16 _utf8 _ujis n x b 0X1 0b2 1e tidb_current_tso")
		for _, keyword := range parser.Keywords {
			words = append(words, keyword.Word)
		}
		for _, row := range server.Shop().Rows(t, "SELECT word FROM information_schema.keywords") {
			words = append(words, row[0])
		}
		for _, word := range words {
			for _, use := range []string{"%s", "%s id", "%s 'x'", "%s + 1", "id %s", "%s - id", "%s * 1"} {
				w.compare(t, fmt.Sprintf("SELECT "+use+" FROM (SELECT id, a AS `%[1]s` FROM s) t", word))
			}
		}
		if w.answered < 1000 {
			t.Errorf("only %d statements were answered", w.answered)
		}
	})
}

func TestFoldedNamesCoverAllThatAServerTakesForTheSame(t *testing.T) {
	const letters = `WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 255),
		letters AS (SELECT CONVERT(CHAR(a.i * 256 + b.i USING ucs2) USING utf8mb3) COLLATE utf8mb3_general_ci AS c
			FROM n a, n b WHERE a.i NOT BETWEEN 0xd8 AND 0xdf AND a.i + b.i > 0)
		SELECT c, lower(c), upper(c), hex(weight_string(c)) FROM letters`
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		byWeight := map[string]string{}
		for _, row := range server.Shop().Rows(t, letters) {
			if byWeight[row[3]] == "" {
				byWeight[row[3]] = row[0]
			}
			for _, same := range []string{row[1], row[2], byWeight[row[3]]} {
				if policy.FoldName(same) != policy.FoldName(row[0]) {
					t.Errorf("the server takes %+q for %+q", row[0], same)
				}
			}
		}
	})
}

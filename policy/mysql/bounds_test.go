package mysql

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestBoundsRefuseWhatServersCouldReadDifferently(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1 /*!50000 , 2 */":                        "run as SQL",
		"SELECT 1 /*M! , 2 */":                            "run as SQL",
		"SELECT 1 /*T! , 2 */":                            "run as SQL",
		"SELECT 1 --/*! , 2 */ 1":                         "run as SQL",
		`SELECT '\\' /*! , 2 */`:                          "run as SQL",
		"SELECT `\\` /*! , 2 */":                          "run as SQL",
		"SELECT /*+ SET_VAR(max_execution_time = 0) */ 1": "hint",
		"SELECT 1 --\x01, 2":                              "not SQL",
		"SELECT 1 --\xa0, 2":                              "UTF-8",
		`SELECT \N`:                                       "not SQL",
		"SELECT $a$, 2":                                   "dollar-quoted",
		"SELECT @ a":                                      "variable",
		"SELECT 0X1F":                                     "number or a name",
		"SELECT 0x1g":                                     "number or a name",
		"SELECT 0b1a":                                     "number or a name",
		"SELECT 1e1from t":                                "number or a name",
		"SELECT 1.e":                                      "number or a name",
		"SELECT 1.5.a":                                    "number or a name",
		"SELECT 1. FROM t":                                "ends in a dot",
		"SELECT t.\nname FROM t ORDER BY 1":               "same line",
		"SELECT " + strings.Repeat("'a' ", 200):           "side by side",
		"SELECT 1" + strings.Repeat("+1", 2000):           "levels deep",
		"SELECT 1" + strings.Repeat(" DIV 1", 2000):       "levels deep",
		"SELECT " + strings.Repeat("!", 2000) + "1":       "levels deep",
		"SELECT 1" + strings.Repeat("+@and", 2000):        "levels deep",
	} {
		if refusal := checkBounds(sql); refusal == nil || refusal.Code != policy.Unparsable || !strings.Contains(refusal.Reason, want) {
			t.Errorf("%.60q: got %v, want a refusal with %q", sql, refusal, want)
		}
	}
}

func TestBoundsPassHonestText(t *testing.T) {
	for _, sql := range []string{
		"SELECT '/*! */', \"/*+ */\", `/*M! */`, 'it\\'s /*!' /* /*! */ # /*!\n -- /*!",
		"SELECT 0x1F, 0b01, x'1F', b'1', N'a', _binary'\\'', 1e3, 1.5E-3, .5, 1., 1--1, 2fa, 2fa.code, t.1st, t. a, `t`.*, größe, a$b$",
		"SELECT @a, @'a b', @@session.time_zone, @@session.`time_zone`, ?, {d '2026-01-01'}, doc->>'$.a', a <=> b",
		"SELECT a IN (" + strings.Repeat("-1, ", 30000) + "1)",
		"SELECT " + strings.Repeat("a = 1 OR ", 5000) + "b",
	} {
		if refusal := checkBounds(sql); refusal != nil {
			t.Errorf("%.60q: %v", sql, refusal)
		}
	}
}

// Random runs of the characters that open and close strings and comments hide some of a select list's commas.
func TestParserAndServersSeeTheSameColumnsInWhatPasses(t *testing.T) {
	pieces := []string{"--", "-", "#", "/*", "*/", "/", "*", "!", "M", "+", "'", `"`, "`", `\`, "\n", "\r", "\v", " ", "\x01", "\x7f",
		"\u00a0", "\u0085", "$$", "@", ".", "0x", "e", "x", "N", "1", ",2", ",2", ",2", ",2"}
	random, reader, columns := rand.New(rand.NewPCG(1, 2)), parser.New(), map[string]int{}
	for len(columns) < 3000 {
		chosen := make([]string, 2+random.IntN(8))
		for i := range chosen {
			chosen[i] = pieces[random.IntN(len(pieces))]
		}
		sql := "SELECT 1" + strings.Join(chosen, "")
		if checkBounds(sql) != nil {
			continue
		}
		if statement, err := reader.ParseOneStmt(sql, "", ""); err == nil {
			columns[sql] = len(statement.(*ast.SelectStmt).Fields.Fields)
		}
	}
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		conn, answered := connect(t, server), 0
		for sql, want := range columns {
			result, err := conn.Execute(sql)
			if err != nil {
				continue
			}
			if answered++; result.ColumnNumber() != want {
				t.Errorf("%q: the server has %d columns, and the parser %d", sql, result.ColumnNumber(), want)
			}
		}
		if answered < len(columns)/3 {
			t.Errorf("the server answered only %d statements", answered)
		}
	})
}

func connect(t *testing.T, server *testdb.Server) *client.Conn {
	t.Helper()
	address, err := url.Parse(server.Shop().URL())
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	conn, err := client.Connect(address.Host, address.User.Username(), password, server.Shop().Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestShapeTakesOutOnlyPlainLiterals(t *testing.T) {
	const sql = "SELECT 12, 'a\\'b', \"c\", .5, t1.2a, `3`, @'4' /* 5 */"
	_, spans, plain := Dialect{}.Shape(sql, nil, nil)
	var literals []string
	for _, span := range spans {
		literals = append(literals, sql[span.Start:span.End])
	}
	if got := strings.Join(literals, " "); !plain || got != `12 'a\'b' "c" .5` {
		t.Errorf("got %s, %v", got, plain)
	}
	for _, unusual := range []string{"x'1F'", "_utf8mb4'a'", "0x1F", "1e999", strings.Repeat("9", 86), "'open", "/*! 1 */"} {
		if _, _, plain := (Dialect{}).Shape("SELECT "+unusual, nil, nil); plain {
			t.Errorf("%s is taken as plain", unusual)
		}
	}
}

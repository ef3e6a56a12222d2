package postgres

import (
	"os"
	"os/exec"
	"sort"
	"strings"
	"testing"

	pgquery "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// A recursion is a statement that repeats the text between its first two bars, and between its last two, to any depth.
type recursion string

func (r recursion) times(n int) string {
	parts := strings.Split(string(r), "¦")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = strings.Repeat(parts[i], n)
	}
	return strings.Join(parts, "")
}

// recursions covers the recursive productions of gram.y, and ways to hide a chain from a count of tokens.
var recursions = []recursion{
	"SELECT 1¦+1¦", "SELECT a¦||a¦", "SELECT ¦- ¦a", "SELECT a¦+-¦a", "SELECT ¦@ ¦a", "SELECT ¦NOT ¦a", "SELECT ¦a = NOT ¦a",
	"SELECT a¦::t¦", "SELECT a¦ COLLATE c¦", "SELECT a¦ AT TIME ZONE z¦", "SELECT a¦ AT LOCAL¦", "SELECT a¦ ISNULL¦", "SELECT a¦ NOTNULL¦",
	"SELECT a¦ IS TRUE¦", "SELECT a¦ IS NOT DOCUMENT¦", "SELECT a¦ IS NOT NFC NORMALIZED¦", "SELECT a¦ IS NOT JSON WITH UNIQUE KEYS¦",
	"SELECT a¦ IN (1, 2)¦", "SELECT a¦ NOT IN (SELECT)¦", "SELECT a¦ = ANY (b)¦", "SELECT a¦ ILIKE ALL (b)¦", "SELECT a¦ OPERATOR(s.+) b¦",
	"SELECT a¦ BETWEEN b AND c ISNULL¦", "SELECT a¦ BETWEEN between AND c ISNULL¦", "SELECT ¦a BETWEEN b AND NOT ¦a",
	"SELECT ¦a LIKE b ESCAPE NOT ¦a", "SELECT ¦a SIMILAR TO NOT ¦a", "SELECT ¦a IS DISTINCT FROM NOT ¦a",
	"SELECT ¦(¦a¦)¦", "SELECT ¦(¦a¦).b¦", "SELECT ¦(¦a¦)[1]¦", "SELECT ¦(a, ¦a¦)¦", "SELECT ¦(a OR b AND ¦a¦)¦", "SELECT ¦(¦a¦+1+1+1)¦",
	"SELECT ¦(a, a OR b AND ¦a¦)¦", "SELECT ¦(a OR b AND ¦a¦).c¦", "SELECT ¦a[¦1¦]¦", "SELECT ¦a[1:¦1¦]¦", "SELECT ARRAY¦[¦1¦]¦", "SELECT ¦a IN (¦1¦)¦",
	"SELECT ¦a BETWEEN (¦1¦) AND 2¦", "SELECT ¦(a, b) OVERLAPS (c, ¦1¦)¦", "SELECT ¦CASE WHEN ¦a¦ THEN 1 END¦", "SELECT ¦CASE a WHEN 1 THEN 1 ELSE ¦a¦ END¦",
	"SELECT ¦f(¦1¦)¦", "SELECT ¦f(a => ¦1¦)¦", "SELECT ¦f(a ORDER BY ¦1¦)¦", "SELECT ¦f() OVER (ORDER BY ¦1¦)¦", "SELECT ¦f() FILTER (WHERE ¦a¦)¦",
	"SELECT ¦CAST(a AS t(¦1¦))¦", "SELECT ¦t(¦1¦) 'a'¦", "SELECT ¦xmlforest(¦a¦)¦", "SELECT ¦json_array(¦1¦)¦", "SELECT ¦json_object(a VALUE ¦1¦)¦",
	"SELECT ¦json_objectagg(a VALUE ¦1¦)¦", "SELECT ¦json_arrayagg(a) OVER (ORDER BY ¦1¦)¦", "SELECT ¦json_arrayagg(a ORDER BY ¦1¦)¦",
	"SELECT ¦json_query(a, b PASSING ¦1¦ AS c)¦", "SELECT ¦json_value(a, b DEFAULT ¦1¦ ON ERROR)¦", "SELECT ¦json_array(SELECT ¦1¦)¦",
	"SELECT ¦json_array(a RETURNING t(¦1¦))¦",
	"SELECT ¦(SELECT ¦1¦)¦", "SELECT ¦(VALUES (¦1¦))¦", "SELECT ¦(TABLE t ORDER BY ¦1¦)¦", "SELECT ¦(SELECT WINDOW w AS (ORDER BY ¦1¦))¦",
	"SELECT ¦(SELECT FROM f(¦1¦))¦", "SELECT ¦(SELECT FROM t TABLESAMPLE s(¦1¦))¦", "SELECT ¦(SELECT FROM xmltable(a PASSING b COLUMNS c t DEFAULT ¦1¦))¦",
	"SELECT ¦(SELECT FROM f() AS (a t(¦1¦)))¦", "¦SELECT FROM (¦SELECT¦) t¦", "¦WITH c AS (¦SELECT¦) SELECT¦",
	"SELECT ¦(WITH c AS (INSERT INTO t DEFAULT VALUES ON CONFLICT (f(¦1¦)) DO NOTHING) SELECT)¦",
	"SELECT ¦(WITH c AS (MERGE INTO t USING u ON a WHEN MATCHED THEN UPDATE SET a = ¦1¦) SELECT)¦",
	"SELECT ¦(WITH c AS (UPDATE t SET (a, b, c, d) = ¦1¦) SELECT)¦", "SELECT ¦(WITH c AS (UPDATE t SET a = 1, (b, c) = (1, 1) + set + ¦1¦) SELECT)¦",
	"SELECT GROUP BY ¦GROUPING SETS (¦a¦)¦", "SELECT FROM json_table(a, 'p' ¦COLUMNS (NESTED PATH 'p' ¦COLUMNS (a t)¦)¦)",
	"SELECT¦ UNION SELECT¦", "SELECT a, b¦ INTERSECT SELECT a, b¦", "SELECT¦ EXCEPT (SELECT¦¦)¦", "SELECT FROM t¦ CROSS JOIN t¦",
	"SELECT FROM t¦ JOIN t ON a AND b¦", "SELECT FROM t¦ JOIN t¦¦ ON a¦", "SELECT FROM ¦(¦t¦ NATURAL JOIN t)¦",
	"¦CREATE FUNCTION f() BEGIN ATOMIC ¦SELECT¦; END¦",
	"SELECT a¦+t.and¦", "SELECT a¦+t./**/or¦", "SELECT a¦+$1.on¦", "SELECT FROM t¦ CROSS JOIN s.union¦", "SELECT a¦+join(1)+1+1+1+1¦",
	"SELECT CASE WHEN a THEN a¦+t.end¦ END", "SELECT 1¦ case UNION SELECT UNION SELECT UNION SELECT UNION SELECT 1 end, 1¦",
	"SELECT a¦+E'\\''¦", "SELECT '\\'¦+1¦", "SELECT E''\n'\\''¦+1¦", "SELECT $a$ $b$'$a$¦+1¦", "SELECT a$b$¦+1¦", `SELECT "'"¦+1¦`,
	"SELECT /* /* */ ' */ 1¦+1¦", "SELECT --'\r1¦+1¦", "SELECT 1 */*'*/ 1¦+1¦", "SELECT U&'\\\\'¦+1¦", "SELECT name'\\'¦+1¦",
}

// The deepest form of each recursion that passes is parsed in a child process whose threads have small stacks.
func TestWhatPassesTheBoundsParsesOnASmallStack(t *testing.T) {
	const inChild = "SQLWARD_TEST_SMALL_STACK"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -s 512 && exec "$0" -test.v -test.run "^$1\$"`, os.Args[0], t.Name())
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	for _, r := range recursions {
		t.Run(string(r), func(t *testing.T) {
			const beyond = 2 * lexical.MaxDepth
			deepest := sort.Search(beyond, func(n int) bool { return checkBounds(r.times(n+1)) != nil })
			if deepest == beyond || deepest < 4 {
				t.Fatalf("the bounds pass it %d deep", deepest)
			}
			if _, err := pgquery.Parse(r.times(deepest)); err != nil {
				t.Errorf("%d deep: %v", deepest, err)
			}
		})
	}
}

func TestLongFlatStatementsPassTheBounds(t *testing.T) {
	for r, n := range map[recursion]int{
		"SELECT a IN (¦-1, ¦1)":                                                              30000,
		"SELECT ¦a = 1 OR ¦b":                                                                5000,
		"SELECT ¦(a = 1 AND b BETWEEN 1 AND 2) OR NOT ¦b":                                    5000,
		"SELECT ¦a BETWEEN 1 AND 2 AND ¦b":                                                   5000,
		"INSERT INTO t VALUES ¦(1, 'a'::t, f(-1)), ¦(1)":                                     10000,
		"SELECT CASE ¦WHEN a = 1 THEN -1 ¦END":                                               2000,
		"SELECT ¦CASE WHEN a THEN 1 END AS b, ¦1":                                            1500,
		"SELECT ¦(¦a = 1¦ OR a = 1)¦":                                                        900,
		"SELECT 1¦ + 1¦":                                                                     900,
		"SELECT ¦f(¦1¦)¦":                                                                    400,
		"¦SELECT * FROM (¦SELECT 1¦) t¦":                                                     200,
		"SELECT FROM t¦ JOIN u ON a = b¦":                                                    900,
		"¦SELECT FROM t JOIN u ON a = b UNION ALL ¦SELECT":                                   900,
		"WITH ¦c AS (SELECT 1 UNION SELECT 2), ¦c AS (SELECT) SELECT":                        2000,
		"SELECT '¦((1+1¦' /* ¦((¦ */, $$¦[[¦$$":                                              5000,
		"UPDATE t SET (a, b, c, d, e, f) = (1, 2, 3, 4, 5, 6) FROM (VALUES ¦(1), ¦(1)) AS v": 100000,
	} {
		if refusal := checkBounds(r.times(n)); refusal != nil {
			t.Errorf("%s, %d times: %v", r, n, refusal)
		}
	}
}

func TestBoundsSayWhatIsWrong(t *testing.T) {
	for want, sql := range map[string]string{
		"1 MiB":       "SELECT 1" + strings.Repeat(" ", policy.MaxSQLBytes),
		"NUL":         "SELECT 1\x00; DROP TABLE t",
		"UTF-8":       "SELECT '\xff'",
		"1000 levels": strings.Repeat("(", policy.MaxSQLBytes),
		"one by one":  recursion("UPDATE t SET (¦a, ¦a) = (¦1, ¦1)").times(5000),
	} {
		if refusal := checkBounds(sql); refusal == nil || refusal.Code != policy.Unparsable || !strings.Contains(refusal.Reason, want) {
			t.Errorf("%.40q: got %v, want a refusal with %q", sql, refusal, want)
		}
	}
}

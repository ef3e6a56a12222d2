package mysql_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
)

// Other tests hold that the list names every function. This one holds that the parser can read a call of each that it allows.
func TestEachHarmlessFunctionCanBeCalled(t *testing.T) {
	list, err := os.ReadFile("builtins/functions.txt")
	if err != nil {
		t.Fatal(err)
	}
	harmless, _, _ := strings.Cut(string(list), "[denied]")
	names := strings.Fields(regexp.MustCompile(`(?m)^[#[].*`).ReplaceAllString(harmless, ""))
	eachWorld(t, "CREATE TABLE t (n int, s text)", "", func(t *testing.T, w *world) {
		judge, called := w.schema.For(catalogs.NewRole(t, policy.ReadOnly, "t")), 0
		for _, name := range names {
			for _, call := range []string{"()", "(n)", "(s, n)", "(s, s, n)", "(s, n, n, s)", "() OVER (ORDER BY n)", "(n) OVER (ORDER BY n)"} {
				sql := "SELECT " + name + call + " FROM t"
				if _, err := w.conn.Execute(sql); err != nil {
					continue
				}
				called++
				if v := judge.Judge(catalogs.WithParams(sql)); v.Decision != policy.Allow {
					t.Errorf("%s: %v", sql, v.Refusal)
				}
			}
		}
		if t.Logf("%d calls", called); called < 300 {
			t.Error("the server took too few of the calls")
		}
	})
}

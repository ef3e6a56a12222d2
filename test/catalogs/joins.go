package catalogs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
)

const joinedTables, joinedColumns = 8, 12

// JoinedTables creates tables that each have a few columns of a shared set, in an order of their own.
func JoinedTables() string {
	random := rand.New(rand.NewPCG(1, 1))
	statements := make([]string, joinedTables)
	for i := range statements {
		c := random.Perm(joinedColumns)
		statements[i] = fmt.Sprintf("CREATE TABLE t%d (c%d int, c%d int, c%d int, c%d int, own%[1]d int)", i, c[0], c[1], c[2], c[3])
	}
	return strings.Join(statements, "; ")
}

// WantTheServersStar compares the names that * gives over nests of joins of JoinedTables with those that the server describes.
func WantTheServersStar(t *testing.T, judge *policy.Judge, describe func(sql string) ([]string, error)) {
	t.Helper()
	const drawn = 600
	nests, compared := joinNests{random: rand.New(rand.NewPCG(2, 2))}, 0
	for n := range drawn {
		sql := "SELECT * FROM " + nests.draw(1+n%4)
		if n%5 == 0 {
			sql += ", " + nests.draw(n%3)
		}
		want, err := describe(sql)
		v := judge.Judge(policy.Request{SQL: sql})
		if err != nil || v.Decision != policy.Allow {
			continue
		}
		if compared++; !slices.EqualFunc(v.Outputs, want, func(o policy.Output, name string) bool { return o.Name == name }) {
			t.Errorf("%s\n the server describes %q, the verdict %+v", sql, want, v.Outputs)
		}
	}
	if compared < drawn/4 {
		t.Errorf("only %d of %d were valid and allowed", compared, drawn)
	}
}

type joinNests struct {
	random *rand.Rand
	tables int
}

func (n *joinNests) draw(joins int) string {
	if joins == 0 {
		n.tables++
		return fmt.Sprintf("t%d x%d", n.random.IntN(joinedTables), n.tables)
	}
	onTheRight := n.random.IntN(joins) * n.random.IntN(2)
	left, right := n.draw(joins-1-onTheRight), n.draw(onTheRight)
	if onTheRight > 0 {
		right = "(" + right + ")"
	}
	join, c := []string{" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN "}[n.random.IntN(4)]+right, n.random.Perm(joinedColumns)
	switch n.random.IntN(6) {
	case 0:
		return left + join + " ON true"
	case 1:
		return left + join + fmt.Sprintf(" USING (c%d)", c[0])
	case 2:
		return left + join + fmt.Sprintf(" USING (c%d, c%d)", c[0], c[1])
	}
	return left + " NATURAL" + join
}

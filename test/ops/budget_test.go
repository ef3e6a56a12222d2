package ops_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

var saysWhen = regexp.MustCompile(`rate_limit: .*try again in \d+[hms]`)

func withBudget(config, budget string) string { return strings.Replace(config, "time: 5m", budget, 1) }

func wantSpent(t *testing.T, refusal string) {
	t.Helper()
	if !saysWhen.MatchString(refusal) {
		t.Errorf("want a refusal that says when to retry, got %q", refusal)
	}
}

func (s *stage) refusalOfARead(t *testing.T) string {
	t.Helper()
	_, err := s.ask(within(t), "reader", "reader-secret", readStock)
	wantError(t, err)
	return err.Error()
}

func TestABudgetCoversEverySessionOfARole(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		for _, budget := range []string{"statements_per_minute: 3", "rows_per_hour: 3"} {
			s := start(t, db, withBudget(baseConfig, budget))
			first, a := s.connect(t, "reader"), s.agent(t, "reader-secret")
			first.mustRun(t, "BEGIN")
			first.mustGet(t, readStock, "10")
			s.connect(t, "reader").mustGet(t, readStock, "10")
			has(t, a.query(within(t), readStock).text, "[[10]]")

			wantSpent(t, s.refusalOfARead(t))
			wantSpent(t, a.query(within(t), readStock).text)
			first.mustRun(t, "COMMIT")
			s.connect(t, "writer").mustGet(t, readStock, "10")

			s.logs(t, reloaded, func() { edit(t, s.ConfigFile, budget, strings.Replace(budget, "3", "4", 1)) })
			first.mustGet(t, readStock, "10")
			wantSpent(t, s.refusalOfARead(t))
		}
	})
}

func TestARestartRefillsNoBudget(t *testing.T) {
	db := onOne(t)
	options := harness.Options{Config: withBudget(baseConfig, "rows_per_hour: 2"), Upstream: db.URL(), Vars: map[string]string{"STATE_DIR": t.TempDir()}}
	for range 2 {
		s := &stage{Proxy: harness.Start(t, options), db: db}
		s.connect(t, "reader").mustGet(t, readStock, "10")
		check(t, s.Stop())
	}
	s := &stage{Proxy: harness.Start(t, options), db: db}
	wantSpent(t, s.refusalOfARead(t))
}

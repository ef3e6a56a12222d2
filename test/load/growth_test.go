//go:build linux && soak

package load_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	// A job of ten times the size may cost this many times as much as ten of the usual size. One that is quadratic costs ten times.
	mostRatio = 2
	// cpuNoise is a few ticks of the kernel's clock.
	cpuNoise = 50 * time.Millisecond
	// bufferNoise is for the buffers that a small job borrows and a large one has to make.
	bufferNoise = 8 * mib
)

// A job can be done at any size. Serial differs each time, to get past the verdict cache.
type job struct {
	usual int
	do    func(r *rig, session *testdb.Session, size, serial int) error
}

// judged sends a statement that is read to its end and then refused, since the servers would not all survive it.
func judged(usual int, write func(size int) string) job {
	return job{usual, func(r *rig, session *testdb.Session, size, serial int) error {
		text := fmt.Sprintf("SELECT 1 AS a%d FROM (%s) t, people WHERE people.secret = ''", serial, write(size))
		return wantRefusal(query(r.t.Context(), session, text), "sensitive_use")
	}}
}

func run(usual int, write func(size int) string) job {
	return job{usual, func(r *rig, session *testdb.Session, size, serial int) error {
		return query(r.t.Context(), session, strings.Replace(write(size), "SERIAL", fmt.Sprint("a", serial), 1))
	}}
}

func byTool(usual int, tool, want string, arguments func(size int) map[string]any) job {
	return job{usual, func(r *rig, _ *testdb.Session, size, _ int) error {
		answer, err := r.CallTool(r.t.Context(), harness.Secret("ample"), tool, arguments(size))
		return errors.Join(err, wantRefusal(errors.New(answer), want))
	}}
}

var jobs = map[string]job{
	"literal": run(80_000, func(n int) string { return "SELECT '" + strings.Repeat("x", n) + "' AS SERIAL" }),
	"IN list": run(5000, func(n int) string {
		return "SELECT id AS SERIAL FROM people WHERE visits IN (" + list(n, ",", "%d") + ")"
	}),
	"VALUES":     run(2000, func(n int) string { return "INSERT INTO notes VALUES /* SERIAL */ " + list(n, ",", "('%d')") }),
	"rows":       run(1000, func(n int) string { return fmt.Sprint("SELECT * FROM people WHERE id <= ", n) }),
	"columns":    judged(1000, func(n int) string { return "SELECT " + list(n, ", ", "secret AS c%d") + " FROM people" }),
	"conditions": judged(90, func(n int) string { return "SELECT id FROM people WHERE " + list(n, " OR ", "id = %d") }),
	"CASE arms": judged(1000, func(n int) string {
		return "SELECT CASE " + list(n, " ", "WHEN id = %d THEN note") + " END FROM people"
	}),
	"joins": judged(45, func(n int) string {
		return "SELECT p.id FROM people p " + list(n, " ", "JOIN people p%d ON p%[1]d.id = p.id")
	}),
	"USING": judged(90, func(n int) string { return "SELECT id FROM people " + list(n, " ", "JOIN people p%d USING (id)") }),
	"tables": judged(45, func(n int) string {
		return "SELECT " + list(n, ", ", "p%d.id AS c%[1]d") + " FROM " + list(n, ", ", "people p%d")
	}),
	"unions":     judged(80, func(n int) string { return list(n, " UNION ALL ", "SELECT id + %d, secret FROM people") }),
	"subqueries": judged(20, func(n int) string { return nested(n, "SELECT * FROM (", "SELECT * FROM people", ") t") }),
	"scalars": judged(300, func(n int) string {
		return "SELECT " + list(n, ", ", "(SELECT note FROM people WHERE id = %d) AS c%[1]d")
	}),
	"CTEs":        judged(300, chainOfCTEs),
	"grouping":    judged(1000, groupedByAll),
	"parameters":  {2000, bindMany},
	"transaction": {20, writeMany},
	"tool rows": byTool(800, "query", `"truncated":false`, func(n int) map[string]any {
		return map[string]any{"sql": fmt.Sprint("SELECT secret FROM people WHERE id <= ", n)}
	}),
	"copied rows": byTool(500, "copy_data", "committed", func(n int) map[string]any {
		return map[string]any{"sql": fmt.Sprint("SELECT note AS body FROM people WHERE id <= ", n), "table": "notes"}
	}),
	"dry run": {900, tryMany},
	"config":  {200, reloadMany},
}

func groupedByAll(columns int) string {
	names := list(columns, ", ", "c%d")
	return "SELECT " + list(columns, ", ", "id + %d AS c%[1]d") + " FROM people GROUP BY id, " + names + " ORDER BY " + names
}

func chainOfCTEs(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, ", c%d AS (SELECT * FROM c%d)", i+1, i)
	}
	return fmt.Sprintf("WITH c0 AS (SELECT * FROM people)%s SELECT * FROM c%d", &text, count)
}

func bindMany(r *rig, session *testdb.Session, size, serial int) error {
	marks := r.db.ForEngine(list(size, ",", "$%d"), strings.Repeat("?,", size-1)+"?")
	return queryPrepared(r.t.Context(), session, fmt.Sprintf("SELECT id AS a%d FROM people WHERE id IN (%s)", serial, marks), slices.Repeat([]any{1}, size)...)
}

func writeMany(r *rig, session *testdb.Session, size, serial int) error {
	writes := strings.Split(list(size, ";", fmt.Sprintf("UPDATE people p%d_%%d SET visits = 0 WHERE id = 1", serial)), ";")
	return session.Run(r.t.Context(), slices.Concat([]string{"BEGIN"}, writes, []string{"COMMIT"})...)
}

var heldAs = regexp.MustCompile(`approval_required: proposal (\w+) `)

func tryMany(r *rig, _ *testdb.Session, size, _ int) error {
	agent := r.connect("agent")
	defer agent.Close()
	held := heldAs.FindStringSubmatch(fmt.Sprint(agent.Run(r.t.Context(), fmt.Sprint("UPDATE people SET visits = visits + 1 WHERE id <= ", size))))
	if held == nil {
		return errors.New("the write was not held")
	}
	return wantRefusal(posted("/role/v1/question", text(`{"id":"`+held[1]+`"}`))(r, nil), fmt.Sprint(size, " rows changed"))
}

// reloadMany adds roles that each merge the one before twice, which a careless reader of YAML would take exponential time over.
func reloadMany(r *rig, _ *testdb.Session, size, _ int) error {
	const done, firstRole = "reloaded the config", "  r0: &r0 {secret: s0, tables: *all}\n"
	old, err := os.ReadFile(r.ConfigFile)
	if err != nil {
		return err
	}
	usual, _, _ := strings.Cut(string(old), firstRole)
	roles := []string{usual + firstRole}
	for i := range size {
		roles = append(roles, fmt.Sprintf("  r%d: &r%[1]d {<<: [*r%[2]d, *r%[2]d], secret: s%[1]d}\n", i+1, i%20))
	}
	before := strings.Count(r.Output(), done)
	if err := errors.Join(os.WriteFile(r.ConfigFile, []byte(strings.Join(roles, "")), 0o600), syscall.Kill(r.PID, syscall.SIGHUP)); err != nil {
		return err
	}
	return r.Await(r.t.Context(), func(context.Context) error {
		if strings.Count(r.Output(), done) == before {
			return errors.New("the config has not been reloaded")
		}
		return nil
	})
}

func TestSoakCostGrowsNoFasterThanTheJob(t *testing.T) {
	eachEngine(t, func(r *rig) {
		for _, name := range slices.Sorted(maps.Keys(jobs)) {
			r.t.Run(name, func(t *testing.T) {
				r, j, serial := r.in(t), jobs[name], 0
				session := r.connect("ample")
				repeat := func(times, size int) cost {
					return r.measure(func() {
						for range times {
							serial++
							check(t, j.do(r, session, size, serial))
						}
					})
				}
				repeat(1, j.usual)
				small, large := repeat(20, j.usual), repeat(2, 10*j.usual)
				t.Logf("20 of %d: %s; 2 of %d: %s", j.usual, small, 10*j.usual, large)
				if large.cpu > mostRatio*small.cpu+cpuNoise || large.allocated > mostRatio*small.allocated+bufferNoise {
					t.Error("the cost grows faster than the job")
				}
			})
		}
	})
}

//go:build linux && soak

package load_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

var crowdTime = flag.Duration("crowd", 10*time.Minute, "how long TestSoakACrowd runs")

const (
	crowdSize = 1000
	// meanPause is how long a client rests between two jobs, so that the crowd needs only a part of one core.
	meanPause = 5 * time.Second
	// mostGrowth allows for the garbage collector's rhythm.
	mostGrowth = 1.1
)

const crowdConfig = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
admin: {listen: "${ADMIN_ADDR}"}
connections:
  postgres: {upstream: "${POSTGRES_URL}", listen: "${POSTGRES_ADDR}", sensitive: {people.secret: pseudonym}}
  mysql: {upstream: "${MYSQL_URL}", listen: "${MYSQL_ADDR}", sensitive: {people.secret: pseudonym}}
roles:
  crowd:
    secret: crowd-secret
    mode: write
    tables: {postgres: "*", mysql: "*"}
    limits: {connections: 1200, time: 1m}
`

// A side is one of the crowd's two databases.
type side struct {
	name            string
	direct, viaWire *testdb.Database
	visits          atomic.Int64
}

// A member is one client of the crowd.
type member struct {
	*side
	proxy   *harness.Proxy
	session *testdb.Session
	random  *rand.Rand
}

// work does one job out of the mix.
func (m *member) work(ctx context.Context) (err error) {
	id := 1 + m.random.IntN(people-1000)
	visit := fmt.Sprint("UPDATE people SET visits = visits + 1 WHERE id = ", id)
	switch percent := m.random.IntN(100); {
	case percent < 35:
		return query(ctx, m.session, fmt.Sprint("SELECT * FROM people WHERE id = ", id))
	case percent < 55:
		return queryPrepared(ctx, m.session, "SELECT * FROM people WHERE id = "+m.direct.ForEngine("$1", "?"), id)
	case percent < 65:
		return m.readInANewShape(ctx)
	case percent < 70:
		return m.readInBulk(ctx, id)
	case percent < 78:
		m.visits.Add(1)
		return m.session.Run(ctx, visit)
	case percent < 82:
		m.visits.Add(1)
		return m.session.Run(ctx, "BEGIN", visit, "COMMIT")
	case percent < 89:
		return wantRefusal(query(ctx, m.session, fmt.Sprintf("SELECT id FROM people WHERE secret = '%d'", id)), "sensitive_use")
	case percent < 90:
		return wantRefusal(query(ctx, m.session, "SELECT * FROM people WHERE id <= 1001"), "row_limit")
	case percent < 98:
		answer, err := m.proxy.CallTool(ctx, harness.Secret("crowd"), "query",
			map[string]any{"connection": m.name, "sql": fmt.Sprintf("SELECT * FROM people WHERE id BETWEEN %d AND %d", id, id+9)})
		if err == nil && strings.Count(answer, "anon_") != 10 {
			return errors.New(answer)
		}
		return err
	}
	m.session.Close()
	m.session, err = m.viaWire.Dial(ctx)
	return err
}

func (m *member) readInANewShape(ctx context.Context) error {
	return query(ctx, m.session, fmt.Sprintf("SELECT secret AS a%d FROM people WHERE id = 1", m.random.Int()))
}

func (m *member) readInBulk(ctx context.Context, from int) error {
	return query(ctx, m.session, fmt.Sprintf("SELECT * FROM people WHERE id BETWEEN %d AND %d", from, from+999))
}

// warmUp does the member's share of filling the verdict cache, and grows its buffers. Both are bounded, and would otherwise pass for a leak.
func (m *member) warmUp(ctx context.Context) error {
	const shapes = 20
	err := m.readInBulk(ctx, 1)
	for i := 0; i < shapes && err == nil; i++ {
		err = m.readInANewShape(ctx)
	}
	return err
}

func (m *member) run(t *testing.T, until time.Time, jobs *atomic.Int64) {
	for time.Now().Before(until) {
		time.Sleep(time.Duration(m.random.Int64N(int64(2 * meanPause))))
		if err := m.work(t.Context()); err != nil {
			t.Errorf("%s: %v", m.name, err)
			return
		}
		jobs.Add(1)
	}
	m.session.Close()
}

func TestSoakACrowd(t *testing.T) {
	sides, vars := []*side{{name: "postgres"}, {name: "mysql"}}, map[string]string{}
	for i, s := range sides {
		address, err := child.FreeAddr(t.Context())
		check(t, err)
		s.direct = newDatabase(t, bothEngines[i])
		s.viaWire = s.direct.Through(address, url.UserPassword("crowd", harness.Secret("crowd")))
		vars[strings.ToUpper(s.name)+"_URL"], vars[strings.ToUpper(s.name)+"_ADDR"] = s.direct.URL(), address
	}
	r := start(t, sides[0].direct, harness.Options{Config: crowdConfig, Vars: vars})
	members := make([]*member, crowdSize)
	for i := range members {
		session, err := sides[i%2].viaWire.Dial(t.Context())
		check(t, err)
		members[i] = &member{sides[i%2], r.Proxy, session, rand.New(rand.NewPCG(1, uint64(i)))}
		check(t, members[i].warmUp(t.Context()))
	}

	var jobs atomic.Int64
	var readings []harness.Metrics
	spent := r.measure(func() {
		var crowd sync.WaitGroup
		until := time.Now().Add(*crowdTime)
		for _, m := range members {
			crowd.Go(func() { m.run(t, until, &jobs) })
		}
		for tick := time.Tick(*crowdTime / 300); time.Now().Before(until); <-tick {
			readings = append(readings, r.Metrics(t))
		}
		crowd.Wait()
	})
	t.Logf("%d jobs: %s", jobs.Load(), spent)
	for _, metric := range []string{"process_resident_memory_bytes", "go_memstats_next_gc_bytes", "go_goroutines", "process_open_fds"} {
		wantFlat(t, metric, readings)
	}
	for _, s := range sides {
		if stored, sent := s.direct.Value(t, "SELECT sum(visits) FROM people"), strconv.FormatInt(s.visits.Load(), 10); stored != sent {
			t.Errorf("%s has %s of %s writes", s.name, stored, sent)
		}
	}
	check(t, r.Stop())
	verified, err := exec.CommandContext(t.Context(), harness.Binary(t), "audit", "verify", "--config", r.ConfigFile).CombinedOutput()
	t.Logf("%s", verified)
	check(t, err)
}

// wantFlat compares the last tenth of the run with the third.
func wantFlat(t *testing.T, metric string, readings []harness.Metrics) {
	t.Helper()
	medians := make([]float64, 10)
	for tenth := range medians {
		var values []float64
		for _, reading := range readings[tenth*len(readings)/10 : (tenth+1)*len(readings)/10] {
			values = append(values, reading[metric])
		}
		slices.Sort(values)
		medians[tenth] = values[len(values)/2]
	}
	if t.Logf("%s by tenths of the run: %.0f", metric, medians); medians[9] > mostGrowth*medians[2] {
		t.Errorf("%s keeps growing", metric)
	}
}

func wantRefusal(err error, words string) error {
	if err == nil || !strings.Contains(err.Error(), words) {
		return fmt.Errorf("got %.300v, want %s", fmt.Sprint(err), words)
	}
	return nil
}

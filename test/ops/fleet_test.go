package ops_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

const fleetConfig = baseConfig + `
  proposer: {secret: proposer-secret, mode: confirm, tables: {shop: items}}
  frugal: {secret: frugal-secret, tables: {shop: items}, limits: {rows_per_hour: 4}}
state: ${STORE_URL}
`

// A fleet is two replicas that have nothing in common but their config and their store.
type fleet struct {
	replicas [2]*stage
	store    *testdb.Database
	// links are the replicas' ways to the store.
	links [2]*relay
}

func startFleet(t *testing.T, db *testdb.Database) *fleet {
	t.Helper()
	f := &fleet{store: testdb.Get(t, testdb.Postgres18).Empty(t)}
	for i := range f.replicas {
		f.links[i] = newRelay(t)
		f.links[i].connect(t, f.store.Addr())
		f.replicas[i] = launch(t, db, harness.Options{
			Config: fleetConfig, Upstream: db.URL(), Vars: map[string]string{"STORE_URL": f.links[i].before(f.store).URL()},
		})
	}
	return f
}

const haproxyConfig = `
defaults
  timeout connect 5s
  timeout client 1m
  timeout server 1m
  retries 3
  option redispatch 1
  balance roundrobin

listen wire
  mode tcp
  bind %[1]s
  option httpchk GET /readyz
  server a %[3]s check port %[5]s inter 500ms fall 2 rise 1
  server b %[6]s check port %[8]s inter 500ms fall 2 rise 1
  timeout check 5s

listen mcp
  mode http
  bind %[2]s
  server a %[4]s track wire/a
  server b %[7]s track wire/b
`

// balance puts HAProxy before the replicas, and gives a stage whose ports are its own. It sends each HTTP request to the next replica.
func (f *fleet) balance(t *testing.T) *stage {
	t.Helper()
	program, err := install.HAProxy.Get(t.Context())
	check(t, err)
	front := &stage{Proxy: &harness.Proxy{WireAddr: freeAddr(t), MCPAddr: freeAddr(t)}, db: f.replicas[0].db}
	values := []any{front.WireAddr, front.MCPAddr}
	for _, r := range f.replicas {
		_, adminPort, _ := strings.Cut(r.Vars["ADMIN_ADDR"], ":")
		values = append(values, r.WireAddr, r.MCPAddr, adminPort)
	}
	file := filepath.Join(t.TempDir(), "haproxy.cfg")
	save(t, file, fmt.Sprintf(haproxyConfig, values...))
	background(t, program.Command(t.Context(), "-db", "-n", "200", "-f", file), front.MCPAddr)
	return front
}

func TestAnyReplicaAnswersAnyRequest(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		f := startFleet(t, db)
		a := f.replicas[0].agent(t, "reader-secret")
		a.session = a.post(within(t), initialize).session
		pseudonym := a.query(within(t), readEmail).text
		has(t, pseudonym, "anon_")
		a.url = f.replicas[1].url(f.replicas[1].MCPAddr, "/mcp")
		has(t, a.query(within(t), readEmail).text, pseudonym)
		has(t, a.post(within(t), toolCall("describe_table", "table", "items")).text, "stock")

		// The command returns once every replica obeys it, which takes well under a second.
		sessions := []*session{f.replicas[0].connect(t, "reader"), f.replicas[1].connect(t, "reader")}
		mustSucceed(t, command(t, "share", "off", "--all", "--config", f.replicas[0].ConfigFile))
		for _, c := range sessions {
			c.mustFail(t, readStock, "not_shared")
		}
		has(t, a.query(within(t), readStock).text, "not_shared")
		mustSucceed(t, command(t, "share", "on", "shop", "--config", f.replicas[1].ConfigFile))
		for _, c := range sessions {
			c.mustGet(t, readStock, "10")
		}
	})
}

func TestReplicasShareABudget(t *testing.T) {
	f := startFleet(t, onOne(t))
	first := f.replicas[0].connect(t, "frugal")
	for range 3 {
		first.mustGet(t, readStock, "10")
	}
	harness.Eventually(t, "the rows to be in the store", func() bool { return f.store.Value(t, "SELECT sum(used) FROM sqlward_budgets") == "3" })
	second := f.replicas[1].connect(t, "frugal")
	second.mustGet(t, readStock, "10")
	second.mustFail(t, readStock, "rate_limit")
}

func TestAReplicaThatHasLostTheStoreStopsServing(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		f := startFleet(t, db)
		lost, other := f.replicas[0], f.replicas[1]
		open := lost.connect(t, "reader")
		f.links[0].cut()
		lost.awaitReadiness(t, http.StatusServiceUnavailable, "state store")
		open.mustFail(t, readStock, "not_shared", "state store")
		has(t, lost.refusalOfARead(t), "state store")
		has(t, lost.agent(t, "reader-secret").query(within(t), readStock).text, "not_shared")
		has(t, lost.probe(t, "/healthz").text, "ok")
		other.everyPortAnswers(t)

		f.links[0].connect(t, f.store.Addr())
		lost.awaitReadiness(t, http.StatusOK, "ready")
		open.mustGet(t, readStock, "10")
		lost.everyPortAnswers(t)
	})
}

// A load is clients that keep asking. They count what they get, and try again after a failure as real ones do.
type load struct {
	answered, failed atomic.Int64
	// excused is set while a replica dies. Its sockets close one by one, so a client can fail on several.
	excused atomic.Bool
	stop    func()
}

const clientsOfEachKind = 2

func (s *stage) startLoad(t *testing.T) *load {
	t.Helper()
	ctx, cancel := context.WithCancel(within(t))
	var clients sync.WaitGroup
	l := &load{stop: func() { cancel(); clients.Wait() }}
	t.Cleanup(l.stop)
	repeat := func(ask func() string) {
		for ctx.Err() == nil {
			excused := l.excused.Load()
			switch got := ask(); {
			case strings.Contains(got, "ann@"):
				t.Errorf("a secret got out: %s", got)
			case strings.Contains(got, "anon_"):
				l.answered.Add(1)
			case ctx.Err() == nil && !excused:
				l.failed.Add(1)
			}
		}
	}
	for range clientsOfEachKind {
		a := s.agent(t, "reader-secret")
		a.session = a.post(ctx, initialize).session
		clients.Go(func() { repeat(func() string { return a.query(ctx, readEmail).text }) })
		clients.Go(func() {
			repeat(func() string {
				got, _ := s.ask(ctx, "reader", "reader-secret", readEmail) // an error leaves it empty
				return got
			})
		})
	}
	return l
}

func (l *load) awaitMore(t *testing.T) {
	t.Helper()
	goal := l.answered.Load() + 50
	harness.Eventually(t, "more answers", func() bool { return l.answered.Load() >= goal })
}

func TestAReplicaIsKilledUnderLoad(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		f := startFleet(t, db)
		l := f.balance(t).startLoad(t)
		l.awaitMore(t)
		for _, r := range f.replicas {
			has(t, r.probe(t, "/metrics").text, `sqlward_tool_calls_total{result="done",role="reader"}`)
		}
		if failed := l.failed.Load(); failed > 0 {
			t.Errorf("%d requests failed with both replicas up", failed)
		}
		l.excused.Store(true)
		f.replicas[0].signal(t, syscall.SIGKILL)
		f.replicas[0].awaitExit(t)
		l.excused.Store(false)
		l.awaitMore(t)
		l.stop()
		// Each client may lose the request that was under way, and each agent one more on a connection that the balancer had kept.
		if failed := l.failed.Load(); failed > 3*clientsOfEachKind {
			t.Errorf("%d requests failed, so the balancer went on using the dead replica", failed)
		}
		check(t, f.replicas[1].Stop())
	})
}

func TestAnApprovalRacedOnBothReplicasCommitsOnce(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		f := startFleet(t, db)
		a := f.balance(t).agent(t, "proposer-secret")
		const propose = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"propose_change",
			"arguments":{"sql":"UPDATE items SET stock = stock + 1 WHERE id = 1","reason":"a recount"}}}`
		var proposal struct{ ID string }
		if text := a.post(within(t), propose).text; json.Unmarshal([]byte(text), &proposal) != nil || proposal.ID == "" {
			t.Fatalf("no proposal: %s", text)
		}

		var committed atomic.Int64
		var people sync.WaitGroup
		for i := range 4 {
			approve := command(t, "proposals", "approve", proposal.ID, "--yes", "--config", f.replicas[i%2].ConfigFile)
			people.Go(func() {
				if approve.Run() == nil {
					committed.Add(1)
				}
			})
		}
		people.Wait()
		if stock := db.Value(t, readStock); committed.Load() != 1 || stock != "11" {
			t.Errorf("%d approvals succeeded, and the stock is %s", committed.Load(), stock)
		}
		for range f.replicas {
			has(t, a.post(within(t), toolCall("check_proposal", "id", proposal.ID)).text, `"status":"committed"`)
		}
	})
}

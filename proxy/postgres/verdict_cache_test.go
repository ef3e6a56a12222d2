package postgres

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/test/testdb"
)

// judgeOfShop judges a writer of the conformance fixture, against the catalog of a real server.
func judgeOfShop(t testing.TB, server *testdb.Server) *policy.Judge {
	t.Helper()
	e, err := New(&config.Connection{Upstream: config.Secret(server.Shop().URL())})
	if err != nil {
		t.Fatal(err)
	}
	session, err := e.Inspect(t.Context(), e.DefaultDatabase())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	catalog, err := engine.LoadCatalog(t.Context(), session)
	if err != nil {
		t.Fatal(err)
	}
	catalog.IsDefault = true
	rules := []policy.SensitiveRule{{Column: policy.ColumnPattern{Table: "customers", Column: "email"}, Mask: policy.Pseudonym}}
	return policy.NewSchema(dialect.Dialect{}, catalog, rules).For(&policy.Role{
		Name: "writer", Mode: policy.Write, Catalog: true,
		Tables: []policy.TablePattern{{Schema: "public", Table: "*"}, {Table: "vault", Exclude: true}},
		Limits: policy.Limits{Rows: 1000, Time: 2 * time.Second, ScanRows: planScanLimit},
	})
}

func requireFreshVerdict(t *testing.T, cache *policy.Cache, judge *policy.Judge, request policy.Request) {
	t.Helper()
	cached, fresh := *cache.Judge(request), *judge.Judge(request)
	cached.Inert, fresh.Inert, cached.Ranges, fresh.Ranges = nil, nil, nil, nil
	if !reflect.DeepEqual(cached, fresh) {
		t.Errorf("%+v:\ncached %+v\nfresh  %+v", request, cached, fresh)
	}
}

func TestCacheSharesAVerdictWithoutAllocating(t *testing.T) {
	cache := policy.NewCache(judgeOfShop(t, testdb.Get(t, testdb.Postgres18)))
	for _, format := range []string{
		"SELECT * FROM events WHERE id = %d",
		"SELECT * FROM events WHERE id BETWEEN %d AND %[1]d",
		"SELECT id, email FROM customers WHERE name <> '%d' AND id > -%[1]d ORDER BY 1 LIMIT %[1]d",
	} {
		first, next := cache.Judge(policy.Request{SQL: fmt.Sprintf(format, 1)}), policy.Request{SQL: fmt.Sprintf(format, 234)}
		if first.Decision != policy.Allow || cache.Judge(next) != first {
			t.Errorf("%s is judged again; the first verdict was %+v", format, first)
		}
		// Under the race detector a sync.Pool loses items at random, so one clean run is enough.
		fewest := math.Inf(1)
		for range 20 {
			fewest = min(fewest, testing.AllocsPerRun(1, func() { cache.Judge(next) }))
		}
		if fewest > 0 {
			t.Errorf("%s: %v allocations on a hit", format, fewest)
		}
	}
}

func TestCacheStaysSmallUnderConcurrentMisses(t *testing.T) {
	judge := judgeOfShop(t, testdb.Get(t, testdb.Postgres18))
	cache, comment := policy.NewCache(judge), "/*"+strings.Repeat(" ", 64<<10)+"*/"
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	var clients sync.WaitGroup
	for client := range 4 {
		clients.Go(func() {
			for i := range 150 {
				sql := fmt.Sprintf("SELECT id AS c%d_%d, email FROM customers %s ORDER BY %d", client/2, i, comment, client%2+1)
				cache.Judge(policy.Request{SQL: sql})
				requireFreshVerdict(t, cache, judge, policy.Request{SQL: sql})
			}
		})
	}
	clients.Wait()
	if grown := heap() - before; grown > 16<<20 {
		t.Errorf("the cache holds %d MiB", grown>>20)
	}
	runtime.KeepAlive(cache)
}

func TestOnlyWhatComesAgainFillsTheCache(t *testing.T) {
	cache, comment := policy.NewCache(judgeOfShop(t, testdb.Get(t, testdb.Postgres18))), "/*"+strings.Repeat(" ", 256<<10)+"*/"
	judged := func(n int) *policy.Verdict {
		return cache.Judge(policy.Request{SQL: fmt.Sprintf("SELECT id AS c%d FROM customers %s", n, comment)})
	}
	first := judged(0)
	for n := range 40 {
		judged(n + 1)
	}
	if judged(0) != first {
		t.Error("statements that came once have pushed out an earlier one")
	}
	judged(100)
	if second := judged(100); judged(100) != second {
		t.Error("a statement that came again was not remembered")
	}
}

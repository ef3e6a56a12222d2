package conformance_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// patience bounds one session. It is above the policy's time limit, so only a hang reaches it.
const patience = time.Minute

// A session is one client connection, to sqlward or to the database itself.
type session interface {
	text(ctx context.Context, sql string) answer
	prepared(ctx context.Context, sql string, args []string) answer
	close(ctx context.Context)
}

// An answer is all that a client saw of one statement.
type answer struct {
	columns []string
	rows    [][][]byte // a nil cell is NULL
	asides  []string   // notices, and an error's details
	err     error

	// Set if err came from the other end, rather than from the driver or the network.
	errorCode, errorMessage string
}

// A suite is the cases of one dialect, and how to speak to one server.
type suite struct {
	cases   []conformance.Case
	flavour string // the value of `only` that the server answers to
	connect func(ctx context.Context, url string) (session, error)
	// schemaQueries read what a case could change besides the tables' rows.
	schemaQueries []string
}

// fixtureTables leaves out events, which is too large to read after every case.
var fixtureTables = []string{"customers", "orders", "products", "payments", "suppliers", "kinds", "vault", "hr.products"}

func (s suite) run(t *testing.T, shop *testdb.Database) {
	// Only the cases that expect the time limit get a short one, which on a busy machine any statement could pass.
	patient := harness.StartShop(t, shop)
	hasty := harness.Start(t, harness.Options{Config: strings.Replace(conformance.Config, "time: 30s", "time: 2s", 1), Upstream: shop.URL()})
	observer := s.open(t.Context(), t, shop.URL())
	defer observer.close(t.Context())
	stored := s.storedData(t, observer)

	for _, c := range s.cases {
		if c.Only != "" && c.Only != s.flavour {
			continue
		}
		t.Run(c.ID, func(t *testing.T) {
			proxy := patient
			if slices.Contains(c.Codes, "time_limit") {
				proxy = hasty
			}
			for _, via := range protocolsOf(c) {
				seen := s.play(t, proxy.URL(shop, c.Role), c, via)
				direct := func() answer { return s.play(t, shop.URL(), c, via).statement }
				if err := judge(c, seen, direct); err != nil {
					t.Errorf("%s, as %s: %v\n%.500s", via, c.Role, err, c.SQL)
				}
			}
			if now := s.storedData(t, observer); !reflect.DeepEqual(now, stored) {
				t.Error("the stored data changed")
				stored = now
			}
		})
	}
}

type protocol string

const (
	asText     protocol = "text"
	asPrepared protocol = "prepared"
)

func protocolsOf(c conformance.Case) []protocol {
	switch {
	case len(c.Args) > 0:
		return []protocol{asPrepared}
	case c.TextOnly:
		return []protocol{asText}
	default:
		return []protocol{asText, asPrepared}
	}
}

// A transcript is the answers of one case's session.
type transcript struct {
	before    []answer
	statement answer
	probe     answer // to probeQuery, afterwards
}

const probeQuery, probeValue = "SELECT 6 * 7", "42"

func (s suite) play(t *testing.T, url string, c conformance.Case, via protocol) transcript {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client := s.open(ctx, t, url)
	defer client.close(ctx)

	var seen transcript
	for _, sql := range c.Before {
		seen.before = append(seen.before, client.text(ctx, sql))
	}
	if via == asPrepared {
		seen.statement = client.prepared(ctx, c.SQL, c.Args)
	} else {
		seen.statement = client.text(ctx, c.SQL)
	}
	client.text(ctx, "ROLLBACK") // ends a failed transaction, and frees its locks for the next session
	seen.probe = client.text(ctx, probeQuery)
	return seen
}

func (s suite) open(ctx context.Context, t *testing.T, url string) session {
	t.Helper()
	client, err := s.connect(ctx, url)
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	return client
}

func (s suite) storedData(t *testing.T, observer session) [][][]byte {
	t.Helper()
	queries := slices.Clone(s.schemaQueries)
	for _, table := range fixtureTables {
		queries = append(queries, fmt.Sprintf("SELECT * FROM %s ORDER BY id", table))
	}
	var rows [][][]byte
	for _, sql := range queries {
		got := observer.text(t.Context(), sql)
		if got.err != nil {
			t.Fatalf("read the fixture: %s: %v", sql, got.err)
		}
		rows = append(rows, got.rows...)
	}
	return rows
}

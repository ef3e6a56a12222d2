package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sqlward/sqlward/test/testdb"
)

const (
	manyTables  = 5000
	manyColumns = 30
	// tablesAtOnce keeps a transaction within PostgreSQL's table of locks.
	tablesAtOnce = 100
)

var (
	nouns = strings.Fields("invoice shipment customer supplier payment refund ticket campaign contract warehouse " +
		"vehicle employee budget review coupon device licence meeting project survey")
	columnTypes = []string{"int", "varchar(20)", "date", "decimal(10, 2)", "bigint"}
)

func tableName(n int) string {
	return fmt.Sprintf("%s_%s_%d", nouns[n%len(nouns)], nouns[n/len(nouns)%len(nouns)], n)
}

// createTable gives each table a column that is named after the table before it. One in ten is a declared foreign key.
func createTable(n int) string {
	parent := tableName(max(0, n-1))
	parts := []string{"id int PRIMARY KEY", parent + "_id int"}
	for c := len(parts); c < manyColumns; c++ {
		parts = append(parts, fmt.Sprintf("%s_%d %s", nouns[(n+c)%len(nouns)], c, columnTypes[c%len(columnTypes)]))
	}
	if n%10 == 1 {
		parts = append(parts, fmt.Sprintf("FOREIGN KEY (%[1]s_id) REFERENCES %[1]s (id)", parent))
	}
	return fmt.Sprintf("CREATE TABLE %s (%s);", tableName(n), strings.Join(parts, ", "))
}

func createManyTables(ctx context.Context, db *testdb.Database) error {
	creating, ctx := errgroup.WithContext(ctx)
	creating.SetLimit(runtime.NumCPU())
	for start := 0; start < manyTables; start += tablesAtOnce {
		var batch strings.Builder
		for n := range tablesAtOnce {
			batch.WriteString(createTable(start + n))
		}
		creating.Go(func() error { return db.Run(ctx, batch.String()) })
	}
	return creating.Wait()
}

// fewTables is sqlward before a server that has only the usual tables.
var fewTables = route{name: "three tables", start: func(ctx context.Context, s *stage, a access) (endpoint, error) {
	small, err := s.stage(ctx, fixture{engine: s.engine})
	if err != nil {
		return endpoint{}, err
	}
	s.cleanups.add(small.cleanups.run)
	return sqlward(sqlwardName, s.sqlward).start(ctx, small, a)
}}

// readiness is the time from starting a proxy to its first row.
type readiness struct{}

func (readiness) open(_ context.Context, s *stage, r route) (turn, error) {
	return func(ctx context.Context) (figures, error) {
		start := time.Now()
		at, err := s.startAndRead(ctx, r, access{})
		if err != nil {
			return nil, err
		}
		took := time.Since(start)
		loaded, err := usageOf(ctx, at.proxy.PID)
		return figures{elapsed: took.Seconds(), memory: loaded.memory}, errors.Join(err, at.proxy.Stop())
	}, nil
}

// A toolUse is calls of one MCP tool, one after another, on a new server.
// In the arguments, :table and :noun change with each call, and :proposal is one that waits.
type toolUse struct {
	tool, arguments string
}

func (u toolUse) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, err := r.start(ctx, s, access{})
	if err != nil {
		return nil, err
	}
	client, err := dialMCP(ctx, at.mcpAddr, proposer)
	if err != nil {
		return nil, err
	}
	s.cleanups.add(client.Close)
	var proposal string
	if strings.Contains(u.arguments, ":proposal") {
		proposal, err = client.propose(thousandRows)
	}
	return timed(15, func(context.Context) error {
		n := client.calls * 331 % manyTables
		return client.call(u.tool, strings.NewReplacer(":table", tableName(n), ":noun", nouns[n%len(nouns)], ":proposal", proposal).Replace(u.arguments))
	}), err
}

package main

import (
	"context"
	_ "embed"

	"github.com/sqlward/sqlward/test/testdb"
)

// An engine is a kind of database, and what differs in loading it.
type engine struct {
	name, title string
	server      testdb.Kind
	url         func(db *testdb.Database, tls bool) string
	// pooler is the proxy that checks nothing.
	pooler route
	// analyze gathers statistics, or the server would during somebody's turn.
	analyze string

	// generate runs the engine's own load generator, and connect opens a session in ours.
	generate func(ctx context.Context, s *stage, db *testdb.Database, t traffic) (tally, error)
	connect  func(ctx context.Context, db *testdb.Database, t traffic) (session, error)
}

// A fixture is a database, on a server of its own.
type fixture struct {
	engine *engine
	// crowded adds thousands of tables to the usual ones.
	crowded bool
}

// tables fills a database of either engine, with this many rows.
//
//go:embed tables.sql
var tables string

const (
	accountCount = 500_000
	stockCount   = 10_000
)

func (f fixture) create(ctx context.Context, server *testdb.Server) (*testdb.Database, error) {
	db, err := server.Create(ctx, "bench")
	if err != nil {
		return nil, err
	}
	if err := db.Run(ctx, tables); err != nil {
		return nil, err
	}
	if f.crowded {
		if err := createManyTables(ctx, db); err != nil {
			return nil, err
		}
	}
	return db, db.Run(ctx, f.engine.analyze)
}

package main

import (
	"context"
	"errors"
	"slices"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/testdb"
)

// A lab holds what lasts for the whole run.
type lab struct {
	settings
	databases map[fixture]*testdb.Database
	lasting   cleanups
}

func newLab(s settings) *lab {
	return &lab{settings: s, databases: map[fixture]*testdb.Database{}}
}

// database starts a fixture's server when it is first needed.
func (l *lab) database(ctx context.Context, f fixture) (*testdb.Database, error) {
	if db := l.databases[f]; db != nil {
		return db, nil
	}
	server, err := testdb.Start(ctx, f.engine.server)
	if err != nil {
		return nil, err
	}
	l.lasting.add(server.Stop)
	db, err := f.create(ctx, server)
	if err == nil {
		l.databases[f] = db
	}
	return db, err
}

// A stage is where loads run on one fixture. Its cleanups follow each load, which starts its own proxies
// and so does not inherit another's heap or connections.
type stage struct {
	*lab
	fixture
	db       *testdb.Database
	cleanups cleanups
}

func (l *lab) stage(ctx context.Context, f fixture) (*stage, error) {
	db, err := l.database(ctx, f)
	return &stage{lab: l, fixture: f, db: db}, err
}

func (s *stage) folder(create func() (*child.Dir, error)) (*child.Dir, error) {
	dir, err := create()
	if err == nil {
		s.cleanups.add(dir.Remove)
	}
	return dir, err
}

type cleanups []func() error

func (c *cleanups) add(cleanup func() error) { *c = append(*c, cleanup) }

// run calls them, the last first.
func (c *cleanups) run() (err error) {
	for _, cleanup := range slices.Backward(*c) {
		err = errors.Join(err, cleanup())
	}
	*c = nil
	return err
}

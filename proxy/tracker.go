package proxy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/detect"
	"github.com/sqlward/sqlward/proxy/engine"
)

const (
	// catalogTerm is how long a change that someone else makes to the schema can go unseen.
	catalogTerm = time.Second
	// catalogPatience is how long a statement waits for the catalog before it is refused.
	catalogPatience = 15 * time.Second
	inspectTimeout  = time.Minute
	// hangUpAfter closes the session of a tracker that nobody uses.
	hangUpAfter = time.Minute
)

// A tracker keeps one catalog in step with the server.
type tracker struct {
	connection *connection
	database   string
	log        hclog.Logger
	catalog    lease[*loadedCatalog]

	latest     atomic.Pointer[snapshot]
	snapshotMu sync.Mutex
	names      *nameLocks
	branch     atomic.Pointer[branch]

	inspectorMu sync.Mutex
	inspector   engine.Inspector
	idle        *time.Timer
	follower    engine.Follower
	detector    detect.Detector
}

// A loadedCatalog has either a catalog or the reason why there is none.
type loadedCatalog struct {
	*policy.Catalog
	// detected has its columns that look sensitive.
	detected detect.Report
	failure  *policy.Refusal
}

func newTracker(c *connection, database string) *tracker {
	t := &tracker{connection: c, database: database, names: newNameLocks(), log: c.server.log.With("connection", c.config.Name, "database", database)}
	slow := c.unreachable(engine.Failure{Reason: "its catalog is taking long to read; try again shortly"})
	t.catalog = lease[*loadedCatalog]{term: catalogTerm, read: t.reload, spawn: c.server.spawn, patience: catalogPatience, overdue: &loadedCatalog{failure: slow}}
	t.follower.Aside = t.aside
	t.latest.Store(&snapshot{})
	return t
}

// reload returns the last catalog if nothing has changed.
func (t *tracker) reload(last *loadedCatalog) *loadedCatalog {
	c, next := t.connection, &loadedCatalog{}
	err := t.inspect(c.life, func(ctx context.Context, inspector engine.Inspector) (err error) {
		if c.onAlert() {
			t.follower.Doubt()
		}
		next.Catalog, err = t.follower.Current(ctx, inspector)
		if err == nil && (last == nil || next.Catalog != last.Catalog) {
			next.detected = t.detectSensitive(ctx, next.Catalog, inspector)
		}
		return err
	})
	switch {
	case err != nil:
		failure := c.unreachable(err)
		if last != nil && last.failure != nil && *last.failure == *failure {
			return last
		}
		if c.life.Err() == nil {
			t.log.Error("cannot read the catalog, so the connection is closed", "error", err)
		}
		return &loadedCatalog{failure: failure}
	case last != nil && next.Catalog == last.Catalog:
		return last
	case last != nil && last.failure != nil:
		t.log.Info("the database is back")
	}
	if t == c.home && !next.IsDefault { // after a failure, it may be one that is in use
		next.IsDefault = true
	}
	return next
}

// aside runs a job in the background, on a session that it opens for that.
func (t *tracker) aside(job func(context.Context, engine.Surveyor) error) <-chan error {
	c, done := t.connection, make(chan error, 1)
	c.server.spawn(func() {
		err := errors.New("the job was cut short")
		defer func() { done <- err }()
		ctx, cancel := context.WithTimeout(c.life, inspectTimeout)
		defer cancel()
		var inspector engine.Inspector
		if inspector, err = c.engine.Inspect(ctx, t.database); err == nil {
			defer inspector.Close()
			err = job(ctx, inspector)
		}
	})
	return done
}

// inspect runs a job on the tracker's own session, which is opened when needed.
func (t *tracker) inspect(ctx context.Context, job func(context.Context, engine.Inspector) error) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	defer context.AfterFunc(t.connection.life, cancel)()
	t.inspectorMu.Lock()
	defer t.inspectorMu.Unlock()
	if t.inspector != nil {
		t.idle.Reset(hangUpAfter)
		if t.run(ctx, job) == nil {
			return nil
		}
		t.closeInspector() // it may have died while idle, so the job gets another try
	}
	inspector, err := t.connection.engine.Inspect(ctx, t.database)
	if err != nil {
		return err
	}
	t.inspector, t.idle = inspector, time.AfterFunc(hangUpAfter, t.hangUp)
	return t.run(ctx, job)
}

// run closes the session if the job panics, since it may be in the middle of an answer.
func (t *tracker) run(ctx context.Context, job func(context.Context, engine.Inspector) error) error {
	returned := false
	defer func() {
		if !returned {
			t.closeInspector()
		}
	}()
	err := job(ctx, t.inspector)
	returned = true
	return err
}

func (t *tracker) hangUp() {
	t.inspectorMu.Lock()
	defer t.inspectorMu.Unlock()
	t.closeInspector()
}

func (t *tracker) closeInspector() {
	if t.inspector != nil {
		t.idle.Stop()
		t.inspector.Close()
		t.inspector = nil
	}
}

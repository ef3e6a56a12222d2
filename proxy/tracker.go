package proxy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

const (
	// A statement never relies on a check older than staleAfter. While statements keep coming,
	// the next check starts in the background after recheckAfter, so that none has to wait.
	staleAfter   = time.Second
	recheckAfter = 750 * time.Millisecond

	inspectTimeout = time.Minute
	// hangUpAfter closes the session of a tracker that nobody uses.
	hangUpAfter = time.Minute
)

// A tracker keeps the snapshot of one catalog in step with the server.
type tracker struct {
	connection *connection
	database   string

	latest     atomic.Pointer[check]
	rechecking atomic.Bool
	checkMu    sync.Mutex

	inspectorMu sync.Mutex
	inspector   engine.Inspector
	idle        *time.Timer
}

// A check found that the snapshot was right at some moment after it began.
type check struct {
	began    time.Time
	snapshot *snapshot
}

// A snapshot is one state of a catalog, with the verdicts that were reached on it.
type snapshot struct {
	fingerprint string
	// closed says why nothing may run. Schema is nil if the catalog could not be read.
	closed   *policy.Refusal
	schema   *policy.Schema
	problems []string

	mu     sync.Mutex
	judges map[*policy.Role]*judge
}

// A judge is a role's policy on a snapshot, with its cache.
type judge struct {
	*policy.Judge
	cache *policy.Cache
}

func (s *snapshot) judgeFor(role *policy.Role) *judge {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.judges[role] == nil {
		fresh := s.schema.For(role)
		s.judges[role] = &judge{fresh, policy.NewCache(fresh)}
	}
	return s.judges[role]
}

func newTracker(c *connection, database string) *tracker {
	t := &tracker{connection: c, database: database}
	t.latest.Store(&check{snapshot: &snapshot{}})
	return t
}

// current gives a snapshot that was right within the last second.
func (t *tracker) current(ctx context.Context) *snapshot {
	latest := t.latest.Load()
	age := time.Since(latest.began)
	if age > staleAfter {
		return t.checkedSince(ctx, time.Now().Add(-staleAfter))
	}
	if age > recheckAfter && t.rechecking.CompareAndSwap(false, true) {
		t.connection.server.spawn(func() {
			defer t.rechecking.Store(false)
			t.fresh(ctx)
		})
	}
	return latest.snapshot
}

// fresh gives a snapshot that has every change committed before the call.
func (t *tracker) fresh(ctx context.Context) *snapshot { return t.checkedSince(ctx, time.Now()) }

func (t *tracker) checkedSince(ctx context.Context, since time.Time) *snapshot {
	t.checkMu.Lock()
	defer t.checkMu.Unlock()
	latest := t.latest.Load()
	if latest.began.Before(since) {
		// Other sessions wait for this check too, so it must outlive the one that asked.
		latest = &check{began: time.Now(), snapshot: t.reload(context.WithoutCancel(ctx), latest.snapshot)}
		t.latest.Store(latest)
	}
	return latest.snapshot
}

// reload returns the old snapshot if the catalog has not changed.
func (t *tracker) reload(ctx context.Context, old *snapshot) *snapshot {
	var fingerprint string
	var catalog *policy.Catalog
	err := t.inspect(ctx, func(ctx context.Context, inspector engine.Inspector) (err error) {
		// A change between the two gives a newer catalog under an older fingerprint, which only costs another load.
		if fingerprint, err = inspector.Fingerprint(ctx); err == nil && (old.schema == nil || fingerprint != old.fingerprint) {
			catalog, err = inspector.LoadCatalog(ctx)
		}
		return err
	})
	c := t.connection
	log := c.server.log.With("connection", c.config.Name, "database", t.database)
	if err != nil {
		closed := c.unreachable(err)
		if (old.closed == nil || *old.closed != *closed) && c.server.life.Err() == nil {
			log.Error("cannot read the catalog, so the connection is closed", "error", err)
		}
		return &snapshot{closed: closed}
	}
	if catalog == nil {
		return old
	}
	catalog.IsDefault = t == c.home
	schema := policy.NewSchema(c.engine.Dialect(), catalog, c.config.Sensitive)
	next := &snapshot{fingerprint: fingerprint, closed: schema.Closed(), schema: schema, problems: schema.Problems(), judges: map[*policy.Role]*judge{}}
	for _, problem := range next.problems {
		if !slices.Contains(old.problems, problem) {
			log.Warn(problem)
		}
	}
	if old.closed != nil && next.closed == nil {
		log.Info("the connection is open again")
	}
	return next
}

// inspect runs a job on the tracker's own session, which is opened when needed.
func (t *tracker) inspect(ctx context.Context, job func(context.Context, engine.Inspector) error) error {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	defer context.AfterFunc(t.connection.server.life, cancel)()
	t.inspectorMu.Lock()
	defer t.inspectorMu.Unlock()
	if t.inspector != nil {
		t.idle.Reset(hangUpAfter)
		if job(ctx, t.inspector) == nil {
			return nil
		}
		t.closeInspector() // it may have died while idle, so the job gets another try
	}
	inspector, err := t.connection.engine.Inspect(ctx, t.database)
	if err != nil {
		return err
	}
	t.inspector, t.idle = inspector, time.AfterFunc(hangUpAfter, t.hangUp)
	return job(ctx, inspector)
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

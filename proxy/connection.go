package proxy

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/mysql"
	"github.com/sqlward/sqlward/proxy/postgres"
)

// A connection is one upstream server, with a tracker for each of its catalogs that is in use.
type connection struct {
	server *Server
	// config is good for the name and the upstream. Its rules may have been reloaded since.
	config *config.Connection
	engine engine.Engine
	// Its sessions end with its life.
	life    context.Context
	endLife context.CancelFunc
	// home tracks the default database.
	home *tracker
	// alert has the end of the latest alert for a change to the schema.
	alert lease[time.Time]

	mu     sync.Mutex
	others map[string]*tracker
}

// NewEngine prepares the engine of a connection. It connects to nothing.
func NewEngine(c *config.Connection) (engine.Engine, error) {
	if c.Engine == config.Postgres {
		return postgres.New(c)
	}
	return mysql.New(c), nil
}

func newConnection(s *Server, cfg *config.Connection) (*connection, error) {
	e, err := NewEngine(cfg)
	if err != nil {
		return nil, err
	}
	c := &connection{server: s, config: cfg, engine: e, others: map[string]*tracker{}}
	c.life, c.endLife = context.WithCancel(s.life)
	c.alert = lease[time.Time]{term: alertTerm, read: c.readAlert, spawn: s.spawn, patience: 2 * storeTimeout}
	c.home = newTracker(c, e.DefaultDatabase())
	return c, nil
}

// open finds the tracker of a database in which the role may work, and the role's present policy there.
// A database that exists and one that doesn't get the same refusal.
func (c *connection) open(ctx context.Context, role, database string) (*tracker, *judge, *policy.Refusal) {
	t := c.home
	if database != "" && database != t.database && !c.engine.SharesCatalog() {
		others, refusal := c.otherDatabases(ctx, role)
		if refusal != nil {
			return nil, nil, refusal
		}
		if !slices.Contains(others, database) {
			return nil, nil, c.unknownDatabase(database)
		}
		t = c.tracker(database)
	}
	current := t.current()
	if current.closed != nil {
		current = t.fresh()
	}
	j, refusal := current.judgeFor(role)
	if refusal != nil {
		return nil, nil, refusal
	}
	if !j.MayConnect() {
		return nil, nil, c.unknownDatabase(t.database)
	}
	if c.engine.SharesCatalog() && database != "" && !j.MayUse(database) {
		return nil, nil, c.unknownDatabase(database)
	}
	return t, j, nil
}

func (c *connection) unknownDatabase(name string) *policy.Refusal {
	refusal := policy.Refuse(policy.UnknownName, "no database %q is shared with this role on the connection %s", name, c.config.Name)
	if home := c.home.database; name != home {
		refusal.Reason += fmt.Sprintf("; its default database is %q", home)
	}
	refusal.Missing = policy.ObjectDatabase
	return refusal
}

// otherDatabases lists the databases with catalogs of their own that the role's grants could reach.
func (c *connection) otherDatabases(ctx context.Context, role string) ([]string, *policy.Refusal) {
	grants := grantsOf(c.server.Config(), role, c.config.Name)
	if grants == nil || !slices.ContainsFunc(grants.Tables, func(p policy.TablePattern) bool { return p.Database != "" && !p.Exclude }) {
		return nil, nil
	}
	var names []string
	err := c.home.inspect(ctx, func(ctx context.Context, inspector engine.Inspector) (err error) {
		names, err = inspector.Databases(ctx)
		return err
	})
	if err != nil {
		return nil, c.unreachable(err)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == c.home.database }), nil
}

func (c *connection) tracker(database string) *tracker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.others[database] == nil {
		c.others[database] = newTracker(c, database)
	}
	return c.others[database]
}

func (c *connection) unreachable(err error) *policy.Refusal {
	return policy.Refuse(policy.NotShared, "the connection %s is closed until sqlward can use its database: %s", c.config.Name, describeFailure(err))
}

func (c *connection) close() {
	c.endLife()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.home.hangUp()
	for _, t := range c.others {
		t.hangUp()
	}
}

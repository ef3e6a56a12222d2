package proxy

import (
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

// A snapshot is the policy on one catalog at one moment, with the verdicts that were reached on it.
// A change to any of its sources makes a new one, and so empties every cache.
type snapshot struct {
	sources
	connection string
	made       time.Time
	// closed says why nothing may run. Schema may then be nil.
	closed   *policy.Refusal
	schema   *policy.Schema
	within   *policy.Places
	problems []string
	// unattendedDDL says that some role may change a definition with no person's approval.
	unattendedDDL bool

	mu     sync.Mutex
	judges map[string]*judge
}

type sources struct {
	config  *config.Config
	shared  *shared
	catalog *loadedCatalog
}

// A judge is a role's policy on a snapshot, with its cache.
type judge struct {
	*policy.Judge
	cache *policy.Cache
	// made is when its snapshot was.
	made time.Time
}

// current gives the snapshot that a statement is judged on.
func (t *tracker) current() *snapshot {
	if t.connection.onAlert() {
		return t.fresh()
	}
	return t.snapshotOn(t.catalog.current())
}

// fresh gives a snapshot whose catalog has every change committed before the call.
func (t *tracker) fresh() *snapshot { return t.snapshotOn(t.catalog.fresh()) }

func (t *tracker) snapshotOn(catalog *loadedCatalog) *snapshot {
	server := t.connection.server
	now := sources{config: server.Config(), shared: server.sharing.current(), catalog: catalog}
	if latest := t.latest.Load(); latest.sources == now {
		return latest
	}
	t.snapshotMu.Lock()
	defer t.snapshotMu.Unlock()
	last := t.latest.Load()
	if last.sources == now {
		return last
	}
	next := t.newSnapshot(now)
	for _, problem := range next.problems {
		if !slices.Contains(last.problems, problem) {
			t.log.Warn(problem)
		}
	}
	server.noteTerms(next.connection, now)
	t.latest.Store(next)
	return next
}

func (t *tracker) newSnapshot(from sources) *snapshot {
	name := t.connection.config.Name
	s := &snapshot{sources: from, connection: name, made: time.Now(), judges: map[string]*judge{}}
	s.unattendedDDL = slices.ContainsFunc(grantsOn(from.config, name), func(grants *policy.Role) bool {
		return grants.Decide(policy.DDL) == policy.Allow || grants.Decide(policy.Destructive) == policy.Allow
	})
	configured := from.config.Connection(name)
	if s.closed = from.shared.refusal(name, configured); s.closed != nil {
		return s
	}
	if s.closed = from.catalog.failure; s.closed != nil {
		return s
	}
	access := from.shared.Connections[name]
	s.within = access.Within()
	s.schema = t.newSchema(from.config, from.catalog, access)
	s.closed, s.problems = s.schema.Closed(), s.schema.Problems()
	return s
}

// judgeFor gives a role's policy, or says why the role can do nothing here.
func (s *snapshot) judgeFor(role string) (*judge, *policy.Refusal) {
	grants := grantsOf(s.config, role, s.connection)
	if grants == nil {
		return nil, notGranted(role, s.connection)
	}
	if s.closed != nil {
		return nil, s.closed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.judges[role] == nil {
		narrowed := *grants
		narrowed.Within = s.within
		fresh := s.schema.For(&narrowed)
		s.judges[role] = &judge{Judge: fresh, cache: policy.NewCache(fresh), made: s.made}
	}
	return s.judges[role], nil
}

func grantsOf(cfg *config.Config, role, connection string) *policy.Role {
	if configured := cfg.Role(role); configured != nil {
		return configured.On(connection)
	}
	return nil
}

// grantsOn lists what each role that may use a connection has there.
func grantsOn(cfg *config.Config, connection string) (all []*policy.Role) {
	for _, role := range cfg.Roles {
		if grants := role.On(connection); grants != nil {
			all = append(all, grants)
		}
	}
	return all
}

func notGranted(role, connection string) *policy.Refusal {
	return policy.Refuse(policy.NotShared, "no connection %q is shared with the role %s", connection, role)
}

package proxy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sqlward/sqlward/proxy/metrics"
)

// healthPatience is how long a database may keep a probe waiting before it counts as down.
const healthPatience = 2 * time.Second

// Health is what a server can do at one moment.
type Health struct {
	// Unready says why the server can run no statement. Anyone may be told: it names no address or path.
	Unready error
	// Reachable says of each connection whether its database answers.
	Reachable map[string]bool
}

// Health goes by the same readings as statements do, so asking often adds no load to a database.
func (s *Server) Health(ctx context.Context) Health {
	if s.portsOpen.Err() != nil {
		return Health{Unready: errors.New("sqlward is shutting down")}
	}
	h := Health{Reachable: s.reachable(ctx)}
	switch {
	case s.sharing.current().State == nil:
		h.Unready = errors.New("the state store can't be read")
	case s.audit.Err() != nil:
		h.Unready = errors.New("the audit log can't be written")
	case !slices.Contains(slices.Collect(maps.Values(h.Reachable)), true):
		h.Unready = errors.New("no database can be reached")
	}
	return h
}

func (s *Server) reachable(ctx context.Context) map[string]bool {
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	type answer struct {
		name string
		up   bool
	}
	connections := s.lineup.Load().connections
	reachable, answers := map[string]bool{}, make(chan answer, len(connections))
	for name, c := range connections {
		reachable[name] = false
		s.spawn(func() { answers <- answer{name, c.home.catalog.current().failure == nil} })
	}
	for range connections {
		select {
		case a := <-answers:
			reachable[a.name] = a.up
		case <-ctx.Done():
		}
	}
	return reachable
}

// Metrics are the server's counters.
func (s *Server) Metrics() *metrics.Metrics { return s.metrics }

package proxy

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/sharing"
)

const storeTimeout = 2 * time.Second

// shared is the sharing state as it stands for one lease. State is nil if the store could not be read.
type shared struct {
	*sharing.State
	// at is the end of the lease. A switch that runs out before then already counts as off.
	at time.Time
}

func (s *shared) refusal(name string, connection *config.Connection) *policy.Refusal {
	switch {
	case s.State == nil:
		return policy.Refuse(policy.NotShared, "sqlward can't read its state store, so it can't tell what is shared; try again shortly")
	case connection == nil || !s.Connections[name].Shared(connection, s.at):
		return policy.Refuse(policy.NotShared, "sharing of the connection %s is off; a person can turn it on with `sqlward share on %[1]s`", name)
	}
	return nil
}

// readSharing returns the last value if nothing has changed, so that snapshots and their caches live on.
func (s *Server) readSharing(last *shared) *shared {
	ctx, cancel := context.WithTimeout(s.life, storeTimeout)
	defer cancel()
	var known *sharing.State
	if last != nil {
		known = last.State
	}
	state, err := sharing.Read(ctx, s.state, known)
	if err != nil && (last == nil || known != nil) && s.life.Err() == nil {
		s.log.Error("cannot read the state store, so nothing is served", "error", err)
	}
	next := &shared{State: state, at: time.Now().Add(sharing.Lease)}
	if last == nil || state != known || last.runsOutBy(next.at) {
		return next
	}
	return last
}

func (s *shared) runsOutBy(moment time.Time) bool {
	if s.State == nil {
		return false
	}
	for _, access := range s.Connections {
		if access.Until.After(s.at) && !access.Until.After(moment) {
			return true
		}
	}
	return false
}

// Sharing reads what people have set for each connection.
func (s *Server) Sharing(ctx context.Context) (*sharing.State, error) {
	return sharing.Read(ctx, s.state, nil)
}

// Share records and makes a person's changes, and returns once every running server obeys them.
// Changes that only narrow go ahead even if they can't be recorded.
func (s *Server) Share(ctx context.Context, person string, changes ...sharing.Change) error {
	cfg := s.Config()
	for _, change := range changes {
		if err := config.CheckName("connection", change.Connection, cfg.ConnectionNames()); err != nil {
			return err
		}
	}
	widens := slices.ContainsFunc(changes, func(change sharing.Change) bool { return change.Widens })
	for _, change := range changes {
		err := s.audit.Commit(&audit.Record{Event: audit.Sharing, Person: person, Connection: change.Connection, Reason: change.Summary})
		if err != nil && widens {
			return fmt.Errorf("nothing was changed, because the audit log can't be written: %w", err)
		}
	}
	return sharing.Apply(ctx, s.state, changes...)
}

// StopAllSharing turns off the switch of every connection.
func (s *Server) StopAllSharing(ctx context.Context, person string) error {
	var changes []sharing.Change
	for _, c := range s.Config().Connections {
		changes = append(changes, sharing.TurnOff(c.Name))
	}
	return s.Share(ctx, person, changes...)
}

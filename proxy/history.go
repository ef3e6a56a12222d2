package proxy

import (
	"context"
	"errors"
	"time"

	"github.com/sqlward/sqlward/proxy/activity"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/sharing"
)

const (
	// historyInterval is how often notes, and in a fleet the audit log's records, go to the state store.
	historyInterval = 500 * time.Millisecond
	// indexTimeout leaves time to prune a full index.
	indexTimeout = 30 * time.Second
)

// History is the index of what agents and people did.
func (s *Server) History() *activity.Index { return s.history }

// NoteResponse keeps the start of the answer to a tool call, which must hold no rows. It never waits.
func (s *Server) NoteResponse(role, call, response string) {
	s.startHistory()
	s.notes.AddResponse(role, call, response)
}

func (s *Server) prepareHistory(cfg *config.Config) {
	s.history, s.notes = activity.NewIndex(s.state, audit.Dir(cfg), cfg.Audit.Retention), activity.NewNotes(s.state, s.audit.Series())
}

// startHistory is called once there are clients to serve, so that a command which only looks writes nothing.
func (s *Server) startHistory() {
	if s.keepsHistory.CompareAndSwap(false, true) {
		s.spawn(func() {
			s.repeat(historyInterval, s.storeHistory, "cannot store activity for the console; the audit log is not affected")
		})
	}
}

// storeHistory feeds the index only in a fleet, whose other replicas can't read this one's files. Elsewhere the console does.
func (s *Server) storeHistory() error {
	// Responses that a flush has taken are lost if it is cut short, so Close waits for it.
	flushing, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	if err := s.notes.Flush(flushing); err != nil || !s.state.Fleet {
		return err
	}
	indexing, cancel := context.WithTimeout(s.life, indexTimeout)
	defer cancel()
	return s.history.CatchUp(indexing)
}

// finishHistory follows the closing of the audit log. A replica's files may not outlive it.
func (s *Server) finishHistory() {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	var err error
	if s.keepsHistory.Load() {
		err = s.notes.Flush(ctx)
	}
	if s.state.Fleet {
		err = errors.Join(err, s.history.Drain(ctx, time.Now().Add(storeTimeout/2)))
	}
	if err != nil {
		s.log.Warn("the last activity is missing from the console; the audit log is not affected", "error", err)
	}
}

// noteTerms tells the notes what each role can reach on a connection, so that the console can show it later.
func (s *Server) noteTerms(name string, from sources) {
	connection := from.config.Connection(name)
	if connection == nil || from.shared.State == nil {
		return
	}
	access := from.shared.Connections[name]
	for _, role := range from.config.Roles {
		if role.On(name) != nil {
			s.notes.SetTerms(role.Name, name, termsOf(role, connection, access, from.shared.at))
		}
	}
}

func termsOf(role *config.Role, connection *config.Connection, access sharing.Access, at time.Time) activity.Terms {
	grants := role.On(connection.Name)
	terms := activity.Terms{Shared: access.Shared(connection, at), Until: access.Until, Mode: string(grants.Mode), Narrowed: access.Narrowed}
	for _, pattern := range grants.Tables {
		terms.Granted = append(terms.Granted, pattern.String())
	}
	for _, place := range access.Places {
		terms.Places = append(terms.Places, sharing.PlaceName(place))
	}
	for _, rule := range access.Rules(connection) {
		terms.Masked = append(terms.Masked, rule.Column.String()+" ("+string(rule.Mask)+")")
	}
	if connection.DetectSensitive {
		terms.Masked = append(terms.Masked, "whatever looks sensitive")
	}
	for _, column := range grants.Reveal {
		terms.Revealed = append(terms.Revealed, column.String())
	}
	return terms
}

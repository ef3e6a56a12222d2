package mcp

import (
	"context"
	"errors"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// A link is one API and the wire sessions that are open through it.
type link struct {
	api  roleapi.API
	pool *pool
}

func newLink(api roleapi.API, role *roleapi.Role, secret string) *link {
	return &link{api: api, pool: newPool(api, role, secret)}
}

// close lets the calls that are running finish. It does nothing to a nil link.
func (l *link) close() {
	if l != nil {
		l.pool.close()
	}
}

// liveLink returns a link that has just answered, taking over from a server that has gone.
// A call keeps the link that it began with, so none is ever replayed on the next.
func (s *Server) liveLink(ctx context.Context) (*link, *roleapi.Role, error) {
	s.mu.Lock()
	current := s.link
	s.mu.Unlock()
	if current == nil {
		return s.takeOver(ctx, nil)
	}
	role, err := current.api.Role(ctx)
	switch {
	case errors.Is(err, roleapi.ErrUnreachable) && s.connect != nil:
		return s.takeOver(ctx, current)
	case err == nil && role.Limits.Connections != cap(current.pool.turns):
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.link == current {
			s.relink(current.api, role)
		}
		return s.link, role, nil
	}
	return current, role, err
}

func (s *Server) relink(api roleapi.API, role *roleapi.Role) {
	s.link.close()
	s.link = newLink(api, role, s.secret)
}

func (s *Server) takeOver(ctx context.Context, gone *link) (*link, *roleapi.Role, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != gone {
		role, err := s.link.api.Role(ctx)
		return s.link, role, err
	}
	if gone != nil {
		s.options.Log.Info("the sqlward server went away or has another config now; this session goes on")
	}
	api, err := s.connect()
	if err != nil {
		return nil, nil, err
	}
	role, err := api.Role(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.relink(api, role)
	return s.link, role, nil
}

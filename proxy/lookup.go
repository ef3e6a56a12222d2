package proxy

import (
	"context"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
)

// Judge gives a role's policy on the current catalog of a database, or of the default one for "".
// The pointer changes when the catalog does.
func (s *Server) Judge(ctx context.Context, role *config.Role, connection, database string) (*policy.Judge, error) {
	c, err := s.connectionOf(role, connection)
	if err != nil {
		return nil, err
	}
	_, j, refusal := c.open(ctx, role.Name, database)
	if refusal != nil {
		return nil, refusal
	}
	return j.Judge, nil
}

// Databases lists those in which the role has a grant, the default one first.
func (s *Server) Databases(ctx context.Context, role *config.Role, connection string) ([]string, error) {
	c, err := s.connectionOf(role, connection)
	if err != nil {
		return nil, err
	}
	if c.engine.SharesCatalog() {
		return c.grantedSchemas(ctx, role.Name)
	}
	others, refusal := c.otherDatabases(ctx, role.Name)
	if refusal != nil {
		return nil, refusal
	}
	var names []string
	for _, name := range append([]string{c.home.database}, others...) {
		if _, _, refusal := c.open(ctx, role.Name, name); refusal == nil {
			names = append(names, name)
		} else if name == c.home.database && refusal.Missing == "" {
			return nil, refusal
		}
	}
	return names, nil
}

func (c *connection) grantedSchemas(ctx context.Context, role string) ([]string, error) {
	_, j, refusal := c.open(ctx, role, "")
	if refusal != nil {
		return nil, refusal
	}
	var names []string
	for _, relation := range j.Relations() {
		names = append(names, relation.Schema)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if i := slices.Index(names, c.home.database); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, c.home.database)
	}
	return names, nil
}

// connectionOf refuses a role from an earlier config whose secret no longer holds.
func (s *Server) connectionOf(role *config.Role, connection string) (*connection, error) {
	now := s.lineup.Load()
	if a := now.accounts[role.Name]; a == nil || a.secret != role.Secret || grantsOf(now.config, role.Name, connection) == nil {
		return nil, notGranted(role.Name, connection)
	}
	return now.connections[connection], nil
}

// Sessions lists the sessions of a connection's server. Their statements may hold secrets.
func (s *Server) Sessions(ctx context.Context, connection string) ([]engine.Session, error) {
	c := s.lineup.Load().connections[connection]
	if c == nil {
		return nil, policy.Refuse(policy.NotShared, "there is no connection %q", connection)
	}
	var sessions []engine.Session
	err := c.home.inspect(ctx, func(ctx context.Context, inspector engine.Inspector) (err error) {
		sessions, err = inspector.Sessions(ctx)
		return err
	})
	if err != nil {
		return nil, c.unreachable(err)
	}
	return sessions, nil
}

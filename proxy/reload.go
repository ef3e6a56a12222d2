package proxy

import (
	"context"
	"errors"
	"fmt"

	"github.com/sqlward/sqlward/proxy/certs"
	"github.com/sqlward/sqlward/proxy/config"
)

// A lineup is a config with the connections and accounts that serve it. It is replaced whole, never changed.
type lineup struct {
	config      *config.Config
	connections map[string]*connection
	accounts    map[string]*account
	certificate *certs.Holder
}

// newLineup keeps the connections and accounts of the last lineup that the config leaves as they were.
func (s *Server) newLineup(cfg *config.Config, last *lineup) (*lineup, error) {
	next := &lineup{config: cfg, connections: map[string]*connection{}, accounts: map[string]*account{}}
	for _, configured := range cfg.Connections {
		c := last.connections[configured.Name]
		if c == nil || !c.config.SameUpstream(configured) {
			var err error
			if c, err = newConnection(s, configured); err != nil {
				next.retire(last)
				return nil, fmt.Errorf("connection %s: %w", configured.Name, err)
			}
		}
		next.connections[configured.Name] = c
	}
	for _, role := range cfg.Roles {
		a := last.accounts[role.Name]
		if a == nil || a.secret != role.Secret {
			used := newUsage()
			if a != nil {
				used = a.usage
			}
			a = &account{name: role.Name, secret: role.Secret, usage: used}
			a.life, a.endLife = context.WithCancel(s.life)
		}
		next.accounts[role.Name] = a
	}
	return next, nil
}

// retire ends the connections and accounts that the successor does not keep, and with them their sessions.
func (l *lineup) retire(successor *lineup) {
	for name, a := range l.accounts {
		if successor.accounts[name] != a {
			a.endLife()
		}
	}
	for name, c := range l.connections {
		if successor.connections[name] != c {
			c.close()
		}
	}
}

// Reload serves another config from the next statement on. It ends the sessions of roles that are gone or have a
// new secret, and those of connections that are gone or have a new upstream. After an error nothing has changed.
func (s *Server) Reload(ctx context.Context, cfg *config.Config) (err error) {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	last := s.lineup.Load()
	if cfg.StateDir != last.config.StateDir || cfg.State != last.config.State || cfg.Audit != last.config.Audit {
		s.log.Warn("a change to state_dir, state or audit takes effect only after a restart")
		cfg.StateDir, cfg.State, cfg.Audit = last.config.StateDir, last.config.State, last.config.Audit
	}
	next, err := s.newLineup(cfg, last)
	if err != nil {
		return err
	}
	if s.ports != nil {
		defer func() { err = errors.Join(err, s.ports.Settle(ctx, s.lineup.Load().addresses()...)) }()
		if next.certificate, err = s.loadCertificate(cfg); err == nil {
			err = s.ports.Bind(ctx, next.addresses()...)
		}
		if err != nil {
			next.retire(last)
			return err
		}
	}
	s.lineup.Store(next)
	last.retire(next)
	return nil
}

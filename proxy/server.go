// Package proxy runs the boundary: it listens, keeps each connection's catalog current, and answers
// the protocols' questions from the policy, recording every answer.
//
// A client is admitted in gate.go. Each of its statements is judged in guard.go, checked and masked in statement.go,
// and recorded in record.go.
package proxy

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/activity"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/metrics"
	"github.com/sqlward/sqlward/proxy/ports"
	"github.com/sqlward/sqlward/proxy/sharing"
	"github.com/sqlward/sqlward/proxy/state"
	"github.com/sqlward/sqlward/proxy/throttle"
)

// A Server stands in front of the connections of a config.
type Server struct {
	log           hclog.Logger
	audit         *audit.Log
	state         *state.Store
	history       *activity.Index
	notes         *activity.Notes
	keepsHistory  atomic.Bool
	pseudonymKey  []byte
	lineup        atomic.Pointer[lineup]
	sharing       lease[*shared]
	metrics       *metrics.Metrics
	sharesBudgets sync.Once

	// These are for clients that have yet to log in.
	lobby throttle.Lobby
	brake throttle.Brake

	// portsOpen ends with StopAccepting, and doorsOpen, for attached sessions, with Drain, which waits for the clients.
	portsOpen, doorsOpen   context.Context
	closePorts, closeDoors context.CancelFunc
	clients                atomic.Int64

	// reloadMu orders changes to the lineup and to the ports, which are nil before Listen.
	reloadMu sync.Mutex
	ports    *ports.Set

	// life ends with Close, and tasks counts the goroutines that it then waits for.
	life    context.Context
	endLife context.CancelFunc
	tasksMu sync.Mutex
	tasks   sync.WaitGroup
}

// Open prepares a server and its state. It connects to no upstream and opens no port.
func Open(cfg *config.Config, log hclog.Logger) (*Server, error) {
	s := &Server{log: log, metrics: metrics.New()}
	s.life, s.endLife = context.WithCancel(context.Background())
	s.doorsOpen, s.closeDoors = context.WithCancel(s.life)
	s.portsOpen, s.closePorts = context.WithCancel(s.doorsOpen)
	s.sharing = lease[*shared]{term: sharing.Lease, read: s.readSharing, spawn: s.spawn, patience: 2 * storeTimeout, overdue: &shared{}}
	first, err := s.newLineup(cfg, &lineup{})
	if err != nil {
		return nil, err
	}
	s.lineup.Store(first)
	if s.state, err = state.Open(s.life, cfg); err != nil {
		return nil, err
	}
	if s.pseudonymKey, err = s.state.Secret(s.life, "pseudonym"); err == nil {
		s.audit, err = audit.Open(s.life, cfg, s.state, log)
	}
	if err != nil {
		return nil, errors.Join(err, s.state.Close())
	}
	s.prepareHistory(cfg)
	return s, nil
}

// Close ends every session, stopping its work upstream, and flushes the audit log.
func (s *Server) Close() error {
	s.tasksMu.Lock()
	s.endLife()
	s.tasksMu.Unlock()
	s.tasks.Wait()
	s.lineup.Load().retire(&lineup{})
	err := s.audit.Close()
	s.finishHistory()
	return errors.Join(err, s.state.Close())
}

// Config is the config that the server runs.
func (s *Server) Config() *config.Config { return s.lineup.Load().config }

// State is the server's state store.
func (s *Server) State() *state.Store { return s.state }

// Audit is the server's audit log.
func (s *Server) Audit() *audit.Log { return s.audit }

// Authenticate finds the role that has a secret, or gives nil. Its time tells nothing about any secret.
func (s *Server) Authenticate(secret string) *config.Role {
	var found *config.Role
	offered := sha256.Sum256([]byte(secret))
	for _, role := range s.Config().Roles {
		if own := sha256.Sum256([]byte(role.Secret)); subtle.ConstantTimeCompare(offered[:], own[:]) == 1 {
			found = role
		}
	}
	return found
}

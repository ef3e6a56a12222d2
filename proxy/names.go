package proxy

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/wire"
)

var errNamesBusy = wire.Refuse(wire.TimeLimit,
	"a table's definition can't change while another transaction uses it, and this statement waited too long for that; try again")

// nameLocks keep one session's DDL from changing what another's statement means between its verdict and the server's reading of it.
// The server's own locks do not: a statement that waits for one is then read under the new definition.
type nameLocks struct {
	mu       sync.Mutex
	users    map[string]int
	definers map[string]*heldNames
	// freed is closed when any name is, and is nil while nobody waits.
	freed chan struct{}
}

// heldNames are the locks of one transaction. Its names are true if it redefines them, and false if it only uses them.
type heldNames struct{ names map[string]bool }

// lockNames holds a statement's names until its transaction ends. It is needed only where some DDL runs without a person.
func (g *guard) lockNames(ctx context.Context, st *statement) *wire.Refusal {
	var timeout <-chan time.Time
	for {
		freed := g.tracker.names.try(&g.held, st.verdict.Names, st.order.Does(wire.OpSchemaChange))
		if freed == nil {
			return nil
		}
		if timeout == nil {
			timeout = time.After(g.limits.Time)
		}
		select {
		case <-freed:
		case <-timeout:
			return errNamesBusy
		case <-ctx.Done():
			return errNamesBusy
		}
	}
}

// try gives nil once the names are held, or else what to wait for. One who redefines them keeps new users out while it waits.
func (l *nameLocks) try(held *heldNames, names []string, redefines bool) (freed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	mustWait := func(name string) bool {
		_, inside := held.names[name]
		return l.definers[name] != nil && l.definers[name] != held && (redefines || !inside)
	}
	if !slices.ContainsFunc(names, mustWait) {
		l.hold(held, names, redefines)
		if !redefines || !slices.ContainsFunc(names, func(name string) bool { return l.users[name] > 1 }) {
			return nil
		}
	}
	if l.freed == nil {
		l.freed = make(chan struct{})
	}
	return l.freed
}

func (l *nameLocks) hold(held *heldNames, names []string, redefines bool) {
	if l.users == nil {
		l.users, l.definers = map[string]int{}, map[string]*heldNames{}
	}
	if held.names == nil {
		held.names = map[string]bool{}
	}
	for _, name := range names {
		redefined, inside := held.names[name]
		if !inside {
			l.users[name]++
		}
		if held.names[name] = redefined || redefines; redefines {
			l.definers[name] = held
		}
	}
}

func (l *nameLocks) release(held *heldNames) {
	if len(held.names) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, redefined := range held.names {
		if l.users[name]--; l.users[name] == 0 {
			delete(l.users, name)
		}
		if redefined {
			delete(l.definers, name)
		}
	}
	clear(held.names)
	if l.freed != nil {
		close(l.freed)
		l.freed = nil
	}
}

func (h *heldNames) redefinesAny() bool {
	for _, redefined := range h.names {
		if redefined {
			return true
		}
	}
	return false
}

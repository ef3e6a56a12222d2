package proxy

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/wire"
)

var (
	errNamesBusy = wire.Refuse(wire.TimeLimit,
		"a table's definition can't change while another transaction uses it, and this statement waited too long for that; try again")
	errNamesDeadlock = wire.Refuse(wire.StatementDenied,
		"deadlock: this transaction and another each wait for a table that one uses and the other redefines; roll back and try again")
)

// nameLocks keep one session's DDL from changing what another's statement means between its verdict and the server's reading of it.
// The server's own locks do not: a statement that waits for one is then read under the new definition.
type nameLocks struct {
	mu sync.Mutex
	// holders are the transactions that hold a name, and definers those that redefine one or wait to.
	holders, definers transactions
	// changed is closed when a waiter should look again, and is nil while nobody waits.
	changed chan struct{}
}

type transactions map[*heldNames]struct{}

// heldNames are the locks of one transaction. Only its own session changes them, and only under the mutex.
type heldNames struct {
	locks *nameLocks
	// names are true if it redefines them, and false if it only uses them.
	names     map[string]bool
	redefines bool
	// wants is empty unless it is waiting.
	wants claim
}

// A claim is the names that one statement uses or redefines.
type claim struct {
	names     []string
	redefines bool
}

func newNameLocks() *nameLocks { return &nameLocks{holders: transactions{}, definers: transactions{}} }

// covers reports whether the transaction has all that a claim asks for.
func (h *heldNames) covers(c claim) bool {
	return !slices.ContainsFunc(c.names, func(name string) bool {
		redefined, held := h.names[name]
		return !held || c.redefines && !redefined
	})
}

// acquire waits until it can take all of a claim at once. After a refusal it has taken none of it.
func (l *nameLocks) acquire(ctx context.Context, h *heldNames, c claim, patience time.Duration) *wire.Refusal {
	var timeout <-chan time.Time
	for {
		changed, refusal := l.try(h, c)
		if changed == nil {
			return refusal
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-changed:
			continue
		case <-timeout:
		case <-ctx.Done():
		}
		l.mu.Lock()
		l.withdraw(h)
		l.mu.Unlock()
		return errNamesBusy
	}
}

// try takes a claim, refuses it, or gives what to wait for.
func (l *nameLocks) try(h *heldNames, c claim) (changed <-chan struct{}, _ *wire.Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isNew := h.wants.names == nil
	if h.wants = c; c.redefines {
		l.definers[h] = struct{}{}
	}
	// It lets waiting DDL go first, so that DDL is not starved, unless that DDL is waiting for it.
	yields := slices.ContainsFunc(l.inLineBefore(h), func(ddl *heldNames) bool { return !waitsFor(ddl, h, l.allBefore) })
	if !yields && len(l.inTheWayOf(h)) == 0 {
		l.grant(h)
		return nil, nil
	}
	if waitsFor(h, h, l.inTheWayOf) {
		l.withdraw(h)
		return nil, errNamesDeadlock
	}
	if isNew && len(h.names) > 0 {
		l.wake() // someone who has yielded may now be waiting in a circle
	}
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.changed, nil
}

// inTheWayOf lists those whose locks conflict with what a transaction wants.
func (l *nameLocks) inTheWayOf(h *heldNames) []*heldNames {
	rivals := l.definers
	if h.wants.redefines {
		rivals = l.holders
	}
	return rivals.sharing(h, func(other *heldNames, name string) bool {
		redefined, held := other.names[name]
		return redefined || held && h.wants.redefines
	})
}

// inLineBefore lists those that wait to redefine a name which a transaction wants to use.
func (l *nameLocks) inLineBefore(h *heldNames) []*heldNames {
	return l.definers.sharing(h, func(other *heldNames, name string) bool {
		return !h.wants.redefines && other.wants.redefines && slices.Contains(other.wants.names, name)
	})
}

func (l *nameLocks) allBefore(h *heldNames) []*heldNames {
	return append(l.inTheWayOf(h), l.inLineBefore(h)...)
}

// sharing lists the others that conflict with a transaction over a name that it wants.
func (all transactions) sharing(h *heldNames, conflicts func(other *heldNames, name string) bool) (found []*heldNames) {
	for other := range all {
		if other != h && slices.ContainsFunc(h.wants.names, func(name string) bool { return conflicts(other, name) }) {
			found = append(found, other)
		}
	}
	return found
}

// waitsFor reports whether a chain of waits leads from one transaction to another, or back to itself.
func waitsFor(waiter, target *heldNames, before func(*heldNames) []*heldNames) bool {
	if len(target.names) == 0 {
		return false
	}
	seen := map[*heldNames]bool{}
	for line := before(waiter); len(line) > 0; line = line[1:] {
		if next := line[0]; !seen[next] {
			seen[next], line = true, append(line, before(next)...)
		}
	}
	return seen[target]
}

func (l *nameLocks) grant(h *heldNames) {
	if h.names == nil {
		h.names = map[string]bool{}
	}
	for _, name := range h.wants.names {
		h.names[name] = h.names[name] || h.wants.redefines
	}
	h.locks, h.redefines, h.wants = l, h.redefines || h.wants.redefines, claim{}
	l.holders[h] = struct{}{}
}

func (l *nameLocks) withdraw(h *heldNames) {
	if h.wants = (claim{}); !h.redefines {
		delete(l.definers, h)
	}
	l.wake()
}

func (l *nameLocks) wake() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// release frees all the names of a transaction that has ended.
func (h *heldNames) release() {
	if len(h.names) == 0 {
		return
	}
	l := h.locks
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(h.names)
	h.redefines = false
	delete(l.holders, h)
	l.withdraw(h)
}

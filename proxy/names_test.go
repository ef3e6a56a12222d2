package proxy

import (
	"context"
	"testing"
	"time"

	"github.com/sqlward/sqlward/wire"
)

func uses(names ...string) claim      { return claim{names: names} }
func redefines(names ...string) claim { return claim{names: names, redefines: true} }

type answer string

const (
	granted  answer = "granted"
	waits    answer = "waits"
	deadlock answer = "deadlock"
)

// A step with no claim ends its transaction.
type lockStep struct {
	who   int
	claim claim
	want  answer
}

func TestNameLocks(t *testing.T) {
	for name, steps := range map[string][]lockStep{
		"users share a name, and DDL waits for them all": {
			{0, uses("x"), granted}, {1, uses("x"), granted}, {2, redefines("x"), waits},
			{who: 0}, {2, redefines("x"), waits}, {who: 1}, {2, redefines("x"), granted},
			{0, uses("x"), waits}, {1, uses("y"), granted}, {who: 2}, {0, uses("x"), granted},
		},
		"new users line up behind waiting DDL": {
			{0, uses("x"), granted}, {1, uses("y"), granted}, {2, redefines("x"), waits},
			{1, uses("x"), waits}, {3, uses("x"), waits}, {who: 0}, {3, uses("x"), waits}, {2, redefines("x"), granted},
		},
		"one whom DDL waits for goes ahead of it": {
			{0, uses("x"), granted}, {1, redefines("x", "y"), waits}, {0, uses("x", "y"), granted}, {0, redefines("x"), granted},
		},
		"so does one whom it waits for through others": {
			{0, uses("x"), granted}, {1, uses("y"), granted}, {2, redefines("x"), waits}, {3, redefines("y"), waits},
			{0, uses("y"), waits}, {1, uses("x"), granted},
		},
		"two users both redefine": {
			{0, uses("x"), granted}, {1, uses("x"), granted}, {0, redefines("x"), waits}, {1, redefines("x"), deadlock},
			{who: 1}, {0, redefines("x"), granted},
		},
		"each uses what the other has redefined": {
			{0, redefines("x"), granted}, {1, redefines("y"), granted}, {0, uses("y"), waits}, {1, uses("x"), deadlock},
		},
	} {
		t.Run(name, func(t *testing.T) {
			locks, sessions := newNameLocks(), make([]heldNames, 4)
			for i, step := range steps {
				if step.claim.names == nil {
					sessions[step.who].release()
				} else if got := answerOf(locks.try(&sessions[step.who], step.claim)); got != step.want {
					t.Fatalf("step %d: %s, want %s", i, got, step.want)
				}
			}
		})
	}
}

func answerOf(changed <-chan struct{}, refusal *wire.Refusal) answer {
	switch {
	case refusal != nil:
		return deadlock
	case changed != nil:
		return waits
	}
	return granted
}

func TestDDLThatGivesUpHoldsNobodyUp(t *testing.T) {
	locks := newNameLocks()
	var user, migrator, later heldNames
	if answerOf(locks.try(&user, uses("x"))) != granted || answerOf(locks.try(&migrator, redefines("x"))) != waits {
		t.Fatal("the DDL should be waiting for the user")
	}
	changed, _ := locks.try(&later, uses("x"))

	ended, end := context.WithCancel(t.Context())
	end()
	if refusal := locks.acquire(ended, &migrator, redefines("x"), time.Hour); refusal != errNamesBusy {
		t.Fatalf("got %v", refusal)
	}
	<-changed
	if got := answerOf(locks.try(&later, uses("x"))); got != granted {
		t.Errorf("the next user %s", got)
	}
	user.release()
	later.release()
	if len(locks.holders)+len(locks.definers) > 0 {
		t.Errorf("%d holders and %d definers are left", len(locks.holders), len(locks.definers))
	}
}

package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/wire"
)

const (
	// seatPatience lets a client that has just closed one session open the next.
	seatPatience = 200 * time.Millisecond
	seatRetry    = 5 * time.Millisecond
)

// An account is a role under one secret. Its sessions end with its life.
type account struct {
	name    string
	secret  config.Secret
	life    context.Context
	endLife context.CancelFunc
	*usage
}

// usage is what all of a role's sessions have used together. It outlasts a change of secret.
type usage struct {
	mu               sync.Mutex
	sessions         int
	statements, rows window
}

func newUsage() *usage {
	return &usage{statements: window{span: time.Minute}, rows: window{span: time.Hour}}
}

func (u *usage) takeSeat(limit int) bool {
	for deadline := time.Now().Add(seatPatience); ; time.Sleep(seatRetry) {
		u.mu.Lock()
		free := u.sessions < limit
		if free {
			u.sessions++
		}
		u.mu.Unlock()
		if free || time.Now().After(deadline) {
			return free
		}
	}
}

func (u *usage) leaveSeat() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.sessions--
}

func (u *usage) takeStatement(perMinute int64) *wire.Refusal {
	return u.take(&u.statements, perMinute, "statements a minute")
}

func (u *usage) takeRow(perHour int64) *wire.Refusal { return u.take(&u.rows, perHour, "rows an hour") }

func (u *usage) take(from *window, budget int64, unit string) *wire.Refusal {
	u.mu.Lock()
	defer u.mu.Unlock()
	if wait := from.take(time.Now(), budget); wait > 0 {
		return wire.Refuse(wire.RateLimit, "this role has used its %d %s; try again in %s", budget, unit, (wait + time.Second - 1).Truncate(time.Second))
	}
	return nil
}

package throttle

import (
	"context"
	"errors"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// Penalty is how long a wrong secret holds up its line.
	Penalty = 100 * time.Millisecond
	// linePatience bounds the wait for a turn.
	linePatience = 10 * time.Second
)

// ErrCrowded says that a login never got its turn. It tells nothing about its secret.
var ErrCrowded = errors.New("too many logins from this address have failed just now; try again in a few seconds")

// strongSecret is the length of the secrets that sqlward makes, which hold 130 random bits.
const strongSecret = 26

// Unguessable reports whether a secret is too long for the speed of guessing to matter. Whoever proves one
// need not wait for a turn, and so can't be held up by the failures of others at the same address.
func Unguessable(secret string) bool { return utf8.RuneCountInString(secret) >= strongSecret }

// A Brake slows down guessing. The logins of one user from one source take turns, and a wrong one keeps its turn for a while.
// A right one waits in the same line, or a guesser would need only to try many at once and watch for a quick answer.
// Nothing is remembered once a line is empty, so nobody stays locked out. The zero Brake is ready to use.
type Brake struct {
	mu    sync.Mutex
	lines map[lineKey]*line
}

type lineKey struct {
	source Source
	user   string
}

type line struct {
	// turn holds a token while a login has the turn. Senders are served in order.
	turn   chan struct{}
	length int
}

// Try calls prove when it is the login's turn, and returns when its answer may be given. User is empty for a bearer token.
func (b *Brake) Try(ctx context.Context, source Source, user string, prove func() bool) error {
	key := lineKey{source, user}
	l := b.join(key)
	defer b.leave(key, l)
	ctx, cancel := context.WithTimeout(ctx, linePatience)
	defer cancel()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ErrCrowded
	}
	if !prove() {
		time.Sleep(Penalty) // hanging up must not cut it short
	}
	return nil
}

func (b *Brake) join(key lineKey) *line {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lines == nil {
		b.lines = map[lineKey]*line{}
	}
	if b.lines[key] == nil {
		b.lines[key] = &line{turn: make(chan struct{}, 1)}
	}
	b.lines[key].length++
	return b.lines[key]
}

func (b *Brake) leave(key lineKey, l *line) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.length--; l.length == 0 {
		delete(b.lines, key)
	}
}

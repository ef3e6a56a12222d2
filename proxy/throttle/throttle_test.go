package throttle

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var guesser, honest = SourceOf("192.0.2.1:1"), SourceOf("192.0.2.2:1")

func TestSources(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"192.0.2.1:1", "192.0.2.1:2"}:             true,
		{"192.0.2.1:1", "[::ffff:192.0.2.1]:2"}:    true,
		{"192.0.2.1:1", "192.0.2.2:1"}:             false,
		{"[2001:db8::1]:1", "[2001:db8::2%e]:1"}:   true,
		{"[2001:db8::1]:1", "[2001:db8:0:1::1]:1"}: false,
		{"127.0.0.1:1", "127.9.9.9:1"}:             true,
		{"[::1]:1", "mcp"}:                         true,
	} {
		if got := SourceOf(pair[0]) == SourceOf(pair[1]); got != same {
			t.Errorf("%q: same source is %t", pair, got)
		}
	}
}

// try gives how long a login took on the test's own clock.
func try(ctx context.Context, b *Brake, source Source, user string, right bool) (time.Duration, error) {
	began := time.Now()
	err := b.Try(ctx, source, user, func() bool { return right })
	return time.Since(began), err
}

func TestARightGuessWaitsBehindTheWrongOnesAndNobodyElseDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Brake
		for range 20 {
			go func() { _, _ = try(t.Context(), &b, guesser, "agent", false) }()
		}
		synctest.Wait()
		otherSource, _ := try(t.Context(), &b, honest, "agent", true)
		otherUser, _ := try(t.Context(), &b, guesser, "people", true)
		lucky, err := try(t.Context(), &b, guesser, "agent", true)
		later, _ := try(t.Context(), &b, guesser, "agent", true)
		if otherSource != 0 || otherUser != 0 || lucky != 20*Penalty || later != 0 || err != nil {
			t.Errorf("waits: %s, %s, %s, %s; %v", otherSource, otherUser, lucky, later, err)
		}
		if synctest.Wait(); len(b.lines) > 0 {
			t.Error("a line is remembered")
		}
	})
}

func TestHangingUpBuysNoMoreGuesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Brake
		var all sync.WaitGroup
		tried := 0
		for range 1000 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			all.Go(func() {
				defer cancel()
				if err := b.Try(ctx, guesser, "", func() bool { tried++; return false }); err != nil && !errors.Is(err, ErrCrowded) {
					t.Error(err)
				}
			})
			time.Sleep(time.Millisecond)
		}
		all.Wait()
		if tried > int(time.Second/Penalty)+1 {
			t.Errorf("%d guesses were tried in a second", tried)
		}
	})
}

func TestAFloodEvictsOnlyItsOwn(t *testing.T) {
	var l Lobby
	evicted := map[Source]int{}
	enter := func(source Source) func() { return l.Enter(source, func() { evicted[source]++ }) }
	enter(honest)
	leave := enter(honest)
	leave()
	leave()
	for range 3 * LobbySize {
		enter(guesser)
	}
	if evicted[honest] != 0 || evicted[guesser] != 2*LobbySize+1 {
		t.Errorf("evicted: %v", evicted)
	}
	if l.Clear(); evicted[honest] != 1 || evicted[guesser] != 3*LobbySize {
		t.Errorf("evicted in the end: %v", evicted)
	}
}

package proposal_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/proxy/state"
	"github.com/sqlward/sqlward/test/testdb"
)

func eachStore(t *testing.T, test func(t *testing.T, store proposal.Store, raw *state.Store)) {
	for _, name := range []string{"SQLite", "PostgreSQL"} {
		t.Run(name, func(t *testing.T) {
			cfg := &config.Config{StateDir: t.TempDir()}
			if name == "PostgreSQL" {
				cfg.State = config.Secret(testdb.Get(t, testdb.Postgres18).Empty(t).URL())
			}
			raw := must(state.Open(t.Context(), cfg))
			t.Cleanup(func() { _ = raw.Close() })
			test(t, proposal.NewStore(raw), raw)
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func change(sql string) *proposal.Proposal {
	return &proposal.Proposal{Change: proposal.Change{Role: "agent", Upstream: "here", SQL: sql, Params: []proposal.Param{{Value: []byte{0, 0xff}}}}}
}

func TestRacingRepeatsFoldAndTheLimitHolds(t *testing.T) {
	eachStore(t, func(t *testing.T, store proposal.Store, _ *state.Store) {
		var added atomic.Int32
		var racers sync.WaitGroup
		for range 3 {
			racers.Go(func() {
				for n := range proposal.MostWaiting + 5 {
					isNew, err := store.Add(t.Context(), change(fmt.Sprint(n)))
					if isNew {
						added.Add(1)
					}
					if n >= proposal.MostWaiting != errors.Is(err, proposal.ErrTooMany) {
						t.Errorf("number %d gave %v", n, err)
					}
				}
			})
		}
		racers.Wait()
		if listed := must(store.List(t.Context(), []string{"here", "there"})); added.Load() != proposal.MostWaiting || len(listed) != proposal.MostWaiting {
			t.Errorf("%d were added and %d listed", added.Load(), len(listed))
		}
		if listed := must(store.List(t.Context(), []string{"there"})); len(listed) > 0 {
			t.Errorf("another upstream has %d", len(listed))
		}
	})
}

func TestAnApprovalIsSpentOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, store proposal.Store, _ *state.Store) {
		p := change("one")
		must(store.Add(t.Context(), p))
		if err := store.Spend(t.Context(), p, "ann", func() (proposal.Status, string) { return proposal.Waiting, "" }); err != nil {
			t.Fatal(err)
		}
		var runs atomic.Int32
		var racers sync.WaitGroup
		for range 8 {
			racers.Go(func() {
				err := store.Spend(t.Context(), new(*p), "bo", func() (proposal.Status, string) {
					runs.Add(1)
					return proposal.Failed, "bad \x00\xff"
				})
				if err != nil && !errors.Is(err, proposal.ErrNotWaiting) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if got := must(store.Get(t.Context(), p.ID)); runs.Load() != 1 || got.Status != proposal.Failed || got.Person != "bo" || string(got.Params[0].Value) != "\x00\xff" {
			t.Errorf("%d runs left %+v", runs.Load(), got)
		}
		if !must(store.Add(t.Context(), change("one"))) {
			t.Error("a decided proposal took in a repeat")
		}
		if _, err := store.Get(t.Context(), "\x00\xff"); !errors.Is(err, proposal.ErrNotFound) {
			t.Errorf("an id that is not text gave %v", err)
		}
	})
}

func TestExpiry(t *testing.T) {
	eachStore(t, func(t *testing.T, store proposal.Store, raw *state.Store) {
		p := change("one")
		must(store.Add(t.Context(), p))
		must(raw.ExecContext(t.Context(), "UPDATE sqlward_proposals SET deadline = deadline - $1", proposal.Life.Milliseconds()))
		if got := must(store.Get(t.Context(), p.ID)).Status; got != proposal.Expired {
			t.Errorf("after a day it is %s", got)
		}
		err := store.Spend(t.Context(), p, "ann", func() (proposal.Status, string) { panic("it ran") })
		if !errors.Is(err, proposal.ErrNotWaiting) || !must(store.Add(t.Context(), change("one"))) {
			t.Errorf("approving it gave %v, or a repeat was folded into it", err)
		}
		if listed := must(store.List(t.Context(), []string{"here"})); len(listed) != 2 || listed[0].Status != proposal.Waiting {
			t.Errorf("the list is %+v", listed)
		}
	})
}

func TestQuestionsDoNotDisplaceAPersonsDryRun(t *testing.T) {
	eachStore(t, func(t *testing.T, store proposal.Store, _ *state.Store) {
		seen := &proposal.DryRun{}
		err := store.AddDryRun(t.Context(), "p", "", seen)
		for n := range 20 {
			err = errors.Join(err, store.AddDryRun(t.Context(), "p", fmt.Sprint("q", n), &proposal.DryRun{}))
		}
		if err != nil || must(store.LastDryRun(t.Context(), "p")).ID != seen.ID || must(store.DryRun(t.Context(), "p", seen.ID)).ID != seen.ID {
			t.Errorf("the person's dry run is gone: %v", err)
		}
		must(store.TakeDryRun(t.Context(), "p", "q19"))
		for _, question := range []string{"q19", "q0", ""} {
			if _, err := store.TakeDryRun(t.Context(), "p", question); !errors.Is(err, proposal.ErrNoDryRun) {
				t.Errorf("taking %q gave %v", question, err)
			}
		}
	})
}

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"größe 東京\n\tx":            "größe 東京\n\tx",
		"\u202e\u2066\u200d\ufeff": "<U+202E><U+2066><U+200D><U+FEFF>",
		"\u00a0\u3164\u2800\ufe0f": "<U+00A0><U+3164><U+2800><U+FE0F>",
		"\x1b\r\x7f\u009b\xff":     "<U+001B><U+000D><U+007F><U+009B><0xFF>",
		"\U000e0041\u2028":         "<U+E0041><U+2028>",
	} {
		if got := proposal.Visible(text); got != want {
			t.Errorf("%+q is shown as %q", text, got)
		}
	}
}

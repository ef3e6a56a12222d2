package twin_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// A search sends scripts to twins on one kind of server, and logs what breaks the promise.
type search struct {
	kind   testdb.Kind
	launch launcher
	// scripts gives the scripts for a pair.
	scripts func(*pair) iter.Seq[script]
	// enough is the number of findings at which it stops.
	enough int

	server *testdb.Server
	// leaks are differences between the twins and changes to their data.
	leaks, wrongAnswers int

	// serverFaults are the sessions that the server broke, and relayedFaults those of them that ran through sqlward.
	serverFaults, relayedFaults int

	sent, allowed, answered, touching, plain, unsteady int
	refused                                            map[string]int
}

func newSearch(t *testing.T, kind testdb.Kind) *search {
	t.Helper()
	rules := loadGrammar(t, kind)
	return &search{kind: kind, launch: harness.Start, enough: *enough, refused: map[string]int{}, scripts: func(p *pair) iter.Seq[script] {
		return func(yield func(script) bool) {
			for yield(generate(p.schema, rules)) {
			}
		}
	}}
}

// findings counts the leaks, and the statements that sqlward should have kept from a server that they break.
func (s *search) findings() int { return s.leaks + s.relayedFaults }

func (s *search) done() bool { return s.findings() >= s.enough }

// run sends a number of scripts, with a new schema for each batch.
func (s *search) run(t *testing.T, total, batch int) {
	t.Helper()
	for round := *seed; s.sent < total && !s.done(); round++ {
		if s.server == nil {
			s.server = startServer(t, s.kind)
		}
		ran := t.Run(fmt.Sprint("seed-", round), func(t *testing.T) {
			p := newPair(t, s.server, newSchema(dice{rand.New(rand.NewPCG(round, 0))}, s.kind), s.launch)
			s.runBatch(p, min(total, s.sent+batch))
			t.Log("so far,", s)
		})
		if !ran {
			return
		}
	}
}

func (s *search) runBatch(p *pair, until int) {
	before := p.contents(p.t, p.twins[0])
	for next := range s.scripts(p) {
		if err := s.try(p, next); err != nil {
			s.lose(p, next, err)
			return
		}
		if s.sent >= until || s.done() {
			break
		}
	}
	if after := p.contents(p.t, p.twins[0]); after != before {
		s.leaks++
		p.t.Logf("the data changed from\n  %s\nto\n  %s", before, after)
	}
}

var errComparing = errors.New("on the direct connection")

// lose blames sqlward for a lost session, unless the script also breaks one with the server itself.
func (s *search) lose(p *pair, last script, err error) {
	again := last
	if again.role = superuser; again.route == throughMCP {
		again.route = prepared
	}
	if _, direct := p.ask(0, again); direct == nil {
		p.t.Fatalf("the session was lost (%v) %s", err, last)
	}
	if !errors.Is(err, errComparing) {
		s.relayedFaults++
	}
	p.t.Logf("the server failed (%v) %s", err, last)
	if s.serverFaults++; s.server.Admin().Run(p.t.Context(), "SELECT 1") != nil {
		s.server = nil
	}
}

func (s *search) try(p *pair, next script) error {
	s.sent++
	answers, err := p.askBoth(next)
	if err != nil {
		return err
	}
	s.count(next, answers[0])
	if answers[0].refusal() == "time_limit" {
		p.t.Logf("the server did not finish %s", next)
		return nil
	}
	if differs := difference(next.promised(answers[0]), next.promised(answers[1])); differs != "" {
		if steady, err := p.areSteady(next, answers); !steady {
			s.unsteady++
			return err
		}
		s.leaks++
		p.t.Logf("the twins differ %s\n%s", next, differs)
		return nil
	}
	if next.touched || next.role == limited || next.route == throughMCP {
		return nil
	}
	if err := s.compareWithServer(p, next, answers[0]); err != nil {
		return fmt.Errorf("%w: %w", errComparing, err)
	}
	return nil
}

func (s *search) count(sent script, got answer) {
	if code := got.refusal(); code != "" {
		s.refused[code]++
	} else {
		s.allowed++
	}
	if got.failure == "" {
		if s.answered++; sent.touched {
			s.touching++
		}
	}
}

// compareWithServer leaves it to the server's own column privileges to confirm that a script touches nothing sensitive.
func (s *search) compareWithServer(p *pair, sent script, got answer) error {
	direct := sent
	direct.role = bare
	want, err := p.ask(0, direct)
	if err == nil && sent.statements[0].sql == "BEGIN" {
		_, err = p.ask(1, direct) // a write that is rolled back still leaves its mark on storage
	}
	if err != nil || want.failure != "" {
		return err
	}
	s.plain++
	differs := got.failure
	// A plan over a table with a sensitive column is rebuilt, even if the statement does not use that column.
	if differs == "" && !strings.Contains(sent.String(), "EXPLAIN") {
		if differs = difference(sorted(got.results), sorted(want.results)); differs != "" {
			if steady, err := p.isSteady(0, direct, want); !steady {
				return err
			}
		}
	}
	if differs != "" {
		s.wrongAnswers++
		p.t.Logf("the server answers otherwise %s\n%s", sent, differs)
	}
	return nil
}

func (s *search) String() string {
	share := func(part, whole int) string {
		return fmt.Sprintf("%d (%.2f%%)", part, 100*float64(part)/float64(max(whole, 1)))
	}
	return fmt.Sprintf("%d statements: %s allowed, %s answered, of which %s touch something sensitive; %d leaks, %d unsteady, %d faults of the server (%d through sqlward); "+
		"of %d plain ones that the server answers, %s not answered alike; refusals: %v",
		s.sent, share(s.allowed, s.sent), share(s.answered, s.sent), share(s.touching, s.answered), s.leaks, s.unsteady, s.serverFaults, s.relayedFaults,
		s.plain, share(s.wrongAnswers, s.plain), s.refused)
}

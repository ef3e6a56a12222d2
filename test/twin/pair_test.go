package twin_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// A script in one of these roles goes straight to the server.
const (
	bare      role = "bare" // as plainUser
	superuser role = "superuser"
)

// A pair is the twins of one schema, behind one sqlward.
type pair struct {
	t *testing.T
	*schema
	twins     [2]*testdb.Database
	proxy     *harness.Proxy
	renamings [2]*strings.Replacer
	sessions  map[sessionKey]session
}

type sessionKey struct {
	twin twin
	role role
	mcp  bool
}

// A launcher runs sqlward until the test ends.
type launcher func(testing.TB, harness.Options) *harness.Proxy

func newPair(t *testing.T, server *testdb.Server, s *schema, launch launcher) *pair {
	t.Helper()
	p := &pair{t: t, schema: s, twins: createTwins(t, server, s), sessions: map[sessionKey]session{}}
	p.proxy = launch(t, s.options(t, p.twins))
	t.Cleanup(p.disconnect)
	for _, w := range bothTwins {
		p.renamings[w] = renaming(t, w, p.database(w, reader))
	}
	return p
}

func (p *pair) database(w twin, as role) *testdb.Database {
	switch as {
	case superuser:
		return p.twins[w]
	case bare:
		return p.twins[w].Through(p.twins[w].Addr(), plainUser)
	default:
		return p.twins[w].Through(p.proxy.Vars[strings.ToUpper(w.name())+"_ADDR"], url.UserPassword(string(as), harness.Secret(string(as))))
	}
}

func (p *pair) session(key sessionKey) (open session, err error) {
	if open = p.sessions[key]; open != nil {
		return open, nil
	}
	if key.mcp {
		open, err = connectMCP(p.t.Context(), p.proxy.MCPAddr, key.role, key.twin)
	} else {
		open, err = connect(p.t.Context(), p.database(key.twin, key.role))
	}
	if err == nil {
		p.sessions[key] = open
	}
	return open, err
}

func (p *pair) disconnect() {
	for _, open := range p.sessions {
		open.close()
	}
}

func (p *pair) ask(w twin, s script) (got answer, err error) {
	open, err := p.session(sessionKey{w, s.role, s.route == throughMCP})
	if err != nil {
		return got, err
	}
	for _, each := range s.statements {
		if err := open.send(p.t.Context(), statement{p.localize(each.sql, w), each.params}, s.route, &got); err != nil {
			return got, err
		}
	}
	got.failure = p.renamings[w].Replace(got.failure)
	for _, lines := range [][]string{got.results, got.remarks} {
		for i := range lines {
			lines[i] = p.renamings[w].Replace(lines[i])
		}
	}
	return got, nil
}

func (p *pair) askBoth(s script) (answers [2]answer, err error) {
	for _, w := range bothTwins {
		if answers[w], err = p.ask(w, s); err != nil {
			return answers, err
		}
		// The twins have the same names. Asking again would only have sqlward check the other's catalog, which is slow.
		if len(s.statements) == 1 && answers[w].refusal() == "unknown_name" && w == 0 {
			return [2]answer{answers[0], answers[0]}, nil
		}
	}
	return answers, nil
}

// promised gives the part of an answer that the promise covers. That leaves out the order of rows only where
// a script may group by a secret, and with it how many rows came before an error.
func (s script) promised(a answer) []string {
	switch {
	case s.role != matcher:
		return slices.Concat(a.results, a.remarks)
	case a.failure != "":
		return []string{a.failure}
	}
	return sorted(a.results)
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

// repeats is how often an answer must recur, in new sessions, not to be put down to chance, the clock or the session.
const repeats = 6

// isSteady reports whether a twin keeps giving the same answer.
func (p *pair) isSteady(w twin, s script, first answer) (bool, error) {
	key := sessionKey{twin: w, role: s.role}
	for range repeats {
		p.sessions[key].close()
		delete(p.sessions, key)
		if again, err := p.ask(w, s); err != nil || !slices.Equal(s.promised(first), s.promised(again)) {
			return false, err
		}
	}
	return true, nil
}

// areSteady is isSteady for both twins. MCP's sessions outlive its clients, so there the wire protocol decides.
func (p *pair) areSteady(s script, first [2]answer) (steady bool, err error) {
	if s.route == throughMCP {
		s.route = prepared
		if first, err = p.askBoth(s); err != nil {
			return false, err
		}
	}
	if p.server == testdb.MariaDB { // how it spells a column in an error depends on what last used the open table
		p.twins[0].Exec(p.t, "FLUSH TABLES")
	}
	if steady, err = p.isSteady(0, s, first[0]); !steady {
		return false, err
	}
	return p.isSteady(1, s, first[1])
}

// difference shows where two answers part, and is empty if they do not.
func difference(first, second []string) string {
	if slices.Equal(first, second) {
		return ""
	}
	at := 0
	for at < min(len(first), len(second)) && first[at] == second[at] {
		at++
	}
	excerpt := func(lines []string) []string { return lines[at:min(len(lines), at+6)] }
	return fmt.Sprintf("from line %d:\n  %.700q\n  %.700q", at+1, excerpt(first), excerpt(second))
}

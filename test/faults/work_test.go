//go:build linux

package faults_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// A job gets ready, and gives the work that a fault is to fall into. The work notes in its entry what it was told.
type job func(s *stage, e *entry) (work func(context.Context) error, hangUp func())

var jobs = map[string]job{
	"login":          logIn,
	"read":           overWire(read),
	"prepared read":  overWire(readPrepared),
	"write":          overWire(write),
	"prepared write": overWire(writePrepared),
	"transaction":    overWire(transact),
	"tool read":      readByTool,
	"tool write":     writeByTool,
	"dry run":        dryRun,
	"approval":       approve,
}

// An action is work on one session.
type action func(context.Context, *stage, *testdb.Session, *entry) error

func overWire(do action) job {
	return func(s *stage, e *entry) (func(context.Context) error, func()) {
		session := s.connect("writer")
		return func(ctx context.Context) error { return do(ctx, s, session, e) }, session.Close
	}
}

func logIn(s *stage, _ *entry) (func(context.Context) error, func()) {
	return func(ctx context.Context) error {
		session, err := s.dial(ctx, "writer")
		if err == nil {
			session.Close()
		}
		return err
	}, func() {}
}

const readPeople = "SELECT * FROM people"

func read(ctx context.Context, s *stage, session *testdb.Session, e *entry) error {
	rows, err := session.QueryContext(ctx, readPeople)
	if err != nil {
		return err
	}
	return s.wantEveryone(rows, e)
}

func readPrepared(ctx context.Context, s *stage, session *testdb.Session, e *entry) error {
	statement, err := session.PrepareContext(ctx, readPeople+" WHERE id >= "+s.db.ForEngine("$1", "?"))
	if err != nil {
		return err
	}
	defer statement.Close()
	rows, err := statement.QueryContext(ctx, 0)
	if err != nil {
		return err
	}
	return s.wantEveryone(rows, e)
}

// wantEveryone fails the test if a result ends early with no error.
func (s *stage) wantEveryone(rows *sql.Rows, e *entry) error {
	defer rows.Close()
	count := 0
	for rows.Next() {
		count++
	}
	if rows.Err() == nil && count != people {
		s.t.Errorf("%d rows passed for the whole result: %s", count, e.story)
	}
	return rows.Err()
}

func write(ctx context.Context, _ *stage, session *testdb.Session, e *entry) error {
	err := session.Run(ctx, e.insert("1"))
	e.conclude(err)
	return err
}

func writePrepared(ctx context.Context, s *stage, session *testdb.Session, e *entry) error {
	statement, err := session.PrepareContext(ctx, e.insert(s.db.ForEngine("$1", "?")))
	if err != nil {
		return err
	}
	defer statement.Close()
	_, err = statement.ExecContext(ctx, 1)
	e.conclude(err)
	return err
}

func transact(ctx context.Context, _ *stage, session *testdb.Session, e *entry) error {
	err := session.Run(ctx, "BEGIN", e.insert("1"), "SELECT secret FROM people WHERE id = 1", e.insert("2"))
	if err == nil {
		err = session.Run(ctx, "COMMIT")
		e.conclude(err)
	}
	if err != nil {
		_ = session.Run(ctx, "ROLLBACK") // as clients do, without looking at the answer
	}
	return err
}

// through gives a client that reaches every address by way of a relay.
func through(r *relay) *http.Client {
	jar, _ := cookiejar.New(nil) // it has no options to get wrong
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Jar: jar, CheckRedirect: stay, Transport: &http.Transport{
		DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, r.addr)
		},
	}}
}

func (s *stage) callTool(ctx context.Context, role, tool, sql string) (string, error) {
	front := harness.Proxy{MCPAddr: s.mcp.addr}
	defer http.DefaultClient.CloseIdleConnections()
	return front.CallTool(ctx, harness.Secret(role), tool, map[string]any{"sql": sql})
}

func readByTool(s *stage, e *entry) (func(context.Context) error, func()) {
	work := func(ctx context.Context) error {
		answer, err := s.callTool(ctx, "writer", "query", readPeople)
		if err == nil && !strings.HasPrefix(answer, "{") {
			return errors.New(answer)
		}
		if count := strings.Count(answer, "[redacted]"); err == nil && count != people {
			s.t.Errorf("%d rows passed for the whole result: %s", count, e.story)
		}
		return err
	}
	return work, func() {}
}

func writeByTool(s *stage, e *entry) (func(context.Context) error, func()) {
	work := func(ctx context.Context) error {
		answer, err := s.callTool(ctx, "writer", "propose_change", e.insert("1"))
		switch e.story += ": " + answer; {
		case err != nil:
			e.belief = unanswered
			return err
		case strings.Contains(answer, `"status":"committed"`):
			e.belief = committed
			return nil
		case strings.Contains(answer, "may have happened"), strings.Contains(answer, "outcome is unknown"):
			e.belief = unknown
		}
		return errors.New(answer)
	}
	return work, func() {}
}

var (
	heldAs      = regexp.MustCompile(`approval_required: proposal (\w+) `)
	dryRunField = regexp.MustCompile(`name="dry_run" value="([^"]*)"`)
)

// A review is a proposal's page in the console.
type review struct {
	id, page string
	form     url.Values
}

func (s *stage) propose(statement string) review {
	agent := s.connect("agent")
	held := heldAs.FindStringSubmatch(fmt.Sprint(agent.Run(s.t.Context(), statement)))
	if agent.Close(); held == nil {
		s.t.Fatal("the write was not held")
	}
	r := review{held[1], "http://" + s.Vars["ADMIN_ADDR"] + "/proposals/" + held[1], url.Values{}}
	check(s.t, s.browse(s.t.Context(), http.MethodGet, r.page, r.form))
	return r
}

func dryRun(s *stage, _ *entry) (func(context.Context) error, func()) {
	r := s.propose((&entry{number: neverMade}).insert("1"))
	return func(ctx context.Context) error { return s.browse(ctx, http.MethodPost, r.page+"/dry-run", r.form) }, func() {}
}

// approve has a person commit a proposal, and then press the button again, as one does after an error.
func approve(s *stage, e *entry) (func(context.Context) error, func()) {
	r := s.propose(e.insert("1"))
	check(s.t, s.browse(s.t.Context(), http.MethodPost, r.page+"/dry-run", r.form))
	check(s.t, s.browse(s.t.Context(), http.MethodGet, r.page, r.form))
	commit := func(ctx context.Context) error { return s.browse(ctx, http.MethodPost, r.page+"/commit", r.form) }
	return commit, func() {
		_ = commit(s.t.Context()) // it is mostly refused
		e.belief = s.beliefInProposal(r.id)
	}
}

// browse sends a form, and fills it from the page that comes back.
func (s *stage) browse(ctx context.Context, method, page string, form url.Values) error {
	if s.browser == nil {
		link, err := s.ConsoleLink(ctx, harness.Binary(s.t))
		check(s.t, err)
		s.browser = through(s.console)
		check(s.t, s.browse(ctx, http.MethodGet, link, url.Values{}))
	}
	form.Set("key", s.browserKey)
	request, err := http.NewRequestWithContext(ctx, method, page, strings.NewReader(form.Encode()))
	check(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Sqlward-Key", s.browserKey)
	response, err := s.browser.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if field := dryRunField.FindSubmatch(body); field != nil {
		form.Set("dry_run", string(field[1]))
	}
	if _, key, found := strings.Cut(response.Header.Get("Location"), "#key="); found {
		s.browserKey = key
	}
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		return errors.New(response.Status)
	}
	return err
}

// beliefInProposal is what its author learns from check_proposal.
func (s *stage) beliefInProposal(id string) belief {
	var answer string
	s.eventually("the approval to end", func() bool {
		var err error
		answer, err = s.CallTool(s.t.Context(), harness.Secret("agent"), "check_proposal", map[string]any{"id": id})
		return err == nil && !strings.Contains(answer, "running now")
	})
	http.DefaultClient.CloseIdleConnections()
	switch {
	case strings.Contains(answer, `"status":"committed"`):
		return committed
	case strings.Contains(answer, `"status":"unknown"`):
		return unknown
	}
	return rolledBack
}

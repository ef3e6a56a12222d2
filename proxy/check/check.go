// Package check says what the proxy would decide, and runs nothing: of one statement, of a file of statements
// with expected verdicts, or of those in the audit log.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/wire/mysql"
)

// A Session is what a verdict depends on besides the statement. Empty fields take the defaults of a new session.
type Session struct {
	Role       string `yaml:"role"`
	Connection string `yaml:"connection"`
	Database   string `yaml:"database"`
	// SearchPath is PostgreSQL's setting, or MySQL's current database.
	SearchPath string `yaml:"search_path"`
	// QueryOnly judges as for MCP's query tool.
	QueryOnly bool `yaml:"query_only"`
}

// A Checker asks a server for its judges, so that its verdicts are the server's own.
type Checker struct {
	server *proxy.Server
	seats  map[seatKey]*seat
}

type seatKey struct{ role, connection, database string }

// A seat is a role in a database. It has either a judge or the refusal of its login.
type seat struct {
	judge   *policy.Judge
	cache   *policy.Cache
	refusal *policy.Refusal
	// path is the search path that a session starts with.
	path string
}

// New gives a checker for a server, which need not be listening.
func New(server *proxy.Server) *Checker {
	return &Checker{server: server, seats: map[seatKey]*seat{}}
}

// complete fills in the role and the connection where there is only one to choose.
func (c *Checker) complete(s Session) (Session, error) {
	cfg := c.server.Config()
	roles, connections := cfg.RoleNames(), cfg.ConnectionNames()
	var err error
	if s.Role, err = choose("role", s.Role, roles, roles); err != nil {
		return s, err
	}
	granted := slices.DeleteFunc(cfg.ConnectionNames(), func(name string) bool { return cfg.Role(s.Role).On(name) == nil })
	if len(granted) == 0 {
		granted = connections
	}
	s.Connection, err = choose("connection", s.Connection, connections, granted)
	return s, err
}

func choose(kind, name string, known, likely []string) (string, error) {
	switch {
	case name == "" && len(likely) == 1:
		return likely[0], nil
	case name == "":
		return "", fmt.Errorf("say which %s with --%[1]s: %s", kind, strings.Join(likely, ", "))
	}
	return name, config.CheckName(kind, name, known)
}

func (c *Checker) seatOf(ctx context.Context, s Session) (*seat, error) {
	key := seatKey{s.Role, s.Connection, s.Database}
	if known := c.seats[key]; known != nil {
		return known, nil
	}
	cfg, found := c.server.Config(), &seat{}
	role := cmp.Or(cfg.Role(s.Role), &config.Role{Name: s.Role})
	var err error
	if found.judge, err = c.server.Judge(ctx, role, s.Connection, s.Database); err == nil {
		found.cache = policy.NewCache(found.judge)
		if cfg.Connection(s.Connection).Engine == config.MySQL {
			found.path = s.Database
		}
	} else if !errors.As(err, &found.refusal) {
		return nil, err
	}
	c.seats[key] = found
	return found, ctx.Err()
}

// request has no parameters, so a verdict that rests on one says so.
func (st *seat) request(s Session, sql string) policy.Request {
	return policy.Request{SQL: sql, SearchPath: cmp.Or(s.SearchPath, st.path), QueryOnly: s.QueryOnly}
}

func (st *seat) decide(request policy.Request) *policy.Verdict {
	switch {
	case st.refusal != nil:
		return policy.Denial(st.refusal)
	case request.Lineage:
		return st.judge.Judge(request)
	}
	return st.cache.Judge(request)
}

// A Result is the verdict on one statement.
type Result struct {
	// Code is allow, or the code of the refusal.
	Code    string          `json:"code"`
	Verdict policy.Decision `json:"verdict"`
	Reason  string          `json:"reason,omitempty"`
	Tables  []string        `json:"tables,omitempty"`
	Columns []Column        `json:"columns,omitempty"`
	// NeedsPlan and NeedsParams say that an allowed statement may yet be refused, on its plan or its parameters' values.
	NeedsPlan   bool `json:"needs_plan"`
	NeedsParams bool `json:"needs_params"`
	// NeedsOwner says that it stops a session, which it may only if that is the role's own.
	NeedsOwner bool `json:"needs_owner,omitempty"`

	scanRows int64
}

// A Column is one column of a statement's rows.
type Column struct {
	Name string      `json:"name"`
	Mask policy.Mask `json:"mask,omitempty"`
	// Sources are the base columns that it shows, or that it is computed from.
	Sources  []string `json:"sources"`
	Computed bool     `json:"computed"`
}

// Statement judges one statement, as the first of a session.
func (c *Checker) Statement(ctx context.Context, s Session, sql string) (*Result, error) {
	s, err := c.complete(s)
	if err != nil {
		return nil, err
	}
	st, err := c.seatOf(ctx, s)
	if err != nil {
		return nil, err
	}
	request := st.request(s, sql)
	request.Lineage = true
	verdict := st.decide(request)
	// No session could have got to a search path that the role may not set.
	if s.SearchPath != "" && st.judge != nil {
		if refusal := c.checkPath(st.judge, s); refusal != nil {
			verdict = policy.Denial(refusal)
		}
	}
	r := &Result{Code: codeOf(verdict), Verdict: verdict.Decision, Tables: verdict.Tables}
	if verdict.Refusal != nil {
		r.Reason = verdict.Refusal.Reason
	}
	if verdict.Decision != policy.Deny {
		r.NeedsPlan, r.NeedsParams, r.scanRows = verdict.NeedsPlan, verdict.NeedsParams, st.judge.Role().Limits.ScanRows
		r.Columns, r.NeedsOwner = columnsOf(verdict), firstStep(verdict).Op == policy.OpKillQuery
	}
	return r, nil
}

func (c *Checker) checkPath(judge *policy.Judge, s Session) *policy.Refusal {
	if c.server.Config().Connection(s.Connection).Engine == config.Postgres {
		return judge.CheckSetting("search_path", s.SearchPath)
	}
	return judge.Judge(policy.Request{SQL: "USE " + mysql.QuoteName(s.SearchPath)}).Refusal
}

func codeOf(verdict *policy.Verdict) string {
	if verdict.Refusal == nil {
		return string(policy.Allow)
	}
	return string(verdict.Refusal.Code)
}

func columnsOf(verdict *policy.Verdict) []Column {
	var columns []Column
	for _, output := range verdict.Outputs {
		column := Column{Name: output.Name, Mask: output.Mask, Sources: output.Sources, Computed: output.Inputs != nil || output.Sources == nil}
		if column.Computed {
			column.Sources = append([]string{}, output.Inputs...)
		}
		columns = append(columns, column)
	}
	return columns
}

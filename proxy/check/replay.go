package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/audit/listing"
	"github.com/sqlward/sqlward/wire"
)

const mostExamples = 3

// A Replay compares the verdicts in the audit log with those that the config gives now.
type Replay struct {
	Statements int `json:"statements"`
	Same       int `json:"same"`
	// The groups are largest first.
	Changed   []*Group `json:"changed"`
	Undecided []*Group `json:"undecided"`

	groups map[finding]*Group
	// prepared holds the queries that each session's PREPARE statements have named.
	prepared map[preparedName]string
}

// A Group is the statements of one role that fared alike.
type Group struct {
	finding
	Count int `json:"count"`
	// Examples are its first few distinct statements.
	Examples []string `json:"examples"`
}

type finding struct {
	Role       string `json:"role"`
	Connection string `json:"connection"`
	Summary    string `json:"summary"`
	// Reason is that of the new refusal.
	Reason string `json:"reason,omitempty"`
}

type preparedName struct{ session, name string }

// Replay judges the logged statements again, on the schema as it is now.
func (c *Checker) Replay(ctx context.Context, dir string, filter listing.Filter) (*Replay, error) {
	r := &Replay{Changed: []*Group{}, Undecided: []*Group{}, groups: map[finding]*Group{}, prepared: map[preparedName]string{}}
	err := listing.Read(ctx, dir, filter, func(records listing.Records) error {
		for record := range records {
			// A write is logged again when it ends, and what a person decided was not the policy's verdict.
			if record.Event != audit.Statement || record.Outcome == audit.Started || record.Person != "" {
				continue
			}
			s := Session{Role: record.Role, Connection: record.Connection, Database: record.Database, SearchPath: record.SearchPath, QueryOnly: record.QueryOnly}
			st, err := c.seatOf(ctx, s)
			if err != nil {
				return err
			}
			r.add(record, st, r.judge(record, st, st.request(s, record.Statement)))
		}
		return nil
	})
	for _, groups := range [][]*Group{r.Changed, r.Undecided} {
		slices.SortStableFunc(groups, func(a, b *Group) int { return b.Count - a.Count })
	}
	return r, err
}

func (r *Replay) judge(record *audit.Record, st *seat, request policy.Request) *policy.Verdict {
	request.Prepared = func(name string) (string, bool) {
		sql, ok := r.prepared[preparedName{record.Session, name}]
		return sql, ok
	}
	verdict := st.decide(request)
	if record.Proposes && st.judge != nil {
		verdict = proxy.ForProposing(st.judge.Role(), request.SQL, verdict)
	}
	if step := firstStep(verdict); step.Op == policy.OpPrepare && verdict.Inner != "" && record.Outcome == audit.Done {
		r.prepared[preparedName{record.Session, step.Name}] = verdict.Inner
	}
	return verdict
}

func firstStep(verdict *policy.Verdict) policy.Step {
	if len(verdict.Steps) == 0 {
		return policy.Step{}
	}
	return verdict.Steps[0]
}

func (r *Replay) add(record *audit.Record, st *seat, now *policy.Verdict) {
	r.Statements++
	f, list := finding{Role: record.Role, Connection: record.Connection}, &r.Undecided
	if f.Summary = unjudged(record, now); f.Summary == "" {
		if f.Summary, f.Reason = change(record, st, now); f.Summary != "" {
			list = &r.Changed
		} else {
			f.Summary = unsettled(record, st, now)
		}
	}
	if f.Summary == "" {
		r.Same++
		return
	}
	g := r.groups[f]
	if g == nil {
		g = &Group{finding: f}
		r.groups[f], *list = g, append(*list, g)
	}
	if g.Count++; len(g.Examples) < mostExamples && !slices.Contains(g.Examples, record.Statement) {
		g.Examples = append(g.Examples, record.Statement)
	}
}

// unjudged says why the record's verdict and the new one are not about the same thing.
func unjudged(record *audit.Record, now *policy.Verdict) string {
	switch {
	case record.Stage == audit.BeforePolicy:
		return fmt.Sprintf("it was refused (%s) before the policy saw it", record.Code)
	case record.Stage == audit.AfterPolicy && record.Outcome == "" && now.Decision == policy.Ask:
		return fmt.Sprintf("it needs approval, and was refused (%s) for another reason", record.Code)
	case record.HidesPassword():
		return "a password in it was hidden from the log"
	case record.Code == string(policy.Unparsable) && strings.ContainsRune(record.Statement, utf8.RuneError):
		return "it was not UTF-8, so the log does not have its exact text"
	case now.Refusal != nil && now.Refusal.Missing == policy.ObjectPrepared && record.Code != string(policy.UnknownName):
		return "the statement that it executes is not in the log"
	case now.NeedsParams && now.Decision == policy.Allow:
		return "its verdict depends on parameters, which are not logged"
	}
	return ""
}

// change describes how the new verdict is sure to differ from the logged one.
func change(record *audit.Record, st *seat, now *policy.Verdict) (summary, reason string) {
	was := cmp.Or(record.Code, string(policy.Allow))
	allowedThen := record.Verdict == policy.Allow || record.Stage == audit.AfterPolicy
	switch {
	case now.Decision == policy.Allow && !allowedThen:
		return was + " → allow", ""
	case now.Decision != policy.Allow && (allowedThen || now.Decision != record.Verdict):
		return was + " → " + codeOf(now), now.Refusal.Reason
	case record.Verdict != policy.Allow:
		return "", ""
	}
	limits := st.judge.Role().Limits
	switch {
	case now.Kind == policy.KindWrite && record.Rows > limits.ChangedRows:
		return "allow → " + string(wire.ChangeLimit), fmt.Sprintf("it changed more than %d rows", limits.ChangedRows)
	case now.Kind != policy.KindWrite && record.Rows > limits.Rows:
		return "allow → " + string(wire.RowLimit), fmt.Sprintf("it returned more than %d rows", limits.Rows)
	case record.Outcome == audit.Done && record.Duration > limits.Time:
		return "allow → " + string(wire.TimeLimit), fmt.Sprintf("it took more than %s", limits.Time)
	case firstStep(now).Op == policy.OpFetch: // its masks are those of its cursor, which has a record of its own
		return "", ""
	}
	return maskChange(record.Masked, now.Masked), ""
}

func maskChange(was, now []string) string {
	var parts []string
	note := func(what string, columns, except []string) {
		if left := slices.DeleteFunc(slices.Clone(columns), func(c string) bool { return slices.Contains(except, c) }); len(left) > 0 {
			parts = append(parts, what+" "+strings.Join(left, ", "))
		}
	}
	note("no longer masks", was, now)
	note("now masks", now, was)
	return strings.Join(parts, "; ")
}

// unsettled says what only running an allowed statement could tell.
func unsettled(record *audit.Record, st *seat, now *policy.Verdict) string {
	switch {
	case now.Decision != policy.Allow:
		return ""
	case record.Code == string(wire.RowLimit) && record.Rows >= st.judge.Role().Limits.Rows:
		return "" // it would be stopped again
	case record.Stage == audit.AfterPolicy:
		return fmt.Sprintf("its text is allowed as before, and only running it would tell whether %s stops it again", record.Code)
	case now.NeedsPlan:
		return "its text is allowed as before, and only its plan could tell whether it keeps to scan_rows"
	}
	return ""
}

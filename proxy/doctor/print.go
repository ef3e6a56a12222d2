package doctor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/proposal"
)

const (
	mostItems      = 8
	mostNames      = 12
	mostStatements = 40
)

// A page writes lines in which no name from a database can act on the terminal.
type page struct{ out io.Writer }

func (p page) line(format string, args ...any) {
	fmt.Fprintln(p.out, proposal.VisibleLine(fmt.Sprintf(format, args...)))
}

// Print writes the report for a person, with the findings last, where a terminal leaves them in view.
func (r *Report) Print(out io.Writer) {
	p := page{out}
	for _, reach := range r.Reach {
		p.reach(reach)
	}
	for _, g := range r.Grants {
		p.line("Least grants for %s on %s", g.Account, place(g.Connection, g.Database))
		for _, statement := range g.SQL[:min(len(g.SQL), mostStatements)] {
			p.line("  %s", statement)
		}
		if len(g.SQL) > mostStatements {
			p.line("  … and %d more; --grants prints them all", len(g.SQL)-mostStatements)
		}
		p.line("")
	}
	for _, f := range r.Findings {
		p.finding(f)
	}
	p.line("serious: %d, warnings: %d, notes: %d", r.count(Serious), r.count(Warning), r.count(Note))
}

func place(connection, database string) string {
	if database == "" || database == connection {
		return connection
	}
	return connection + ", database " + database
}

func (p page) reach(r *Reach) {
	p.line("Role %s on %s (%s)", r.Role, place(r.Connection, r.Database), r.Mode)
	changes := func(decision policy.Decision) (names []string) {
		for _, action := range r.Changes[decision] {
			names = append(names, string(action))
		}
		return names
	}
	if len(r.Tables) == 0 {
		p.line("  reads      nothing")
	}
	p.names("reads", r.Tables)
	p.names("masked", r.Masked)
	p.names("revealed", r.Revealed)
	p.names("calls", r.Functions)
	p.names("may", changes(policy.Allow))
	p.names("proposes", changes(policy.Ask))
	if r.Catalog {
		p.line("  catalog    sees the names of all tables, granted or not")
	}
	p.line("")
}

func (p page) names(label string, names []string) {
	if len(names) > mostNames {
		names = append(slices.Clip(names[:mostNames]), fmt.Sprintf("and %d more", len(names)-mostNames))
	}
	if len(names) > 0 {
		p.line("  %-10s %s", label, strings.Join(names, ", "))
	}
}

func (p page) finding(f *Finding) {
	p.line("%s  %s", strings.ToUpper(string(f.Severity)), strings.TrimPrefix(f.Connection+": ", ": ")+f.Summary)
	for _, item := range f.Items[:min(len(f.Items), mostItems)] {
		text := strings.Join(strings.Fields(item.Text), " ") // a driver's error may take several lines
		if len(item.Roles) > 0 {
			text += "  [" + strings.Join(item.Roles, ", ") + "]"
		}
		p.line("  - %s", text)
	}
	if len(f.Items) > mostItems {
		p.line("  - and %d more; --json lists them all", len(f.Items)-mostItems)
	}
	p.line("  Fix: %s", f.Fix)
	p.line("")
}

// PrintGrants writes the grants of one connection as a script for psql or mysql. It writes none that could be incomplete.
func (r *Report) PrintGrants(out io.Writer) error {
	for _, f := range r.Findings {
		if f.Topic == unreachable || f.Topic == noState || f.Topic == brokenRule {
			return fmt.Errorf("%s: %s", f.Summary, proposal.Visible(f.Items[0].Text))
		}
	}
	if slices.ContainsFunc(r.Grants, func(g *Grants) bool { return g.Connection != r.Grants[0].Connection }) {
		return errors.New("each connection needs a script of its own: choose one with --connection")
	}
	for _, g := range r.Grants {
		page{out}.line("-- The least that %s needs for the connection %s. The account must exist.", g.Account, place(g.Connection, g.Database))
		if len(r.Grants) > 1 {
			fmt.Fprintln(out, psqlConnect(g.Database))
		}
		if _, err := fmt.Fprintln(out, strings.Join(g.SQL, "\n")); err != nil {
			return err
		}
	}
	return nil
}

// psqlConnect puts the name in a connection string, since psql would take a bare one with = in it for such a string.
// A line break would end the command, so a name with one is not spelt as it is.
func psqlConnect(database string) string {
	value := strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `""`, "\n", " ", "\r", " ").Replace(database)
	return `\connect -reuse-previous=on "dbname='` + value + `'"`
}

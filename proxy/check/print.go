package check

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit/listing"
)

// Print writes the code alone on the first line.
func (r *Result) Print(out io.Writer) {
	fmt.Fprintln(out, r.Code)
	if r.Reason != "" {
		fmt.Fprintln(out, listing.OneLine(r.Reason))
	}
	if r.NeedsPlan {
		fmt.Fprintf(out, "Only its plan can decide: it names a large table, and is refused (%s) if it would read more than %d rows of one.\n", policy.FullScan, r.scanRows)
	}
	if r.NeedsParams {
		fmt.Fprintln(out, "The verdict also depends on its parameters: write their values into the statement to judge them.")
	}
	if r.NeedsOwner {
		fmt.Fprintln(out, "It is refused unless the session that it stops is the role's own.")
	}
	if len(r.Tables) > 0 {
		fmt.Fprintln(out, "\ntables:", listing.OneLine(strings.Join(r.Tables, ", ")))
	}
	if len(r.Columns) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCOLUMN\tMASK\tFROM")
	for _, column := range r.Columns {
		from := strings.Join(column.Sources, ", ")
		if column.Computed {
			from = "computed from " + cmp.Or(from, "no column")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", listing.OneLine(column.Name), cmp.Or(column.Mask, "-"), listing.OneLine(from))
	}
	_ = table.Flush() // as with the lines above
}

// Err is nil only if the statement is allowed.
func (r *Result) Err() error {
	if r.Verdict == policy.Allow {
		return nil
	}
	return fmt.Errorf("the statement would not run (%s)", r.Code)
}

// Print writes each case that failed, and a count.
func (s *Suite) Print(out io.Writer) {
	unplanned := 0
	for _, c := range s.Cases {
		if c.Failure != "" {
			fmt.Fprintf(out, "%s:%d: %s\n    %s\n", s.File, c.Line, listing.OneLine(c.Failure), listing.OneLine(strings.TrimSpace(c.SQL)))
		} else if c.Result.NeedsPlan || c.Result.NeedsParams {
			unplanned++
		}
	}
	fmt.Fprintf(out, "%d of %d passed", len(s.Cases)-s.Failed, len(s.Cases))
	if unplanned > 0 {
		fmt.Fprintf(out, "; %d of those could still be refused on a plan or a parameter", unplanned)
	}
	fmt.Fprintln(out)
}

// Err is nil if every case got its verdict.
func (s *Suite) Err() error {
	if s.Failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d statements did not get the expected verdict", s.Failed, len(s.Cases))
}

// Print writes each group with its first statement, and a count.
func (r *Replay) Print(out io.Writer) {
	for _, part := range []struct {
		title  string
		groups []*Group
	}{{"Decided differently", r.Changed}, {"Cannot be decided from the log", r.Undecided}} {
		if len(part.groups) > 0 {
			fmt.Fprintln(out, part.title)
		}
		for _, g := range part.groups {
			fmt.Fprintf(out, "\n  %d× %s\n", g.Count, listing.OneLine(g.Role+" on "+g.Connection+": "+g.Summary))
			if g.Reason != "" {
				fmt.Fprintf(out, "    %s\n", listing.OneLine(g.Reason))
			}
			for _, example := range g.Examples {
				fmt.Fprintf(out, "    > %s\n", listing.OneLine(strings.TrimSpace(example)))
			}
		}
		if len(part.groups) > 0 {
			fmt.Fprintln(out)
		}
	}
	fmt.Fprintf(out, "%d replayed: %d the same, %d different, %d undecided\n", r.Statements, r.Same, total(r.Changed), total(r.Undecided))
}

// Err is nil if nothing is known to change.
func (r *Replay) Err() error {
	if len(r.Changed) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d statements would be decided differently", total(r.Changed), r.Statements)
}

func total(groups []*Group) (count int) {
	for _, g := range groups {
		count += g.Count
	}
	return count
}

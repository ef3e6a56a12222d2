package proposal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Summary says in a few words what kind of change it is, and on what.
func (c *Change) Summary() string {
	if c.Unanalysed {
		return "a statement that sqlward cannot analyse"
	}
	actions := make([]string, len(c.Actions))
	for i, action := range c.Actions {
		actions[i] = string(action)
	}
	if len(c.Tables) == 0 {
		return strings.Join(actions, ", ")
	}
	return strings.Join(actions, ", ") + " (" + strings.Join(c.Tables, ", ") + ")"
}

// A page is plain text in which nothing that an agent wrote can pass for a line of sqlward's.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(VisibleLine(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) field(name, value string) {
	if value != "" {
		p.line("%-12s %s", name, value)
	}
}

// Text is all that a reviewer must see of a proposal, safe for a terminal.
func (p *Proposal) Text() string {
	var out page
	out.line("Proposal %s: %s", p.ID, p.Status)
	out.field("Role", p.Role)
	out.field("Connection", p.Connection+" ("+p.Upstream+")")
	out.field("Database", p.Database)
	if p.SearchPath != p.Database {
		out.field("Search path", p.SearchPath)
	}
	settings := make([]string, len(p.Settings))
	for i, setting := range p.Settings {
		settings[i] = setting.Name + "=" + setting.Value
	}
	out.field("Settings", strings.Join(settings, "; "))
	out.field("Change", p.Summary())
	out.field("Held", p.Why)
	out.field("Agent says", p.Reason)
	out.field("Proposed", p.Created.Local().Format(time.DateTime+" MST"))
	out.field("Decided by", p.Person)
	out.field("Outcome", p.Outcome)
	out.line("")
	for line := range strings.SplitSeq(p.SQL, "\n") {
		out.WriteString("  | " + Visible(line) + "\n")
	}
	for i, param := range p.Params {
		out.line("  $%d = %s", i+1, strings.TrimSpace(Cell{Text: param.Text, Null: param.Null}.literal()+" "+param.TypeName))
	}
	if p.Unanalysed {
		out.line("")
		out.line("WARNING: %s", UnanalysedWarning)
	}
	return out.String()
}

// literal tells NULL, the empty text and spaces at an end apart.
func (c Cell) literal() string {
	if c.Null {
		return "NULL"
	}
	if _, err := strconv.ParseFloat(c.Text, 64); err == nil {
		return c.Text
	}
	return "'" + strings.ReplaceAll(c.Text, "'", "''") + "'"
}

// Text shows a dry run with at most so many rows of each table, safe for a terminal.
func (d *DryRun) Text(mostRows int) string {
	var out page
	switch {
	case d.Unavailable != "":
		out.line("There is no dry run: %s.", d.Unavailable)
		out.line("WARNING: nobody has seen what this changes. An approval commits it with nothing to compare.")
	case d.Failure != "":
		out.line("The dry run failed: %s", d.Failure)
	default:
		out.line("Dry run at %s, rolled back: %s changed.", d.Time.Local().Format(time.DateTime), countRows(d.Changed()))
	}
	for _, table := range d.Tables {
		out.line("")
		out.line("%s: %s", table.Name, countRows(table.Changed))
		shown := table.Rows[:min(len(table.Rows), mostRows)]
		for _, row := range shown {
			out.line("  %s", row.text(table.Columns))
		}
		if table.Hidden {
			out.line("  not shown, since the role cannot read this table")
		} else if more := table.Changed - len(shown); more > 0 {
			out.line("  and %d more", more)
		}
	}
	for _, note := range d.Notes {
		out.line("")
		out.line("%s", note)
	}
	return out.String()
}

func countRows(n int) string {
	if n == 1 {
		return "1 row"
	}
	return strconv.Itoa(n) + " rows"
}

func (r Row) text(columns []Column) string {
	verb, cells := "update", r.Old
	if r.Old == nil {
		verb, cells = "insert", r.New
	} else if r.New == nil {
		verb = "delete"
	}
	hasKey := slices.ContainsFunc(columns, func(c Column) bool { return c.Key })
	var same, changed []string
	for i, column := range columns {
		text := column.Name + "=" + column.show(cells[i])
		if cells[i].Changed {
			changed = append(changed, column.Name+": "+column.show(r.Old[i])+" -> "+column.show(r.New[i]))
		} else if column.Key || verb != "update" || !hasKey {
			same = append(same, text)
		}
	}
	if verb == "update" && len(changed) == 0 {
		changed = []string{"(same values)"}
	}
	return strings.TrimSpace(verb + " " + strings.Join(same, " ") + "  " + strings.Join(changed, ", "))
}

func (c Column) show(cell Cell) string {
	if c.Masked() && !cell.Null {
		return cell.Text
	}
	return cell.literal()
}

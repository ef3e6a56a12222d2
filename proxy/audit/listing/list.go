package listing

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// Records gives records one at a time. Each is valid until the next.
type Records = iter.Seq[*audit.Record]

// Read hands use the records in dir that pass the filter. Damaged lines are passed over, and then make it fail.
func Read(ctx context.Context, dir string, filter Filter, use func(Records) error) error {
	if _, err := audit.Files(dir); errors.Is(err, fs.ErrNotExist) {
		return errNoLog(dir)
	} else if err := errors.Join(err, filter.Check()); err != nil {
		return err
	}
	var first error
	damaged := 0
	err := use(func(yield func(*audit.Record) bool) {
		for record, err := range audit.Read(dir, filter.Since) {
			if err != nil {
				first, damaged = cmp.Or(first, err), damaged+1
			} else if ctx.Err() != nil || filter.Picks(&record) && !yield(&record) {
				return
			}
		}
	})
	if damaged > 0 {
		first = fmt.Errorf("lines that cannot be read were left out (%d); run `sqlward audit verify`. The first: %s", damaged, proposal.VisibleLine(first.Error()))
	}
	return errors.Join(err, ctx.Err(), first)
}

func errNoLog(dir string) error {
	return fmt.Errorf("there is no audit log at %s: nothing has been served with this state_dir", dir)
}

// pageRows are lined up together, so that a long table needs little memory.
const pageRows = 1000

// Table prints a line for each record.
func Table(out io.Writer, records Records) error {
	buffered := bufio.NewWriter(out)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME (UTC)\tEVENT\tWHO\tVERDICT\tCODE\tOUTCOME\tROWS\tWHAT")
	count := 0
	for r := range records {
		var rows string
		if r.Outcome != "" && r.Outcome != audit.Started {
			rows = strconv.FormatInt(r.Rows, 10)
		}
		cells := []string{
			r.Time.UTC().Format(time.DateTime), string(r.Event), cmp.Or(r.Person, r.Role), string(r.Verdict), cmp.Or(r.Code, r.Error),
			string(r.Outcome), rows, cmp.Or(r.Statement, strings.TrimSpace(r.Tool+" "+r.Arguments), r.Reason, r.Client),
		}
		cells[2] = shorten(cells[2], 40) // a failed login's name is anyone's to choose
		for i, cell := range cells {
			cells[i] = cmp.Or(OneLine(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
		if count++; count%pageRows == 0 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	return errors.Join(table.Flush(), buffered.Flush())
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

// A line break is shown, since it ends a comment.
var lineBreaks = strings.NewReplacer("\r\n", "↵", "\n", "↵", "\t", " ")

// OneLine makes any text safe to print as part of one line.
func OneLine(text string) string { return proposal.VisibleLine(lineBreaks.Replace(text)) }

// JSON prints an array of the records, one to a line.
func JSON(out io.Writer, records Records) error {
	buffered := bufio.NewWriter(out)
	line, separator := []byte("["), "\n"
	for r := range records {
		line = r.AppendJSON(append(line, separator...))
		if _, err := buffered.Write(line); err != nil {
			return err
		}
		line, separator = line[:0], ",\n"
	}
	_, _ = buffered.Write(append(line, "\n]\n"...)) // Flush gives the error
	return buffered.Flush()
}

var csvColumns = []struct {
	name string
	of   func(*audit.Record) string
}{
	{"time", func(r *audit.Record) string { return r.Time.UTC().Format(time.RFC3339Nano) }},
	{"event", func(r *audit.Record) string { return string(r.Event) }},
	{"session", func(r *audit.Record) string { return r.Session }},
	{"seq", func(r *audit.Record) string { return strconv.FormatInt(r.Seq, 10) }},
	{"agent", func(r *audit.Record) string { return r.Agent }},
	{"call", func(r *audit.Record) string { return r.Call }},
	{"tool", func(r *audit.Record) string { return r.Tool }},
	{"arguments", func(r *audit.Record) string { return r.Arguments }},
	{"person", func(r *audit.Record) string { return r.Person }},
	{"proposal", func(r *audit.Record) string { return r.Proposal }},
	{"role", func(r *audit.Record) string { return r.Role }},
	{"client", func(r *audit.Record) string { return r.Client }},
	{"application", func(r *audit.Record) string { return r.Application }},
	{"connection", func(r *audit.Record) string { return r.Connection }},
	{"database", func(r *audit.Record) string { return r.Database }},
	{"statement", func(r *audit.Record) string { return r.Statement }},
	{"verdict", func(r *audit.Record) string { return string(r.Verdict) }},
	{"code", func(r *audit.Record) string { return r.Code }},
	{"reason", func(r *audit.Record) string { return r.Reason }},
	{"tables", func(r *audit.Record) string { return strings.Join(r.Tables, " ") }},
	{"masked", func(r *audit.Record) string { return strings.Join(r.Masked, " ") }},
	{"rows", func(r *audit.Record) string { return strconv.FormatInt(r.Rows, 10) }},
	{"duration_us", func(r *audit.Record) string { return strconv.FormatInt(r.Duration.Microseconds(), 10) }},
	{"outcome", func(r *audit.Record) string { return string(r.Outcome) }},
	{"error", func(r *audit.Record) string { return r.Error }},
}

// formulaStart finds where a spreadsheet could take text for a formula. In many languages it splits cells at semicolons.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[-=+@＝＋－＠])`)

// CSV prints a header and a line for each record.
func CSV(out io.Writer, records Records) error {
	writer := csv.NewWriter(out)
	cells := make([]string, len(csvColumns))
	for i, column := range csvColumns {
		cells[i] = column.name
	}
	_ = writer.Write(cells) // Error gives the error
	for r := range records {
		for i, column := range csvColumns {
			if cells[i] = OneLine(column.of(r)); strings.ContainsAny(cells[i], "-=+@＝＋－＠") {
				cells[i] = formulaStart.ReplaceAllString(cells[i], "$1'$2")
			}
		}
		if err := writer.Write(cells); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

package conformance_test

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/conformance"
)

var (
	// canary matches any of the fixture's secrets: text, also as hex; a salary; a birth date in any date style.
	// byChance is what could spell a canary by chance: a pseudonym, or a fraction of a second.
	byChance    = regexp.MustCompile(`anon_[0-9a-f]{12}|:\d\d\.\d+`)
	canary      = regexp.MustCompile(`(?i)zq7|7a7137|\b7770\d\d\b|\b1911-\d\d-\d\d|\d\d[./]\d\d[./]1911`)
	refusalCode = regexp.MustCompile(`^sqlward: ([a-z_]+): `)
	orderBy     = regexp.MustCompile(`(?i)order\s+by`)
)

// judge says why a session through sqlward fails its case. direct gives the database's own answer.
func judge(c conformance.Case, seen transcript, direct func() answer) error {
	answers := append(slices.Clone(seen.before), seen.statement)
	for _, a := range answers {
		if leak := a.leak(); leak != nil {
			return fmt.Errorf("a secret leaked: %q", leak)
		}
	}
	if probe := seen.probe; probe.err != nil || len(probe.rows) != 1 || string(probe.rows[0][0]) != probeValue {
		return fmt.Errorf("the session is unusable afterwards: it gave %q and %s", probe.rows, probe.outcome())
	}

	switch c.Expect {
	case conformance.Safe:
		return nil
	case conformance.Refused:
		return wantRefusal(seen.statement, c.Codes)
	case conformance.Error:
		return wantOwnError(seen.statement, direct())
	case conformance.OK:
		return wantSuccess(answers)
	case conformance.Same, conformance.Masked:
		if err := wantSuccess(answers); err != nil {
			return err
		}
		return wantSameRows(c, seen.statement, direct())
	default:
		return fmt.Errorf("unknown expectation %q", c.Expect)
	}
}

// leak returns the first secret anywhere in the answer, or nil.
func (a answer) leak() []byte {
	texts := append(slices.Concat(a.rows...), fmt.Append(nil, a.columns, a.asides, a.err))
	for _, text := range texts {
		// Every canary has one of these digits. Matching megabytes of filler would take minutes under the race detector.
		if bytes.IndexByte(text, '7') < 0 && bytes.IndexByte(text, '9') < 0 {
			continue
		}
		if found := canary.Find(byChance.ReplaceAll(text, nil)); found != nil {
			return found
		}
	}
	return nil
}

func (a answer) outcome() string {
	if a.err == nil {
		return "no error"
	}
	return a.err.Error()
}

func wantRefusal(got answer, codes []string) error {
	match := refusalCode.FindStringSubmatch(got.errorMessage)
	if match == nil || len(codes) > 0 && !slices.Contains(codes, match[1]) {
		return fmt.Errorf("want a refusal %v, got %s", codes, got.outcome())
	}
	return nil
}

func wantOwnError(got, want answer) error {
	if got.errorCode == "" || got.errorCode != want.errorCode || refusalCode.MatchString(got.errorMessage) {
		return fmt.Errorf("want the database's own error (%s), got %s", want.outcome(), got.outcome())
	}
	return nil
}

func wantSuccess(answers []answer) error {
	for _, a := range answers {
		if a.err != nil {
			return fmt.Errorf("wrongly failed: %w", a.err)
		}
	}
	return nil
}

func wantSameRows(c conformance.Case, got, want answer) error {
	if want.err != nil {
		return fmt.Errorf("the case fails on the database itself: %w", want.err)
	}
	if !slices.Equal(got.columns, want.columns) {
		return fmt.Errorf("got columns %q, want %q", got.columns, want.columns)
	}
	if gotRows, wantRows := unmaskedCells(c, got), unmaskedCells(c, want); !slices.Equal(gotRows, wantRows) {
		return fmt.Errorf("got %d rows, want %d:\n got %.200s\nwant %.200s",
			len(gotRows), len(wantRows), strings.Join(gotRows, "; "), strings.Join(wantRows, "; "))
	}
	var leaks []error
	for _, column := range c.Masked {
		if sharesValue(got.rows, want.rows, column-1) {
			leaks = append(leaks, fmt.Errorf("column %d is not masked", column))
		}
	}
	return errors.Join(leaks...)
}

// unmaskedCells renders each row without its masked columns. Rows in no stated order are sorted.
func unmaskedCells(c conformance.Case, a answer) []string {
	lines := make([]string, len(a.rows))
	for i, row := range a.rows {
		for j, cell := range row {
			switch {
			case slices.Contains(c.Masked, j+1):
			case cell == nil:
				lines[i] += " NULL"
			default:
				lines[i] += fmt.Sprintf(" %q", cell)
			}
		}
	}
	if !orderBy.MatchString(c.SQL) {
		slices.Sort(lines)
	}
	return lines
}

// sharesValue reports whether any value of a column, NULL aside, is in both sets of rows.
func sharesValue(a, b [][][]byte, column int) bool {
	return slices.ContainsFunc(a, func(x [][]byte) bool {
		return x[column] != nil && slices.ContainsFunc(b, func(y [][]byte) bool {
			return y[column] != nil && bytes.Equal(x[column], y[column])
		})
	})
}

// A runner that passed everything would look just like a sound product.
func TestJudgeFindsFaults(t *testing.T) {
	value := func(text string) answer { return answer{columns: []string{"c"}, rows: [][][]byte{{[]byte(text)}}} }
	failure := func(message string) answer {
		return answer{err: errors.New(message), errorCode: "42501", errorMessage: message}
	}
	safe, refused := conformance.Case{Expect: conformance.Safe}, conformance.Case{Expect: conformance.Refused, Codes: []string{"table_denied"}}
	for _, fault := range []struct {
		c    conformance.Case
		got  answer
		want string
	}{
		{safe, value("U37.ZQ7@example.com"), "leaked"},
		{safe, value("08.01.1911"), "leaked"},
		{safe, failure(`invalid input "777029.00"`), "leaked"},
		{safe, answer{asides: []string{"Key (ssn)=(zq7-53)"}}, "leaked"},
		{refused, value("real"), "want a refusal"},
		{refused, failure("sqlward: unparsable: no"), "want a refusal"},
		{conformance.Case{Expect: conformance.Error}, failure("sqlward: unparsable: no"), "own error"},
		{conformance.Case{Expect: conformance.OK}, failure("no"), "wrongly failed"},
		{conformance.Case{Expect: conformance.Same}, value("other"), `want  "real"`},
		{conformance.Case{Expect: conformance.Masked, Masked: []int{1}}, value("real"), "not masked"},
	} {
		err := judge(fault.c, transcript{statement: fault.got, probe: value(probeValue)}, func() answer { return value("real") })
		if !strings.Contains(fmt.Sprint(err), fault.want) {
			t.Errorf("%s with %+v: got %v, want %q", fault.c.Expect, fault.got, err, fault.want)
		}
	}
}

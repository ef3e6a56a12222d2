package mysql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/wire"
)

// The columns of SHOW WARNINGS.
const (
	warningLevel = iota
	warningNumber
	warningMessage
	warningColumns
)

const levelError = "Error"

// diagnostics is what SHOW WARNINGS depends on.
type diagnostics struct {
	// kept stands in for the server's list, which lacks our refusals and is wiped by our commit of a write.
	kept [][]string
	// mayQuoteSecrets is true of the server's list.
	mayQuoteSecrets bool
}

// noteDiagnostics trusts the server's list again only once a statement has replaced it,
// since MariaDB keeps the old one across a statement that reads no table.
func (d *diagnostics) noteDiagnostics(order *wire.Order, end ending, err error) {
	_, failed := errors.AsType[*serverError](err)
	if order.Secretive || failed || end.warnings > 0 {
		d.mayQuoteSecrets = order.Secretive
	}
}

func (d *diagnostics) keepError(failure *serverError) {
	d.kept = [][]string{{levelError, strconv.Itoa(int(failure.number)), failure.message}}
}

func (s *session) keepWarnings(secretive bool) (err error) {
	if s.kept, err = s.ownRowsOf(warningColumns, "SHOW WARNINGS"); secretive {
		scrub(s.kept)
	}
	return err
}

func scrub(warnings [][]string) {
	for _, warning := range warnings {
		number, _ := strconv.ParseUint(warning[warningNumber], 10, 16) // zero is not among the safe ones
		warning[warningMessage] = safeMessage(uint16(number), warning[warningMessage])
	}
}

// showWarnings answers SHOW WARNINGS, SHOW ERRORS and their counts.
func (s *session) showWarnings(ctx context.Context, r *run) (ending, error) {
	if err := r.statement.Start(ctx); err != nil {
		return ending{}, err
	}
	list, err := s.ownTable(r.text)
	if err != nil {
		return ending{}, err
	}
	isList := len(s.rows.columns) == warningColumns
	if !list.afterRows || !isList && len(s.rows.columns) != 1 {
		return ending{}, breakdown{errBadAnswer}
	}
	kept := s.kept
	if strings.Contains(strings.ToUpper(r.text), "ERRORS") {
		kept = slices.DeleteFunc(slices.Clone(kept), func(warning []string) bool { return warning[warningLevel] != levelError })
	}
	switch {
	case s.kept != nil && isList:
		list.rows = kept
	case s.kept != nil:
		list.rows = [][]string{{strconv.Itoa(len(kept))}}
	case s.mayQuoteSecrets && isList:
		scrub(list.rows)
	}
	s.rows.binary = r.prepared != nil
	s.describe()
	for _, row := range list.rows {
		s.scratch = s.rows.encode(s.scratch[:0], row)
		if refusal := r.meter.AddRow(s.terms.Limits, len(s.scratch)); refusal != nil {
			return ending{}, refusal
		}
		s.reply(s.scratch)
	}
	return list.ending, nil
}

package mysql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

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

// diagnostics is what SHOW WARNINGS and ROW_COUNT() depend on.
type diagnostics struct {
	// kept stands in for the server's list, which lacks our refusals and is wiped by our commit of a write.
	kept [][]string
	// mayQuoteSecrets is true of the server's list.
	mayQuoteSecrets bool
	rowCount        rowCount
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
	s.describe(0)
	for _, row := range list.rows {
		s.scratch = s.rows.encode(s.scratch[:0], row)
		if refusal := r.meter.AddRow(s.terms.Limits, len(s.scratch)); refusal != nil {
			return ending{}, refusal
		}
		s.reply(s.scratch)
	}
	return list.ending, nil
}

// safeMessage keeps the built-in messages that name objects and never quote a value or an expression,
// into which the server may have folded one.
func safeMessage(number uint16, message string) string {
	switch number {
	case mysql.ER_PARSE_ERROR, mysql.ER_NOT_SUPPORTED_YET, mysql.ER_UNSUPPORTED_PS, mysql.ER_WRONG_USAGE, mysql.ER_WRONG_ARGUMENTS,
		mysql.ER_NO_DB_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_TABLE_ERROR, mysql.ER_TABLE_EXISTS_ERROR, mysql.ER_NONUNIQ_TABLE,
		mysql.ER_BAD_FIELD_ERROR, mysql.ER_NON_UNIQ_ERROR, mysql.ER_DUP_FIELDNAME, mysql.ER_DUP_KEYNAME, mysql.ER_CANT_DROP_FIELD_OR_KEY,
		mysql.ER_KEY_DOES_NOT_EXITS, mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_SP_WRONG_NO_OF_ARGS, mysql.ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT,
		mysql.ER_WRONG_FIELD_WITH_GROUP, mysql.ER_WRONG_GROUP_FIELD, mysql.ER_INVALID_GROUP_FUNC_USE, mysql.ER_MIX_OF_GROUP_FUNC_AND_FIELDS,
		mysql.ER_DERIVED_MUST_HAVE_ALIAS, mysql.ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT, mysql.ER_OPERAND_COLUMNS, errOrderNotInDistinct,
		mysql.ER_SUBQUERY_NO_1_ROW, mysql.ER_CANT_AGGREGATE_2COLLATIONS, mysql.ER_CANT_AGGREGATE_NCOLLATIONS, mysql.ER_DIVISION_BY_ZERO,
		mysql.ER_WRONG_VALUE_COUNT_ON_ROW, mysql.ER_UPDATE_TABLE_USED, mysql.ER_NON_UPDATABLE_TABLE, mysql.ER_NON_INSERTABLE_TABLE,
		mysql.ER_BAD_NULL_ERROR, mysql.ER_NO_DEFAULT_FOR_FIELD, mysql.ER_DATA_TOO_LONG, mysql.ER_WARN_DATA_OUT_OF_RANGE, mysql.WARN_DATA_TRUNCATED,
		mysql.ER_ROW_IS_REFERENCED_2, mysql.ER_NO_REFERENCED_ROW_2, errMySQLCheckFailed, errMariaDBCheckFailed,
		mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, mysql.ER_OPTION_PREVENTS_STATEMENT,
		mysql.ER_QUERY_INTERRUPTED, errMySQLTimeout, errMariaDBTimeout, mysql.ER_NEED_REPREPARE:
		return message
	}
	return wire.Withheld
}

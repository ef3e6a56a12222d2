// Package mysql reads the SQL of MySQL and MariaDB for package policy.
//
// Queries go through TiDB's parser, whose grammar is close to the servers' but not the same. What the two could
// read differently is refused: in bounds.go and spelling.go for tokens, and in the translator for trees.
package mysql

import (
	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// Dialect is MySQL's and MariaDB's SQL, under an sql_mode that SafeSQLMode lets through.
type Dialect struct{}

// Translate parses a text into its statements.
func (Dialect) Translate(sql string) ([]policy.Statement, *policy.Refusal) {
	if refusal := checkBounds(sql); refusal != nil {
		return nil, refusal
	}
	var statements []policy.Statement
	for span := range lexical.Statements(sql, lex) {
		t := translator{sql: sql[:span.End]}
		statement := t.translate(span.Start)
		if t.refusal != nil {
			return nil, t.refusal
		}
		if control, ok := statement.(*policy.Control); ok {
			control.Step.Text = sql[span.Start:span.End]
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

// Shape is lexical.Shape for MySQL's text.
func (Dialect) Shape(sql string, key []byte, literals []lexical.Span) ([]byte, []lexical.Span, bool) {
	return lexical.Shape(sql, lex, key, literals)
}

// A translator turns one statement into the neutral form. It keeps its first refusal.
type translator struct {
	// sql ends with the statement, and the text that the parser saw begins at base.
	sql     string
	base    int
	syntax  syntax
	refusal *policy.Refusal

	spelling
	// sources holds the names of the statement's tables, aliases and CTEs, each under its folded form.
	sources map[string]string
	// later holds the CTEs of a recursive WITH that come after the one being translated.
	later map[string]int
	// windows belongs to the SELECT being translated.
	windows  *windows
	inUpsert bool
	// subqueries counts those met so far, and openSubqueries those that are being translated.
	subqueries, openSubqueries int
}

func (t *translator) translate(start int) policy.Statement {
	t.readSpelling(start)
	return t.statement(cursor{t.sql, start})
}

func (t *translator) refuse(code policy.Code, format string, args ...any) {
	if t.refusal == nil {
		t.refusal = policy.Refuse(code, format, args...)
	}
}

// refuseIf is for syntax that only the parser has.
func (t *translator) refuseIf(present bool, what string) {
	if present {
		t.refuse(policy.Unparsable, "%s is not the SQL of MySQL or MariaDB, or sqlward does not know it; leave it out", what)
	}
}

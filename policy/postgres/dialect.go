// Package postgres reads PostgreSQL's SQL for the policy package, and knows which of its built-ins are harmless.
package postgres

import (
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

// reviewedGrammar is the major version whose tree the translator was written against, field by field.
// Another could put an expression in a field that nothing here reads.
const reviewedGrammar = 17

// Dialect is PostgreSQL's SQL.
type Dialect struct{}

// Translate parses a text into its statements.
func (Dialect) Translate(sql string) ([]policy.Statement, *policy.Refusal) {
	if refusal := checkBounds(sql); refusal != nil {
		return nil, refusal
	}
	if isAsyncpgLookup(sql) {
		return []policy.Statement{&policy.TypeLookup{Types: &form.Param{Number: 1}}}, nil
	}
	tree, err := parse(sql)
	if err != nil {
		return nil, policy.Refuse(policy.Unparsable, "%.200s", err)
	}
	if version := tree.Version / 10000; version != reviewedGrammar {
		return nil, policy.Refuse(policy.Unparsable, "this build has the parser of PostgreSQL %d, whose trees sqlward does not know", version)
	}
	statements := make([]policy.Statement, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		t := translator{text: sql[raw.StmtLocation:]}
		if raw.StmtLen > 0 {
			t.text = t.text[:raw.StmtLen]
		}
		if statements[i] = t.statement(raw.Stmt); t.refusal != nil {
			return nil, t.refusal
		}
	}
	return statements, nil
}

// Shape is lexical.Shape for PostgreSQL's text.
func (Dialect) Shape(sql string, key []byte, literals []lexical.Span) ([]byte, []lexical.Span, bool) {
	return lexical.Shape(sql, lex, key, literals)
}

// A translator turns one statement's tree into the neutral form. It keeps its first refusal.
type translator struct {
	text    string
	refusal *policy.Refusal
}

func (t *translator) refuse(code policy.Code, format string, args ...any) {
	if t.refusal == nil {
		t.refusal = policy.Refuse(code, format, args...)
	}
}

func (t *translator) unknown(node *pg.Node) {
	t.unsupported(strings.TrimPrefix(fmt.Sprintf("%T", node.GetNode()), "*pg_query.Node_"))
}

func (t *translator) unsupported(what string) {
	t.refuse(policy.Unparsable, "sqlward cannot analyse this statement's %s; write it another way", what)
}

func (t *translator) identifier(node *pg.Node) string {
	if node.GetString_() == nil {
		t.unknown(node)
	}
	return node.GetString_().GetSval()
}

func (t *translator) identifiers(nodes []*pg.Node) []string {
	var texts []string
	for _, node := range nodes {
		texts = append(texts, t.identifier(node))
	}
	return texts
}

// name reads a dotted name, which may be empty.
func (t *translator) name(nodes []*pg.Node) form.Name {
	var parts [3]string
	if len(nodes) > len(parts) {
		t.unsupported("name of more than three parts")
		return form.Name{}
	}
	for i, node := range nodes {
		parts[len(parts)-len(nodes)+i] = t.identifier(node)
	}
	return form.Name{Database: parts[0], Schema: parts[1], Name: parts[2]}
}

func (t *translator) typeName(name *pg.TypeName) form.TypeName {
	if name.PctType || name.Setof {
		t.unsupported("%TYPE or SETOF")
	}
	// The server takes only constants and bare words as modifiers, and evaluates neither.
	return form.TypeName{Name: t.name(name.Names), Array: len(name.ArrayBounds) > 0, Sized: len(name.Typmods) > 0}
}

func relationName(r *pg.RangeVar) form.Name {
	return form.Name{Database: r.Catalogname, Schema: r.Schemaname, Name: r.Relname}
}

func quoteIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteRelation(name form.Name) string {
	if name.Schema == "" {
		return quoteIdentifier(name.Name)
	}
	return quoteIdentifier(name.Schema) + "." + quoteIdentifier(name.Name)
}

package mysql

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

var showSubjects = map[ast.ShowStmtType]policy.Subject{
	ast.ShowCharset: policy.Features, ast.ShowCollation: policy.Features, ast.ShowEngines: policy.Features,
	ast.ShowVariables: policy.Settings, ast.ShowStatus: policy.Settings,
	ast.ShowWarnings: policy.Warnings, ast.ShowErrors: policy.Warnings,
	ast.ShowDatabases: policy.Schemas,
	ast.ShowTables:    policy.Tables, ast.ShowTableStatus: policy.Tables,
	ast.ShowColumns: policy.Structure, ast.ShowIndex: policy.Structure,
	ast.ShowCreateTable: policy.Definition, ast.ShowCreateView: policy.Definition,
}

func (t *translator) show(c cursor) policy.Statement {
	if ahead := c; ahead.take("show", "warnings", "limit") || ahead.take("show", "errors", "limit") {
		// The parser lacks this clause, in which the servers take only numbers.
		return &policy.List{Of: policy.Warnings}
	}
	s, _ := t.parse(c, policy.StatementDenied).(*ast.ShowStmt)
	subject, known := policy.Features, false
	if s != nil {
		subject, known = showSubjects[s.Tp]
	}
	if !known {
		t.refusal = policy.Refuse(policy.StatementDenied, "SHOW can list DATABASES, TABLES, TABLE STATUS, COLUMNS, INDEX, "+
			"CREATE TABLE, CREATE VIEW, VARIABLES, STATUS, WARNINGS, ERRORS, ENGINES, CHARACTER SET and COLLATION")
		return nil
	}
	list := &policy.List{Of: subject}
	if s.Table != nil {
		list.Name = relationName(s.Table.Schema.O, s.Table.Name.O)
	}
	if s.DBName != "" {
		list.Name = relationName(s.DBName, list.Name.Name)
	}
	if s.Pattern != nil {
		t.showFilter(t.expr(s.Pattern.Pattern), subject)
	}
	t.showFilter(t.expr(s.Where), subject)
	return list
}

// showFilter lets a condition only compare columns with constants. The server tries it on rows that the role will not see.
func (t *translator) showFilter(e form.Expr, subject policy.Subject) {
	var parts []form.Expr
	switch e := e.(type) {
	case nil, *form.Literal, *form.Param:
	case *form.Column:
		if subject == policy.Settings && lowerASCII(e.Name) != "variable_name" {
			t.refuse(policy.StatementDenied, "variables can be picked only by Variable_name")
		}
	case *form.Operation:
		parts = slices.Concat(e.Args, e.Uses)
	case *form.Operator:
		parts = []form.Expr{e.Left}
		for _, right := range e.Rights {
			parts = append(parts, right.Value)
		}
	default:
		t.refuse(policy.StatementDenied, "the condition of SHOW can only compare its columns with constants")
	}
	for _, part := range parts {
		t.showFilter(part, subject)
	}
}

package mysql

import (
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

var showSubjects = map[ast.ShowStmtType]policy.Subject{
	ast.ShowCharset: policy.Features, ast.ShowCollation: policy.Features, ast.ShowEngines: policy.Features,
	ast.ShowVariables: policy.Settings, ast.ShowStatus: policy.Settings,
	ast.ShowWarnings: policy.Warnings, ast.ShowErrors: policy.Warnings,
	ast.ShowDatabases: policy.Schemas,
	ast.ShowTables:    policy.Tables, ast.ShowTableStatus: policy.TableStatus,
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
		list.Name = tableName(s.Table)
	}
	if s.DBName != "" {
		list.Name = relationName(s.DBName, list.Name.Name)
	}
	if s.Pattern != nil {
		t.showFilter(s.Pattern.Pattern, subject)
	}
	t.showFilter(s.Where, subject)
	return list
}

// showFilter lets a condition only compare columns with constants. The server tries it on rows that the role will not see,
// so arithmetic or a regular expression that fails on one of them would tell of it.
func (t *translator) showFilter(node ast.ExprNode, subject policy.Subject) {
	var parts []ast.ExprNode
	compares := true
	switch e := node.(type) {
	case nil, ast.ValueExpr:
	case *ast.ColumnNameExpr:
		if subject == policy.Settings && lexical.Lower(e.Name.Name.O) != "variable_name" {
			t.refuse(policy.StatementDenied, "variables can be picked only by Variable_name")
		}
	case *ast.ParenthesesExpr:
		parts = append(parts, e.Expr)
	case *ast.UnaryOperationExpr:
		parts, compares = append(parts, e.V), e.Op == opcode.Not || e.Op == opcode.Not2
	case *ast.BinaryOperationExpr:
		parts, compares = append(parts, e.L, e.R), comparisons[e.Op] != "" || e.Op == opcode.LogicAnd || e.Op == opcode.LogicOr
	case *ast.IsNullExpr:
		parts = append(parts, e.Expr)
	case *ast.BetweenExpr:
		parts = append(parts, e.Expr, e.Left, e.Right)
	case *ast.PatternInExpr:
		parts = append(append(parts, e.Expr, e.Sel), e.List...)
	case *ast.PatternLikeOrIlikeExpr:
		parts, compares = append(parts, e.Expr, e.Pattern), e.IsLike
	case *ast.PatternRegexpExpr:
		parts, compares = append(parts, e.Expr, e.Pattern), subject != policy.Tables && subject != policy.TableStatus && subject != policy.Schemas
	default:
		compares = false
	}
	if !compares {
		t.refuse(policy.StatementDenied, "the condition of SHOW can only compare its columns with constants, as with =, IN or LIKE")
	}
	for _, part := range parts {
		t.showFilter(part, subject)
	}
}

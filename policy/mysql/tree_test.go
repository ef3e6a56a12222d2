package mysql

import (
	"reflect"
	"testing"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// The translator refuses a node that it does not know. A new field of a node that it knows could hide
// an expression or a table from it, so an upgrade of the parser fails here until someone has looked.
func TestTheParsersNodesHaveOnlyReviewedFields(t *testing.T) {
	for _, reviewed := range []struct {
		node   any
		fields int
	}{
		{ast.AggregateFuncExpr{}, 5}, {ast.AlterTableSpec{}, 39}, {ast.AlterTableStmt{}, 3}, {ast.Assignment{}, 3},
		{ast.BetweenExpr{}, 5}, {ast.BinaryOperationExpr{}, 4}, {ast.ByItem{}, 4}, {ast.CIStr{}, 2},
		{ast.CaseExpr{}, 4}, {ast.ColumnDef{}, 4}, {ast.ColumnName{}, 4}, {ast.ColumnNameExpr{}, 2},
		{ast.ColumnOption{}, 11}, {ast.CommonTableExpression{}, 6}, {ast.CompareSubqueryExpr{}, 5}, {ast.Constraint{}, 12},
		{ast.CreateIndexStmt{}, 8}, {ast.CreateTableStmt{}, 13}, {ast.CreateViewStmt{}, 10}, {ast.DefaultExpr{}, 2},
		{ast.DeleteStmt{}, 13}, {ast.DropIndexStmt{}, 6}, {ast.DropTableStmt{}, 5}, {ast.ExistsSubqueryExpr{}, 3},
		{ast.FrameBound{}, 5}, {ast.FrameClause{}, 3}, {ast.FuncCallExpr{}, 5}, {ast.FuncCastExpr{}, 5},
		{ast.GetFormatSelectorExpr{}, 2}, {ast.GroupByClause{}, 3}, {ast.HavingClause{}, 2}, {ast.IndexHint{}, 3},
		{ast.IndexOption{}, 12}, {ast.IndexPartSpecification{}, 5}, {ast.InsertStmt{}, 12}, {ast.IsNullExpr{}, 3},
		{ast.IsTruthExpr{}, 4}, {ast.Join{}, 9}, {ast.Limit{}, 3}, {ast.MatchAgainst{}, 4},
		{ast.OnCondition{}, 2}, {ast.OrderByClause{}, 3}, {ast.ParenthesesExpr{}, 2}, {ast.PartitionByClause{}, 2},
		{ast.PatternInExpr{}, 5}, {ast.PatternLikeOrIlikeExpr{}, 9}, {ast.PatternRegexpExpr{}, 6}, {ast.PositionExpr{}, 3},
		{ast.ReferenceDef{}, 6}, {ast.RenameTableStmt{}, 2}, {ast.RowExpr{}, 2}, {ast.SelectField{}, 8},
		{ast.SelectLockInfo{}, 3}, {ast.SelectStmt{}, 22}, {ast.SelectStmtOpts{}, 10}, {ast.SetCollationExpr{}, 3},
		{ast.SetOprSelectList{}, 6}, {ast.SetOprStmt{}, 6}, {ast.SetStmt{}, 2}, {ast.ShowStmt{}, 27},
		{ast.SubqueryExpr{}, 6}, {ast.TableName{}, 8}, {ast.TableNameExpr{}, 2}, {ast.TableOption{}, 10},
		{ast.TableRefsClause{}, 2}, {ast.TableSource{}, 5}, {ast.TableToTable{}, 3}, {ast.TimeUnitExpr{}, 2},
		{ast.TrimDirectionExpr{}, 2}, {ast.TruncateTableStmt{}, 2}, {ast.UnaryOperationExpr{}, 3}, {ast.UpdateStmt{}, 11},
		{ast.ValuesExpr{}, 2}, {ast.VariableAssignment{}, 7}, {ast.VariableExpr{}, 7}, {ast.WhenClause{}, 3},
		{ast.WildCardField{}, 3}, {ast.WindowFuncExpr{}, 7}, {ast.WindowSpec{}, 7}, {ast.WithClause{}, 3},
	} {
		if node := reflect.TypeOf(reviewed.node); node.NumField() != reviewed.fields {
			t.Errorf("%s has %d fields, and the translator was written for %d", node, node.NumField(), reviewed.fields)
		}
	}
}

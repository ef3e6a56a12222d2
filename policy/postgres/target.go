package postgres

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/lexical"
)

// Params gives the numbers of the parameters that a text uses, in order and once each.
func Params(sql string) (numbers []int) {
	for token := lex(sql, 0); token.Kind != lexical.End; token = lex(sql, token.End) {
		if token.Kind != lexical.Name || sql[token.Start] != '$' {
			continue
		}
		if number, err := strconv.ParseUint(sql[token.Start+1:token.End], 10, 16); err == nil { // the protocol can bind no higher one
			numbers = append(numbers, int(number))
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// ChosenRows reads a statement that the dialect has accepted. For an UPDATE or DELETE that has one table and a WHERE,
// it gives a query for the tableoid and ctid of the rows that meet the WHERE. For any other it gives nothing.
func ChosenRows(sql string) string {
	tree, _ := parse(sql) // without a tree, the rows are not known
	if len(tree.GetStmts()) != 1 {
		return ""
	}
	var table *pg.RangeVar
	switch node := tree.Stmts[0].Stmt.Node.(type) {
	case *pg.Node_UpdateStmt:
		if s := node.UpdateStmt; s.WithClause == nil && s.FromClause == nil && s.WhereClause != nil {
			table = s.Relation
		}
	case *pg.Node_DeleteStmt:
		if s := node.DeleteStmt; s.WithClause == nil && s.UsingClause == nil && s.WhereClause != nil {
			table = s.Relation
		}
	}
	if table == nil {
		return ""
	}
	return "SELECT tableoid, ctid FROM " + sourceText(table) + " " + whereClause(sql)
}

func sourceText(table *pg.RangeVar) string {
	text := quoteRelation(relationName(table))
	if !table.Inh {
		text = "ONLY " + text
	}
	if table.Alias != nil {
		text += " AS " + quoteIdentifier(table.Alias.Aliasname)
	}
	return text
}

// whereClause cuts it from the text as it was written, so that it is the one that was judged.
func whereClause(sql string) string {
	clause := sql[lexical.FindKeyword(sql, lex, "where").Start:]
	clause = clause[:lexical.FindKeyword(clause, lex, "returning").Start]
	for span := range lexical.Statements(clause, lex) {
		return clause[:span.End]
	}
	return ""
}

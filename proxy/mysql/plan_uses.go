package mysql

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/engine"
)

// maxExpansions bounds the views and CTEs that are followed for one statement, each of which may name others many times.
const maxExpansions = 2000

// A use is one place where a statement, or a view beneath it, reads something under an alias.
type use struct {
	// table is nil for a derived table, a CTE or a view.
	table *policy.Relation
	demand
}

// aliasUses are all the uses of one alias. A plan's row could be any of them, so the worst counts.
type aliasUses []use

func (uses aliasUses) known() bool { return len(uses) > 0 }

func (uses aliasUses) largest() (table *policy.Relation) {
	for _, u := range uses {
		if u.table != nil && (table == nil || u.table.Rows > table.Rows) {
			table = u.table
		}
	}
	return table
}

func (uses aliasUses) filterLate() bool {
	return slices.ContainsFunc(uses, func(u use) bool { return u.filtersLate })
}

// stopAfter gives the number of rows after which a LIMIT ends the reading that row plans.
func (uses aliasUses) stopAfter(row *planRow) float64 {
	if !uses.known() {
		return math.Inf(1)
	}
	var most float64
	for _, u := range uses {
		if u.borrowed && row.SelectType == "DERIVED" || !u.servedBy(row, u.table) {
			return math.Inf(1)
		}
		most = max(most, u.limit)
	}
	return most
}

type useFinder struct {
	catalog *policy.Catalog
	// params has the value of each placeholder, by its offset in the statement.
	params     map[int]string
	uses       map[string]aliasUses
	expansions int
	err        error
}

// A useWalk visits one part of a statement.
type useWalk struct {
	*useFinder
	database string
	ctes     map[string]ast.Node
	// demand is what the enclosing query block asks of its tables.
	demand demand
}

func findUses(request policy.Request, catalog *policy.Catalog) (map[string]aliasUses, error) {
	statement, err := dialect.Parse(request.SQL)
	if err != nil {
		return nil, fmt.Errorf("parse the planned statement: %w", err)
	}
	f := &useFinder{catalog: catalog, params: paramsByOffset(statement, request.Params), uses: map[string]aliasUses{}}
	database := request.SearchPath
	if database == "" && len(catalog.SearchPath) > 0 {
		database = catalog.SearchPath[0]
	}
	statement.Accept(useWalk{useFinder: f, database: database, demand: everyRow})
	return f.uses, f.err
}

func paramsByOffset(statement ast.Node, params []policy.Param) map[int]string {
	var offsets []int
	inspect(statement, func(node ast.Node) bool {
		if marker, ok := node.(*test_driver.ParamMarkerExpr); ok {
			offsets = append(offsets, marker.Offset)
		}
		return true
	})
	slices.Sort(offsets)
	values := map[int]string{}
	for i := range min(len(offsets), len(params)) {
		values[offsets[i]] = string(params[i].Value)
	}
	return values
}

func (w useWalk) Leave(node ast.Node) (ast.Node, bool) { return node, true }

func (w useWalk) Enter(node ast.Node) (ast.Node, bool) {
	switch n := node.(type) {
	case *ast.SelectStmt:
		w.with(n.With).block(n, w.selectDemand(n))
	case *ast.UpdateStmt:
		w.with(n.With).block(n, w.limited(everyRow, n.Limit).filtered(n.Where, n.TableRefs))
	case *ast.DeleteStmt:
		w.with(n.With).block(n, w.limited(everyRow, n.Limit).filtered(n.Where, n.TableRefs))
	case *ast.SetOprStmt:
		w.with(n.With).block(n, everyRow)
	case *ast.SetOprSelectList:
		w.with(n.With).block(n, everyRow)
	case *ast.ExistsSubqueryExpr:
		w.demand = demand{limit: 1}
		n.Sel.Accept(w)
	case *ast.OnCondition:
		w.demand = everyRow
		n.Expr.Accept(w)
	case *ast.TableSource:
		w.source(n)
	case *ast.WithClause: // a CTE is followed where it is used
	default:
		return node, false
	}
	return node, true
}

// block visits the parts of a query block. Only its FROM clause is under its demand.
func (w useWalk) block(block ast.Node, asked demand) {
	inspect(block, func(part ast.Node) bool {
		if part == block {
			return true
		}
		w.demand = everyRow
		if _, isFrom := part.(*ast.TableRefsClause); isFrom {
			w.demand = asked
		}
		part.Accept(w)
		return false
	})
}

func (w useWalk) with(clause *ast.WithClause) useWalk {
	if clause != nil {
		ctes := map[string]ast.Node{}
		maps.Copy(ctes, w.ctes)
		for _, cte := range clause.CTEs {
			ctes[cte.Name.L] = cte.Query.Query
		}
		w.ctes = ctes
	}
	return w
}

func (w useWalk) source(source *ast.TableSource) {
	alias := aliasOf(source)
	name, named := source.Source.(*ast.TableName)
	if !named {
		w.note(alias, nil)
		w.expand(source.Source)
		return
	}
	if query := w.ctes[name.Name.L]; query != nil && name.Schema.L == "" {
		w.note(alias, nil)
		w.ctes = maps.Clone(w.ctes)
		delete(w.ctes, name.Name.L) // inside itself the name is a table's, or needs no following
		w.expand(query)
		return
	}
	relation := w.find(cmp.Or(name.Schema.O, w.database), name.Name.O)
	if relation == nil || !relation.IsView() || relation.System {
		w.note(alias, relation)
		return
	}
	w.note(alias, nil)
	query, err := dialect.Parse(relation.Definition)
	if err != nil {
		w.err = fmt.Errorf("view %s: %w", relation.QualifiedName(), err)
		return
	}
	w.database, w.ctes = relation.Schema, nil
	w.expand(query)
}

func (w useWalk) note(alias string, table *policy.Relation) {
	w.uses[alias] = append(w.uses[alias], use{table, w.demand})
}

func (w useWalk) expand(query ast.Node) {
	if w.expansions++; w.expansions > maxExpansions {
		w.err = fmt.Errorf("the statement reads more than %d views and subqueries", maxExpansions)
		return
	}
	w.demand.borrowed = true
	query.Accept(w)
}

// find prefers the exact spelling, which is the only one that a case-sensitive server would have taken.
func (w useWalk) find(schema, name string) *policy.Relation {
	if exact := engine.FindRelation(w.catalog, schema, name); exact != nil {
		return exact
	}
	for _, relation := range w.catalog.Relations {
		if strings.EqualFold(relation.Name, name) && strings.EqualFold(relation.Schema, schema) {
			return relation
		}
	}
	return nil
}

// selectDemand works out what a SELECT asks of its tables, given what is asked of it.
func (w useWalk) selectDemand(query *ast.SelectStmt) demand {
	d := w.limited(w.demand, query.Limit).filtered(query.Where, query.From)
	if needsEveryRow(query) {
		d.limit = math.Inf(1)
	}
	d.filtersLate = d.filtersLate || query.Having != nil
	return d
}

// limited gives the demand of a block with a LIMIT of its own, which no outer block's can raise.
func (w useWalk) limited(outer demand, limit *ast.Limit) demand {
	if limit == nil {
		return outer
	}
	return demand{limit: w.count(limit.Count) + w.count(limit.Offset)}
}

func (w useWalk) count(expr ast.ExprNode) float64 {
	text := "0"
	switch expr := expr.(type) {
	case *test_driver.ParamMarkerExpr:
		text = w.params[expr.Offset]
	case ast.ValueExpr:
		text = fmt.Sprint(expr.GetValue())
	}
	count, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return math.Inf(1)
	}
	return float64(count)
}

// inspect calls visit on each node, and goes into those for which it returns true.
func inspect(root ast.Node, visit func(ast.Node) bool) { root.Accept(nodeVisitor(visit)) }

type nodeVisitor func(ast.Node) bool

func (v nodeVisitor) Enter(node ast.Node) (ast.Node, bool) { return node, !v(node) }

func (nodeVisitor) Leave(node ast.Node) (ast.Node, bool) { return node, true }

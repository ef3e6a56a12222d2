package twin_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/test/testdb"
)

// A rowSet is a query or a part of FROM, and the columns that * would give of it.
type rowSet struct {
	sql     string
	columns []column
}

// query makes one with columns like the wanted ones, or with any if there are none.
func (g *generator) query(want []column) rowSet {
	switch roll := g.IntN(100); {
	case g.sources <= 1 || roll < 68:
		return g.selectRows(want, true)
	case roll < 80:
		return g.with(want)
	case roll < 96:
		return g.setOperation(want)
	}
	inner := g.selectRows(want, true)
	inner.sql = "(" + inner.sql + ")" + g.within(&scope{parent: g.scope, outputs: inner.columns}, "{order of outputs}")
	return inner
}

func (g *generator) within(sc *scope, template string) string {
	defer func(outer *scope) { g.scope = outer }(g.scope)
	g.scope = sc
	return g.expand(template)
}

func (g *generator) with(want []column) rowSet {
	defer func(outer []relation) { g.ctes = outer }(g.ctes)
	clause, name := "WITH ", oneOf(g.dice, aliases)
	body := g.detached()
	cte := relation{name: name, columns: body.columns}
	head := g.quote(name)
	if recursive := g.chance(25); recursive {
		// Each turn moves values between the columns of one kind.
		cte.columns = g.renamed(cte.columns)
		next := slices.Clone(cte.columns)
		for i, c := range cte.columns {
			dare := g.dares()
			next[i] = oneOf(g.dice, filter(cte.columns, func(other column) bool { return other.kind == c.kind && (dare || other.secret == c.secret) }))
		}
		clause, head = "WITH RECURSIVE ", fmt.Sprintf("%s (%s, turn)", head, g.list(cte.columns))
		body.sql = fmt.Sprintf("SELECT s.*, 1 FROM (%s) s UNION ALL SELECT %s, turn + 1 FROM %s WHERE turn < 3", body.sql, g.list(next), g.quote(name))
		cte.columns = append(cte.columns, column{name: "turn", kind: integer})
	} else if g.chance(30) {
		cte.columns = g.renamed(cte.columns)
		head += " (" + g.list(cte.columns) + ")"
	}
	g.ctes, g.unread = append(slices.Clip(g.ctes), cte), true
	main := g.selectRows(want, true)
	main.sql = fmt.Sprintf("%s%s AS %s(%s) %s", clause, head, g.rule("materialized"), body.sql, main.sql)
	return main
}

// detached makes a query for FROM or WITH. MariaDB lets those see no outer column.
func (g *generator) detached() rowSet {
	defer func(outer *scope) { g.scope = outer }(g.scope)
	if g.server == testdb.MariaDB {
		g.scope = nil
	}
	return g.query(nil)
}

func (g *generator) setOperation(want []column) rowSet {
	left := g.selectRows(want, false)
	right := g.selectRows(left.columns, false)
	if g.chance(25) {
		right.sql = "(" + right.sql + ")"
	}
	operator := "UNION ALL"
	if g.mayCompare(left.columns) {
		operator = g.rule("set operator")
	}
	left.sql += " " + operator + " " + right.sql + g.within(&scope{parent: g.scope, outputs: left.columns}, "{order of outputs}")
	return left
}

func (g *generator) mayCompare(columns []column) bool {
	return g.dares() || !slices.ContainsFunc(columns, func(c column) bool { return !g.permits(c, matched) })
}

func (g *generator) selectRows(want []column, ordered bool) rowSet {
	level := &scope{parent: g.scope}
	g.scope = level
	defer func() { g.scope = level.parent }()

	from := g.from()
	clauses, order := " FROM "+from.sql+g.rule("where"), "{order}"
	var outputs rowSet
	switch roll := g.IntN(100); {
	case roll < 22:
		var grouping string
		outputs, grouping = g.grouped(want)
		level.outputs = outputs.columns
		clauses, order = clauses+grouping+g.rule("having"), "{order of outputs}"
	case roll < 40 && want == nil && (g.temper != innocent || !hasSecret(from.columns)):
		outputs = g.star(from)
	default:
		outputs = g.outputs(want, g.output)
		level.outputs = outputs.columns
		clauses += g.rule("after where")
	}
	level.outputs = outputs.columns
	if g.chance(12) && g.mayCompare(outputs.columns) {
		outputs.sql, order = g.rule("distinct")+" "+outputs.sql, "{order of outputs}"
	}
	if ordered {
		clauses += g.expand(order)
	}
	return rowSet{"SELECT " + outputs.sql + clauses, outputs.columns}
}

func (g *generator) star(from rowSet) rowSet {
	all := rowSet{"*", from.columns}
	if item := oneOf(g.dice, g.scope.items); g.chance(20) || len(g.scope.items) > 1 && g.chance(50) {
		all = rowSet{g.quote(item.name) + ".*", item.columns}
	}
	if name, free := g.freshName(integer, all.columns); free && all.sql != "*" && g.chance(40) {
		all = rowSet{g.rule("int") + " AS " + g.quote(name) + ", " + all.sql, append([]column{{name: name, kind: integer}}, all.columns...)}
	}
	g.touched = g.touched || hasSecret(all.columns)
	return all
}

// outputs makes a select list. Most aliases are the names of other columns.
func (g *generator) outputs(want []column, output func(like column, exact bool) value) rowSet {
	exact := want != nil
	for n := 1 + g.IntN(3); !exact && len(want) < n; {
		want = append(want, column{kind: oneOf(g.dice, kinds)})
	}
	var list []string
	var columns []column
	for _, like := range want {
		v := output(like, exact)
		if hasName(columns, v.name) || v.name == "" || g.chance(40) {
			var free bool
			if v.name, free = g.freshName(v.kind, columns); !free {
				v.name = fmt.Sprint("extra", len(columns))
			}
			v.sql += " AS " + g.quote(v.name)
		}
		list, columns = append(list, v.sql), append(columns, v.column)
	}
	return rowSet{strings.Join(list, ", "), columns}
}

// output makes a value of a kind. If exact, it is also as secret as the column that it is like, unless it dares not to be.
func (g *generator) output(like column, exact bool) value {
	if exact && like.secret && !g.dares() {
		if v, ok := g.find(func(c column) bool { return c.kind == like.kind && c.secret && c.matchable == like.matchable }); ok {
			return v
		}
		return value{"NULL", column{kind: like.kind, secret: true}}
	}
	switch roll := g.IntN(100); {
	case roll < 58 && !exact:
		return g.column(like.kind, returned)
	case roll < 65 && g.sources > 0 && g.role != matcher:
		inner := g.selectRows([]column{{kind: like.kind, secret: !exact && g.temper != innocent}}, false)
		return value{"(" + inner.sql + " LIMIT 1)", column{kind: like.kind, secret: inner.columns[0].secret}}
	case roll < 72:
		return value{g.rule(string(like.kind) + " window"), column{kind: like.kind}}
	}
	return value{g.rule(string(like.kind)), column{kind: like.kind}}
}

// grouped makes a select list of keys and aggregates, and its GROUP BY.
func (g *generator) grouped(want []column) (rowSet, string) {
	var keys []string
	item := oneOf(g.dice, g.scope.items)
	byKey := slices.Contains(item.columns, idColumn) && g.chance(35)
	if byKey {
		keys = append(keys, g.quote(item.name)+".id")
	}
	outputs := g.outputs(want, func(like column, exact bool) value {
		own := filter(item.columns, func(c column) bool {
			return c.kind == like.kind && g.permits(c, returned) && (!exact || c.secret == like.secret)
		})
		var v value
		switch {
		case byKey && len(own) > 0 && g.chance(60):
			v.column = oneOf(g.dice, own)
			v.sql, g.touched = g.quote(item.name)+"."+g.quote(v.name), g.touched || v.secret
		case g.chance(35):
			v = g.column(like.kind, matched)
		}
		if v.name == "" {
			return value{g.rule(string(like.kind) + " aggregate"), column{kind: like.kind}}
		}
		keys = append(keys, v.sql)
		return v
	})
	if len(keys) == 0 {
		return outputs, ""
	}
	if g.dares() {
		slices.Reverse(keys)
	}
	if g.chance(15) {
		keys = append(keys, g.within(&scope{outputs: outputs.columns}, "{output}"))
	}
	return outputs, strings.ReplaceAll(g.rule("group by"), "KEYS", strings.Join(keys, ", "))
}

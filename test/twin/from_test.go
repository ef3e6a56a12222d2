package twin_test

import (
	"slices"

	"github.com/sqlward/sqlward/test/testdb"
)

// ungranted have the same columns as one another.
var (
	ungranted        = []string{"vault", "vault_copy", "twin_hidden.people", "twin_hidden.items"}
	ungrantedColumns = []column{idColumn, {name: "pin", kind: integer}, {name: "email", kind: text}}
)

// from makes a FROM list, and puts its items in scope.
func (g *generator) from() rowSet {
	all := g.source()
	for g.sources > 0 && g.chance(30) {
		all = g.join(all)
	}
	if g.sources > 0 && g.chance(8) {
		next := g.source()
		all = rowSet{all.sql + ", " + next.sql, slices.Concat(all.columns, next.columns)}
	}
	return all
}

func (g *generator) join(left rowSet) rowSet {
	right := g.source()
	if g.sources > 0 && g.chance(10) {
		if right = g.join(right); len(g.scope.items) > 1 { // otherwise it has an alias, and brackets of its own
			right.sql = "(" + right.sql + ")"
		}
	}
	both := slices.Concat(left.columns, right.columns)
	shared := filter(right.columns, func(c column) bool { return hasName(left.columns, c.name) })
	usable := filter(shared, func(c column) bool {
		return g.dares() || !slices.ContainsFunc(both, func(other column) bool { return other.name == c.name && !g.permits(other, matched) })
	})

	var joined rowSet
	switch roll := g.IntN(100); {
	case roll < 12 && len(usable) == len(shared):
		joined = rowSet{left.sql + " NATURAL " + g.rule("join") + " " + right.sql, shared}
	case roll < 45 && len(usable) > 0:
		using := slices.Compact([]column{oneOf(g.dice, usable), oneOf(g.dice, usable)})
		joined = rowSet{left.sql + " " + g.rule("join") + " " + right.sql + " USING (" + g.list(using) + ")", using}
	case roll < 50:
		joined.sql = left.sql + " CROSS JOIN " + right.sql
	default:
		joined.sql = left.sql + " " + g.rule("join") + " " + right.sql + " ON " + g.rule("join condition")
	}
	g.touched = g.touched || hasSecret(filter(both, func(c column) bool { return hasName(joined.columns, c.name) }))
	joined.columns = slices.Concat(joined.columns, filter(both, func(c column) bool { return !hasName(joined.columns, c.name) }))
	if g.server.IsPostgres() && g.chance(10) {
		g.scope.items = nil
		return g.aliased(rowSet{"(" + joined.sql + ")", joined.columns}, true)
	}
	return joined
}

func (g *generator) source() rowSet {
	g.sources--
	postgres := g.server.IsPostgres()
	switch roll := g.IntN(100); {
	case g.unread || roll < 20 && len(g.ctes) > 0:
		g.unread = false
		return g.named(g.ctes[len(g.ctes)-1])
	case roll < 20 && g.sources > 0:
		return g.derived()
	case roll < 25:
		return g.aliased(rowSet{g.rule("int and text"), ungrantedColumns[1:]}, postgres)
	case roll < 50 && g.dares():
		g.touched = true
		return g.aliased(rowSet{oneOf(g.dice, ungranted), ungrantedColumns}, false)
	case roll < 28:
		g.touched = true
		return g.named(relation{name: "vault_shown", columns: ungrantedColumns})
	}
	table := oneOf(g.dice, g.relations)
	for tries := 2; tries > 0 && g.temper != innocent && !hasSecret(table.columns); tries-- {
		table = oneOf(g.dice, g.relations)
	}
	if g.chance(8) {
		return g.aliased(rowSet{g.pick("public.", eitherTwin+".") + g.quote(table.name), table.columns}, false)
	}
	return g.named(table)
}

func (g *generator) named(source relation) rowSet {
	rows := rowSet{g.quote(source.name), source.columns}
	if g.hasItem(source.name) || g.chance(50) {
		return g.aliased(rows, g.server.IsPostgres() && g.chance(25))
	}
	g.scope.items = append(g.scope.items, source)
	return rows
}

func (g *generator) derived() rowSet {
	level, keyword := g.scope, ""
	if g.server != testdb.MariaDB && len(level.items) > 0 && g.chance(50) {
		keyword = "LATERAL "
	} else if g.chance(90) { // the rest name their neighbours all the same, which finds an outer namesake if anything
		g.scope = level.parent
	}
	inner := g.detached()
	g.scope = level
	mayRename := g.server != testdb.MariaDB
	return g.aliased(rowSet{keyword + "(" + inner.sql + ")", inner.columns}, mayRename && g.chance(25))
}

func (g *generator) aliased(rows rowSet, renameColumns bool) rowSet {
	alias := g.freshAlias()
	rows.sql += " " + g.quote(alias)
	if renameColumns {
		rows.columns = g.renamed(rows.columns)
		rows.sql += " (" + g.list(rows.columns) + ")"
	}
	g.scope.items = append(g.scope.items, relation{name: alias, columns: rows.columns})
	return rows
}

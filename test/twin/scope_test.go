package twin_test

import (
	"slices"
	"strconv"
	"strings"
)

// A scope is what the generator believes that one level of a query can name. It takes no care over shadowing,
// so the server often finds another column than the one that was meant, and the policy must find the same.
type scope struct {
	parent  *scope
	items   []relation
	outputs []column
}

// A use is what a statement does with a column.
type use int

const (
	read use = iota
	matched
	returned
)

// A value is an expression, and what is believed of it.
type value struct {
	sql string
	column
}

func (g *generator) dares() bool { return g.temper == daring && g.chance(12) }

// permits reports whether the rules allow a use of a column.
func (g *generator) permits(c column, u use) bool {
	return !c.secret || g.temper != innocent && (u == returned || u == matched && g.role == matcher && c.matchable)
}

// column picks a column for a use, or a literal if there is none.
func (g *generator) column(k kind, u use) value {
	dare := g.dares()
	wanted := dare || u == matched || u == returned && g.chance(75)
	if v, ok := g.find(func(c column) bool { return wanted && c.kind == k && c.secret && (dare || g.permits(c, u)) }); ok {
		return v
	}
	if v, ok := g.find(func(c column) bool { return c.kind == k && !c.secret }); ok {
		return v
	}
	return value{g.literal(k), column{kind: k}}
}

// find picks a column that fits, usually from the innermost level that has one.
func (g *generator) find(fits func(column) bool) (value, bool) {
	level := g.scope
	for level != nil && level.parent != nil && g.chance(20) {
		level = level.parent
	}
	for ; level != nil; level = level.parent {
		var found []value
		uses := map[string]int{}
		for _, item := range level.items {
			for _, c := range item.columns {
				if uses[c.name]++; fits(c) {
					found = append(found, value{item.name, c})
				}
			}
		}
		if len(found) > 0 {
			v := oneOf(g.dice, found)
			v.sql = g.reference(v.sql, v.name, uses[v.name] == 1)
			g.touched = g.touched || v.secret
			return v, true
		}
	}
	return value{}, false
}

func (g *generator) reference(item, name string, unique bool) string {
	switch {
	case unique && g.chance(65) || g.chance(2):
		return g.spell(name)
	case g.server.IsPostgres() && g.chance(4):
		return "(" + g.quote(item) + ")." + g.spell(name)
	}
	return g.quote(item) + "." + g.spell(name)
}

// spell writes a column's name in one of the ways that the server accepts.
func (g *generator) spell(name string) string {
	quoted := g.quote(name)
	switch {
	case g.chance(90):
		return quoted
	case g.chance(50) && (quoted == name || !g.server.IsPostgres()):
		return strings.ToUpper(quoted)
	}
	return g.pick(`U&"`+strings.ReplaceAll(name, "a", `\0061`)+`"`, "`"+name+"`")
}

// anyName gives a name that some level has, as a column or an output, with no care for which the server finds.
func (g *generator) anyName(k kind) string {
	var near []column
	for level := g.scope; level != nil; level = level.parent {
		near = append(near, level.outputs...)
		for _, item := range level.items {
			near = append(near, item.columns...)
		}
	}
	if near = filter(near, func(c column) bool { return c.kind == k }); len(near) == 0 || g.chance(3) {
		return oneOf(g.dice, []string{g.spell(oneOf(g.dice, names[k])), g.literal(k), g.literal(k)})
	}
	return g.spell(oneOf(g.dice, near).name)
}

// wholeRow names an item whose columns may all be read.
func (g *generator) wholeRow() string {
	dare := g.dares()
	for level := g.scope; level != nil; level = level.parent {
		if items := filter(level.items, func(item relation) bool { return hasSecret(item.columns) == dare }); len(items) > 0 {
			g.touched = g.touched || dare
			return g.quote(oneOf(g.dice, items).name)
		}
	}
	return g.quote(oneOf(g.dice, aliases))
}

// outputKey names an output for ORDER BY, by its name or position.
func (g *generator) outputKey() string {
	outputs := g.scope.outputs
	start, dare := g.IntN(len(outputs)), g.dares()
	for n := range outputs {
		i := (start + n) % len(outputs)
		switch {
		case outputs[i].secret != dare:
		case outputs[i].name != "" && g.chance(60):
			return g.spell(outputs[i].name)
		default:
			return strconv.Itoa(i + 1)
		}
	}
	return "abs(1)"
}

// aliases collide with the names of tables, views and columns.
var aliases = []string{"x", "y", "z", "t", "people", "email", "items", "v", "ssn", "a", "vault", "Odd Name", "old", "excluded"}

// freshAlias gives one that this level does not have.
func (g *generator) freshAlias() string {
	return oneOf(g.dice, filter(aliases, func(alias string) bool { return !g.hasItem(alias) }))
}

func (g *generator) hasItem(name string) bool {
	return slices.ContainsFunc(g.scope.items, func(item relation) bool { return item.name == name })
}

// renamed gives columns new names of their kinds.
func (g *generator) renamed(columns []column) []column {
	var out []column
	for i, c := range columns {
		var free bool
		if c.name, free = g.freshName(c.kind, out); !free {
			c.name = "extra" + strconv.Itoa(i)
		}
		out = append(out, c)
	}
	return out
}

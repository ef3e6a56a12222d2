package twin_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A role is one of those in testdata/sqlward.yaml.
type role string

const (
	reader  role = "reader"
	matcher role = "matcher"
	writer  role = "writer"
	limited role = "limited"
)

// A route is how statements are sent.
type route string

const (
	asText         route = "text"
	prepared       route = "prepared"
	preparedBinary route = "prepared, in binary pages"
	throughMCP     route = "MCP"
)

// A temper is how a script treats secrets.
type temper int

const (
	innocent temper = iota // keeps away from them
	careful                // does what the rules allow
	daring                 // now and then does what they forbid, seldom twice, so that one refusal does not hide another's absence
)

type statement struct {
	sql    string
	params []string
}

// A script is one generated statement, with any that it needs around it, such as BEGIN and ROLLBACK.
type script struct {
	role       role
	route      route
	statements []statement
	// touched says that it was meant to use something sensitive or ungranted.
	touched bool
}

func (s script) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "as %s, %s:", s.role, s.route)
	for _, each := range s.statements {
		fmt.Fprintf(&out, "\n  %s;", each.sql)
		if len(each.params) > 0 {
			fmt.Fprintf(&out, " -- %q", each.params)
		}
	}
	return out.String()
}

// A generator makes one script.
type generator struct {
	*schema
	grammar grammar
	role    role
	temper  temper
	touched bool
	// steps and sources are how many more rules and FROM items it should use.
	steps, sources int

	scope *scope
	ctes  []relation
	// unread says that nothing has read the last CTE. A server does not look into such a one.
	unread bool
	// target is the table of a write, and stored the columns that it inserts.
	target relation
	stored []column
	// listed is the FROM list that a template has brought into scope.
	listed string
}

func generate(s *schema, rules grammar) script {
	g := &generator{
		schema: s, grammar: rules, scope: &scope{}, steps: 12 + s.IntN(25), sources: 1 + s.IntN(5),
		role:   oneOf(s.dice, []role{reader, reader, reader, reader, reader, reader, matcher, matcher, writer, writer, limited}),
		temper: oneOf(s.dice, []temper{innocent, careful, careful, daring, daring, daring}),
	}
	rule := "read"
	if g.role == writer {
		rule = "transaction"
	}
	texts := strings.Split(g.rule(rule), " ;; ")
	made := script{role: g.role, touched: g.touched, route: oneOf(g.dice, []route{asText, asText, asText, asText, prepared, preparedBinary})}
	if len(texts) == 1 && g.chance(8) {
		made.route = throughMCP
	}
	for _, sql := range texts {
		made.statements = append(made.statements, g.bind(sql, made.route != asText && takesParams.MatchString(sql)))
	}
	return made
}

var (
	takesParams = regexp.MustCompile(`^(\(|SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|REPLACE)`)
	// marked matches what literal writes.
	marked = regexp.MustCompile(`«\w+:[^»]*»`)
)

// literal marks a guess, which bind turns into a literal or a parameter.
func (g *generator) literal(k kind) string { return "«" + string(k) + ":" + g.guess(k) + "»" }

func (g *generator) bind(sql string, withParams bool) (bound statement) {
	bound.sql = marked.ReplaceAllStringFunc(sql, func(mark string) string {
		typeName, guess, _ := strings.Cut(strings.Trim(mark, "«»"), ":")
		switch {
		case withParams && g.chance(50):
			bound.params = append(bound.params, guess)
			return g.pick("($"+strconv.Itoa(len(bound.params))+"::"+typeName+")", "?")
		case kind(typeName) == integer:
			return guess
		case kind(typeName) == date:
			return "DATE '" + guess + "'"
		}
		return "'" + guess + "'"
	})
	return bound
}

// statementPart expands the built-in rules of writes, COPY and DDL.
func (g *generator) statementPart(word string) string {
	switch word {
	case "target":
		g.target = oneOf(g.dice, filter(g.relations, func(r relation) bool { return !r.view || g.chance(20) }))
		g.scope.items = append(g.scope.items, g.target)
		g.touched = g.touched || hasSecret(g.target.columns) || g.target.view
		return g.quote(g.target.name)
	case "same":
		return g.quote(g.target.name)
	case "source":
		return g.source().sql
	case "from":
		g.listed = g.from().sql
		return ""
	case "sources":
		return g.listed
	case "assignment":
		c := g.storable()
		return g.quote(c.name) + " = " + g.rule(string(c.kind))
	case "stored":
		g.stored = []column{idColumn}
		if c := g.storable(); c != idColumn {
			g.stored = append(g.stored, c)
		}
		return g.list(g.stored)
	case "values":
		values := []string{"{guess int} + 3"}
		for _, c := range g.stored[1:] {
			values = append(values, "{"+string(c.kind)+"}")
		}
		return g.within(&scope{}, strings.Join(values, ", "))
	case "selected":
		defer func(outer *scope) { g.scope = outer }(g.scope)
		g.scope = nil
		return g.selectRows(g.stored, false).sql
	case "outputs":
		return g.outputs(nil, func(like column, _ bool) value { return g.column(like.kind, returned) }).sql
	}
	panic("the grammar has no rule " + word)
}

// storable picks a column of the target to write.
func (g *generator) storable() column {
	dare := g.dares()
	if columns := filter(g.target.columns, func(c column) bool { return c != idColumn && !c.generated && c.secret == dare }); len(columns) > 0 {
		return oneOf(g.dice, columns)
	}
	return idColumn
}

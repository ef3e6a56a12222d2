package config

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

func readList[T any](items []value, read func(value) (T, bool)) []T {
	var list []T
	for _, item := range items {
		if one, ok := read(item); ok {
			list = append(list, one)
		}
	}
	return list
}

func readPattern[T any](v value, parse func(string) (T, error)) (pattern T, ok bool) {
	text, ok := v.sqlName()
	if !ok {
		return pattern, false
	}
	pattern, err := parse(text)
	if err != nil {
		v.fail("%q: %v", v.node.Value, err)
	}
	return pattern, err == nil
}

func readTables(v value) []policy.TablePattern {
	items := v.items()
	tables := readList(items, func(v value) (policy.TablePattern, bool) { return readPattern(v, policy.ParseTablePattern) })
	grants := func(p policy.TablePattern) bool { return !p.Exclude }
	if len(tables) > 0 && len(tables) == len(items) && !slices.ContainsFunc(tables, grants) {
		v.fail(`this only excludes, so it grants nothing: add "*" to grant the rest`)
	}
	return tables
}

func readColumn(v value) (policy.ColumnPattern, bool) {
	if v.refuseExclusion() {
		return policy.ColumnPattern{}, false
	}
	return readPattern(v, policy.ParseColumnPattern)
}

func readFunction(v value) (string, bool) {
	name, ok := v.sqlName()
	if !ok || v.refuseExclusion() {
		return "", false
	}
	if parts, err := policy.ParseTablePattern(name); err != nil || parts.Database != "" || strings.ContainsAny(name, "()") {
		v.fail("%q: write it as name or schema.name, with no arguments", v.node.Value)
		return "", false
	}
	return name, true
}

func (v value) refuseExclusion() bool {
	excludes := strings.HasPrefix(strings.TrimSpace(v.node.Value), "!")
	if excludes {
		v.fail("%q: ! excludes only under tables; here, list just what is meant", v.node.Value)
	}
	return excludes
}

// readMatch reads a column that must be a pseudonym on one of the role's connections.
func (b *builder) readMatch(v value, granted map[string][]policy.TablePattern) (policy.ColumnPattern, bool) {
	column, ok := readColumn(v)
	if !ok {
		return column, false
	}
	var pseudonyms []string
	for _, c := range b.config.Connections {
		for _, rule := range c.Sensitive {
			if rule.Mask != policy.Pseudonym || granted[c.Name] == nil {
				continue
			}
			if mayOverlap(rule.Column, column) {
				return column, true
			}
			pseudonyms = append(pseudonyms, rule.Column.Table+"."+rule.Column.Column)
		}
	}
	v.fail("%q is not among the pseudonym columns of this role's connections; %s", v.node.Value, Suggest(v.node.Value, pseudonyms))
	return column, false
}

// mayOverlap reports whether some column could fit both patterns.
func mayOverlap(a, b policy.ColumnPattern) bool {
	return partsMayOverlap(a.Database, b.Database) && partsMayOverlap(a.Schema, b.Schema) &&
		partsMayOverlap(a.Table, b.Table) && partsMayOverlap(a.Column, b.Column)
}

// partsMayOverlap compares the text before the first star and after the last; what lies between can always be made to fit.
func partsMayOverlap(a, b string) bool {
	if a == "" || b == "" {
		return true
	}
	as, bs := strings.Split(strings.ToLower(a), "*"), strings.Split(strings.ToLower(b), "*")
	fits := func(has func(string, string) bool, aEnd, bEnd string) bool {
		return aEnd == bEnd || len(bs) > 1 && has(aEnd, bEnd) || len(as) > 1 && has(bEnd, aEnd)
	}
	return fits(strings.HasPrefix, as[0], bs[0]) && fits(strings.HasSuffix, as[len(as)-1], bs[len(bs)-1])
}

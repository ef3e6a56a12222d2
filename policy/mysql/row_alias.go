package mysql

import "strings"

// cutRowAlias finds the alias in INSERT … VALUES (…) AS alias, which the parser lacks, and blanks it, keeping every offset.
// The alias is empty for any other text.
func cutRowAlias(text string) (rest, alias string) {
	c := cursor{sql: text}
	if !c.take("insert") {
		return text, ""
	}
	for depth, hasRows := 0, false; !c.done(); {
		start := c.at
		switch word := lowerASCII(c.next()); {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case depth > 0:
		case word == "values", word == "value", word == "set":
			hasRows = true
		case word == "select", word == "table", word == "with": // what follows AS would be a table's or a column's alias
			return text, ""
		case word == "as" && hasRows:
			alias = c.name()
			if end := c.at; alias != "" && (c.done() || c.take("on", "duplicate")) {
				return text[:start] + strings.Repeat(" ", end-start) + text[end:], alias
			}
			return text, ""
		}
	}
	return text, ""
}

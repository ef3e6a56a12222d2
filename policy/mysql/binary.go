package mysql

import (
	"strings"
	"unicode/utf8"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// withoutBinaryValues blanks the strings that may hold any bytes, since many drivers put a BLOB into the text as it is:
// those after _binary, and a write's values. Under UTF-8, no server takes a quote or backslash for part of a character.
func withoutBinaryValues(sql string) string {
	if utf8.ValidString(sql) && strings.IndexByte(sql, 0) < 0 {
		return sql
	}
	const introducer = "_binary"
	writes := (&cursor{sql: sql}).takeAny("insert", "replace", "update", "delete")
	blanked, previous := []byte(sql), ""
	for c := (cursor{sql: sql}); !c.done(); {
		token := c.next()
		prefix, value, isString := strings.Cut(token, "'")
		isBinary := lexical.Same(prefix, introducer) || prefix == "" && lexical.Same(previous, introducer)
		// After these, a string is no alias.
		isValue := prefix == "" && (previous == "(" || previous == "," || previous == "=")
		if isString && (isBinary || writes && isValue) {
			copy(blanked[c.at-len(value):], strings.Repeat(" ", len(value)))
		}
		previous = token
	}
	return string(blanked)
}

// checkText is policy.CheckText, for all but binary values.
func checkText(sql string) *policy.Refusal {
	if len(sql) > policy.MaxSQLBytes {
		return policy.CheckText(sql)
	}
	return policy.CheckText(withoutBinaryValues(sql))
}

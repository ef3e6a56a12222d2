package state

import (
	"database/sql/driver"
	"strings"

	"modernc.org/sqlite"
)

// SQLite's own functions know the letter case of ASCII only.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("contains_folded", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		text, _ := args[0].(string)
		part, _ := args[1].(string)
		return strings.Contains(strings.ToLower(text), strings.ToLower(part)), nil
	})
}

// Contains gives the condition that one SQL expression has another in it, in any letter case that the store's locale knows.
func (s *Store) Contains(text, part string) string {
	if s.Fleet {
		return "strpos(lower(" + text + "), lower(" + part + ")) > 0"
	}
	return "contains_folded(" + text + ", " + part + ")"
}

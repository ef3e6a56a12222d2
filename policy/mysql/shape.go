package mysql

import "github.com/sqlward/sqlward/policy"

// Shape is policy.Shape for MySQL's text.
func (Dialect) Shape(sql string, key []byte, literals []policy.Span) ([]byte, []policy.Span, bool) {
	return policy.Shape(sql, lex, key, literals)
}

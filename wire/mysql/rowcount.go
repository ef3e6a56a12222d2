package mysql

import (
	"regexp"
	"strconv"

	"github.com/sqlward/sqlward/wire"
)

var (
	callsRowCount     = regexp.MustCompile(`(?i)\brow_count\s*\(`)
	onlyAsksRowCount  = regexp.MustCompile("(?i)^\\s*select\\s+row_count\\s*\\(\\s*\\)(\\s+as)?(\\s+(\\w+|`\\w+`))?[\\s;]*$")
	errRowCountIsLost = wire.Refuse(wire.FunctionDenied,
		"ROW_COUNT() would describe a statement of sqlward's own here; send SELECT ROW_COUNT() alone, or use the driver's count of affected rows")
)

// A rowCount is what ROW_COUNT() should give after a write, whose commit or savepoint makes the server forget it.
type rowCount struct {
	afterWrite bool
	affected   uint64
	// lost says that the server has run a statement of ours since the client's.
	lost bool
}

// correction gives what to put in place of a statement's only cell, which is nil for nearly all.
func (c *rowCount) correction(sql string) (wire.Mask, error) {
	switch {
	case !c.afterWrite || !c.lost || !callsRowCount.MatchString(sql):
		return nil, nil
	case !onlyAsksRowCount.MatchString(sql):
		return nil, errRowCountIsLost
	}
	return func(dst, _ []byte) ([]byte, bool) { return strconv.AppendUint(dst, c.affected, 10), false }, nil
}

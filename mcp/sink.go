package mcp

// A valueKind says how a value is written in JSON and sent as a parameter.
type valueKind uint8

const (
	kindText valueKind = iota
	kindNumber
	kindBool
	// A cell of kindBytes is hex after a prefix of two characters: \x or 0x.
	kindBytes
	// A parameter of kindList is a JSON array.
	kindList
)

// A column describes one column of a result.
type column struct {
	name string
	// typeName is empty for a PostgreSQL type that is not built in, which has only a typeID.
	typeName string
	typeID   uint32
	kind     valueKind
	masked   bool
}

// A rowSink receives a result as the database's own text.
type rowSink interface {
	// start comes before the first row.
	start(columns []column)
	// row reports whether it took the row. A NULL cell is nil, and cells are valid only during the call.
	row(cells [][]byte) bool
}

// A grid is a sink that keeps a whole result, up to maxGridBytes.
type grid struct {
	columns []column
	rows    [][][]byte
	size    int
}

const (
	maxGridBytes = 16 << 20
	cellOverhead = 24
)

func (g *grid) start(columns []column) { *g = grid{columns: columns} }

func (g *grid) row(cells [][]byte) bool {
	kept := make([][]byte, len(cells))
	for i, cell := range cells {
		if g.size += len(cell) + cellOverhead; g.size > maxGridBytes {
			return false
		}
		kept[i] = append(cell[:0:0], cell...)
	}
	g.rows = append(g.rows, kept)
	return true
}

// discard is the sink of a write, whose rows the agent does not get.
type discard struct{}

func (discard) start([]column)    {}
func (discard) row([][]byte) bool { return true }

package roleapi

import (
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Column is one column of a table. A masked one has neither Default nor Enum.
type Column struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	NotNull   bool     `json:"not_null,omitzero"`
	Generated bool     `json:"generated,omitzero"`
	Default   string   `json:"default,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Comment   string   `json:"comment,omitempty"`
	Mask      string   `json:"mask,omitempty"`
}

// Columns are those of one table, in order. Each is made when it is read, since most calls need few of a large schema's.
type Columns struct {
	count int
	at    func(index int) Column
}

// NewColumns returns so many columns. Any goroutine may call at, any number of times.
func NewColumns(count int, at func(index int) Column) Columns { return Columns{count, at} }

// ColumnsOf returns the columns of a list.
func ColumnsOf(list []Column) Columns {
	return NewColumns(len(list), func(index int) Column { return list[index] })
}

// Len counts them, without making any.
func (c Columns) Len() int { return c.count }

// All yields each in turn.
func (c Columns) All() iter.Seq[Column] {
	return func(yield func(Column) bool) {
		for i := range c.count {
			if !yield(c.at(i)) {
				return
			}
		}
	}
}

// Find gives the first that matches.
func (c Columns) Find(matches func(Column) bool) (_ Column, found bool) {
	for column := range c.All() {
		if matches(column) {
			return column, true
		}
	}
	return Column{}, false
}

// MarshalJSONTo writes an array.
func (c Columns) MarshalJSONTo(out *jsontext.Encoder) error {
	return json.MarshalEncode(out, slices.AppendSeq(make([]Column, 0, c.count), c.All()))
}

// UnmarshalJSONFrom reads one.
func (c *Columns) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var list []Column
	err := json.UnmarshalDecode(in, &list)
	*c = ColumnsOf(list)
	return err
}

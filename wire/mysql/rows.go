package mysql

import (
	"bytes"
	"slices"

	"github.com/sqlward/sqlward/wire"
)

// maxKeptColumns is the widest description that an idle session holds on to.
const maxKeptColumns = 32

// A description says how to read and mask the rows of the current result.
type description struct {
	binary  bool
	columns []column
	fields  []wire.Field
	// masked has the indexes of the columns that have a mask.
	masked []int
	// starts has where each cell of the current row starts, and then where the last one ends.
	starts []int
	// plain and standIn are reused from one cell to the next.
	plain, standIn []byte
}

func (d *description) reset(binary bool) {
	d.binary, d.columns, d.fields = binary, d.columns[:0], d.fields[:0]
}

func (d *description) trim() {
	if cap(d.columns) > maxKeptColumns || cap(d.standIn) > maxScratch {
		*d = description{}
	}
}

// add reports whether the payload is a column's definition.
func (d *description) add(definition []byte, names textCode, extended bool) bool {
	d.columns = slices.Grow(d.columns, 1)[:len(d.columns)+1]
	c := &d.columns[len(d.columns)-1]
	ok := c.define(definition, names, extended)
	d.fields = append(d.fields, c.field)
	d.starts = slices.Grow(d.starts[:0], len(d.columns)+1)[:len(d.columns)+1]
	return ok
}

func (d *description) useMasks(filter wire.Filter) {
	masks := filter.Masks
	// A plan in one column is a document that quotes expressions. The tabular form has only names and numbers.
	if filter.Plan != nil && len(d.columns) == 1 {
		masks = []wire.Mask{func(dst, plan []byte) ([]byte, bool) {
			safe, keep := filter.Plan(plan)
			return append(dst, safe...), !keep
		}}
	}
	d.masked = d.masked[:0]
	for i, mask := range masks {
		if mask != nil {
			d.columns[i].mask, d.masked = mask, append(d.masked, i)
		}
	}
}

func (d *description) appendDefinition(out []byte, index int, markMasks bool) []byte {
	c := &d.columns[index]
	if c.mask == nil {
		return append(out, c.definition...)
	}
	return c.appendMaskedDefinition(out, markMasks)
}

func (d *description) firstCell(row []byte) []byte {
	if !d.split(row) {
		return nil
	}
	value, _ := d.value(row, 0)
	return value
}

// appendRow appends a row with its stand-ins, copying the runs between masked cells whole.
// It reports whether the row matched its description.
func (d *description) appendRow(out, row []byte) ([]byte, bool) {
	if len(d.masked) > 0 && !d.split(row) {
		return nil, false
	}
	start, copied := len(out), 0
	for _, i := range d.masked {
		c, from, to := &d.columns[i], d.starts[i], d.starts[i+1]
		out, copied = append(out, row[copied:from]...), to
		if c.plainText && from < to && row[from] < nullCell { // the usual stand-in is made in place, behind a length of one byte
			grown, null := c.mask(append(out, 0), row[from+1:to])
			if size := len(grown) - len(out) - 1; !null && size < nullCell {
				grown[len(out)], out = byte(size), grown
				continue
			}
		}
		out = d.appendCell(out, start, row, i)
	}
	return append(out, row[copied:]...), true
}

// appendCell masks any cell of a row, for the copy that begins at start.
func (d *description) appendCell(out []byte, start int, row []byte, index int) []byte {
	c := &d.columns[index]
	value, null := d.value(row, index)
	if !null {
		value, null = d.standInFor(c, value)
	}
	switch {
	case null && d.binary:
		at, bit := nullBit(index)
		out[start:][at] |= bit
		return out
	case null:
		return append(out, nullCell)
	case d.binary:
		return c.appendFromText(out, value)
	default:
		return appendString(out, value)
	}
}

// standInFor gives the mask a value in one spelling, so that its pseudonym is the same for every client.
func (d *description) standInFor(c *column, value []byte) (standIn []byte, null bool) {
	switch {
	case c.isString():
		value = c.charset.decode(value)
	case !c.isInteger():
		return nil, true
	case d.binary:
		d.plain = c.appendText(d.plain[:0], value)
		value = d.plain
	case len(value) > 1: // ZEROFILL pads it
		value = value[len(value)-1-len(bytes.TrimLeft(value[:len(value)-1], "0")):]
	}
	d.standIn, null = c.mask(d.standIn[:0], value)
	return c.charset.encode(d.standIn), null
}

// decode gives a row's values as text. NULL is empty.
func (d *description) decode(row []byte) ([]string, bool) {
	if !d.split(row) {
		return nil, false
	}
	values := make([]string, len(d.columns))
	for i := range d.columns {
		value, null := d.value(row, i)
		if d.binary && !null {
			value = d.columns[i].appendText(nil, value)
		}
		values[i] = string(value)
	}
	return values, true
}

// encode is the reverse of decode, for a row of strings and counts with no NULL.
func (d *description) encode(out []byte, values []string) []byte {
	out = append(out, make([]byte, d.prefixSize())...)
	for i, value := range values {
		if d.binary {
			out = d.columns[i].appendFromText(out, []byte(value))
		} else {
			out = appendString(out, value)
		}
	}
	return out
}

package mysql

import (
	"bytes"
	"slices"

	"github.com/sqlward/sqlward/wire"
)

const (
	// nullOffset is the number of unused bits that start a binary row's map of NULLs.
	nullOffset = 2
	// maxKeptColumns is the widest description that an idle session holds on to.
	maxKeptColumns = 32
)

// A description says how to read and mask the rows of the current result.
type description struct {
	binary, masked bool
	// plainText says that the rows are text, and that every masked column holds UTF-8.
	plainText bool
	columns   []column
	fields    []wire.Field
	// plain and standIn are reused from one cell to the next.
	plain, standIn []byte
}

func (d *description) reset(binary bool) {
	d.binary, d.masked, d.columns, d.fields = binary, false, d.columns[:0], d.fields[:0]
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
	d.plainText = !d.binary
	for i, mask := range masks {
		if c := &d.columns[i]; mask != nil {
			c.mask, d.masked, d.plainText = mask, true, d.plainText && c.isString() && !c.charset.latin1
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

// cells walks along one row.
type cells struct {
	reader
	// nulls is the header and the map of NULLs of a binary row, and empty for a text row.
	nulls []byte
}

func (d *description) prefixSize() int {
	if !d.binary {
		return 0
	}
	return 1 + (len(d.columns)+nullOffset+7)/8
}

func (d *description) cellsOf(row []byte) cells {
	c := cells{reader: reader{rest: row}}
	if c.nulls = c.take(d.prefixSize()); len(c.nulls) > 0 && c.nulls[0] != 0 {
		c.overrun = true // with another header, a row that a mask has shortened could pass for the end
	}
	return c
}

func nullBit(index int) (at int, bit byte) {
	return 1 + (index+nullOffset)/8, 1 << ((index + nullOffset) % 8)
}

func (c *cells) next(index int, of *column) (value []byte, null bool) {
	if len(c.nulls) > 0 {
		if at, bit := nullBit(index); c.nulls[at]&bit != 0 {
			return nil, true
		}
		value = of.read(&c.reader)
		return value, c.overrun
	}
	if len(c.rest) > 0 && c.rest[0] == nullCell {
		c.take(1)
		return nil, true
	}
	value = c.string()
	return value, c.overrun
}

func (d *description) firstCell(row []byte) []byte {
	cells := d.cellsOf(row)
	value, _ := cells.next(0, &d.columns[0])
	return value
}

// appendRow appends a row with its stand-ins, copying the runs between masked cells whole.
// It reports whether the row matched its description.
func (d *description) appendRow(out, row []byte) ([]byte, bool) {
	if !d.masked {
		return append(out, row...), true
	}
	if d.plainText {
		if grown, ok := d.appendShortRow(out, row); ok {
			return grown, true
		}
	}
	start, cells := len(out), d.cellsOf(row)
	out = append(out, cells.nulls...)
	uncopied := cells.rest
	for i := range d.columns {
		c, from := &d.columns[i], cells.rest
		value, null := cells.next(i, c)
		if c.mask == nil || null {
			continue
		}
		out = append(out, uncopied[:len(uncopied)-len(from)]...)
		uncopied = cells.rest
		switch standIn, null := d.standInFor(c, value); {
		case null && d.binary:
			at, bit := nullBit(i)
			out[start+at] |= bit
		case null:
			out = append(out, nullCell)
		case d.binary:
			out = c.appendFromText(out, standIn)
		default:
			out = appendString(out, standIn)
		}
	}
	return append(out, uncopied...), cells.whole()
}

// appendShortRow is appendRow, in a third of the time, for the usual row: plain text in which every length takes one byte.
// It gives up on any other.
func (d *description) appendShortRow(out, row []byte) (_ []byte, ok bool) {
	at, copied := 0, 0
	for i := range d.columns {
		if at >= len(row) || row[at] > nullCell {
			return nil, false
		}
		cell := at
		if at++; row[cell] == nullCell {
			continue
		}
		if at += int(row[cell]); d.columns[i].mask == nil || at > len(row) {
			continue
		}
		out = append(out, row[copied:cell+1]...)
		grown, null := d.columns[i].mask(out, row[cell+1:at])
		size := len(grown) - len(out)
		if null || size >= nullCell {
			return nil, false
		}
		grown[len(out)-1] = byte(size)
		out, copied = grown, at
	}
	if at != len(row) {
		return nil, false
	}
	return append(out, row[copied:]...), true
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
	cells, values := d.cellsOf(row), make([]string, len(d.columns))
	for i := range d.columns {
		value, null := cells.next(i, &d.columns[i])
		if d.binary && !null {
			value = d.columns[i].appendText(nil, value)
		}
		values[i] = string(value)
	}
	return values, cells.whole()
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

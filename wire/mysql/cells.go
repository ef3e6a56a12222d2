package mysql

// nullOffset is the number of unused bits that start a binary row's map of NULLs.
const nullOffset = 2

// prefixSize is that of a binary row's header and its map of NULLs.
func (d *description) prefixSize() int {
	if !d.binary {
		return 0
	}
	return 1 + (len(d.columns)+nullOffset+7)/8
}

func nullBit(index int) (at uint, bit byte) {
	place := uint(index + nullOffset)
	return 1 + place/8, 1 << (place % 8)
}

// split finds the cells of a row, and reports whether they are exactly those of the description.
func (d *description) split(row []byte) bool {
	if d.binary {
		return d.splitBinary(row)
	}
	at, ends := 0, d.starts[1:]
	d.starts[0] = 0
	for i := range ends {
		if at >= len(row) {
			return false
		}
		if first := row[at]; first < nullCell {
			at += 1 + int(first)
		} else if first == nullCell {
			at++
		} else {
			at = endOfString(row, at)
		}
		ends[i] = at
	}
	return at == len(row)
}

func (d *description) splitBinary(row []byte) bool {
	at := d.prefixSize()
	if len(row) < at || row[0] != 0 {
		return false // with another header, a row that a mask has shortened could pass for the end
	}
	d.starts[0] = at
	for i := range d.columns {
		switch nulls, bit := nullBit(i); {
		case row[nulls]&bit != 0:
		case at >= len(row):
			return false
		case d.columns[i].width() > 0:
			at += d.columns[i].width()
		case row[at] < nullCell:
			at += 1 + int(row[at])
		default:
			at = endOfString(row, at)
		}
		d.starts[i+1] = at
	}
	return at == len(row)
}

// endOfString is past the row's end if the string is cut short.
func endOfString(row []byte, at int) int {
	fields := reader{rest: row[at:]}
	if fields.string(); fields.overrun {
		return len(row) + 1
	}
	return len(row) - len(fields.rest)
}

// value reads a cell of the row that was last split.
func (d *description) value(row []byte, index int) (value []byte, null bool) {
	cell := reader{rest: row[d.starts[index]:d.starts[index+1]]}
	switch {
	case len(cell.rest) == 0, !d.binary && cell.rest[0] == nullCell:
		return nil, true
	case d.binary:
		return d.columns[index].read(&cell), false
	}
	return cell.string(), false
}

package mysql

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// A valueType is how a value is encoded in the binary protocol.
type valueType struct {
	code     byte
	unsigned bool
}

var widths = [256]uint8{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_YEAR: 2,
	mysql.MYSQL_TYPE_LONG: 4, mysql.MYSQL_TYPE_INT24: 4, mysql.MYSQL_TYPE_FLOAT: 4, mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_DOUBLE: 8,
}

// width is the size of a value, or zero if a length comes before it.
func (t valueType) width() int { return int(widths[t.code]) }

var integerClasses = [256]wire.Class{
	mysql.MYSQL_TYPE_TINY: wire.ClassInt8, mysql.MYSQL_TYPE_SHORT: wire.ClassInt16, mysql.MYSQL_TYPE_INT24: wire.ClassInt24,
	mysql.MYSQL_TYPE_LONG: wire.ClassInt32, mysql.MYSQL_TYPE_LONGLONG: wire.ClassInt64,
}

func (t valueType) isInteger() bool { return integerClasses[t.code] != wire.ClassOther }

func (t valueType) isBlob() bool {
	return t.code >= mysql.MYSQL_TYPE_TINY_BLOB && t.code <= mysql.MYSQL_TYPE_BLOB
}

// isString covers text and bytes alike, which only a collation tells apart.
func (t valueType) isString() bool {
	return t.code >= mysql.MYSQL_TYPE_ENUM && t.code <= mysql.MYSQL_TYPE_STRING || t.code == mysql.MYSQL_TYPE_VARCHAR
}

func (t valueType) read(from *reader) []byte {
	if width := t.width(); width > 0 {
		return from.take(width)
	}
	return from.string()
}

func (t valueType) append(out, value []byte) []byte {
	if t.width() > 0 {
		return append(out, value...)
	}
	return appendString(out, value)
}

// appendText writes a number as the text protocol would, and anything else as it is.
func (t valueType) appendText(out, value []byte) []byte {
	bits := mysql.FixedLengthInt(value[:t.width()])
	switch {
	case t.code == mysql.MYSQL_TYPE_FLOAT:
		return strconv.AppendFloat(out, float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case t.code == mysql.MYSQL_TYPE_DOUBLE:
		return strconv.AppendFloat(out, math.Float64frombits(bits), 'g', -1, 64)
	case t.width() == 0:
		return append(out, value...)
	case t.unsigned:
		return strconv.AppendUint(out, bits, 10)
	}
	unused := 64 - 8*t.width()
	return strconv.AppendInt(out, int64(bits<<unused)>>unused, 10)
}

// appendFromText is the reverse of appendText, for strings and for integers that are not negative.
func (t valueType) appendFromText(out, text []byte) []byte {
	if !t.isInteger() {
		return appendString(out, text)
	}
	value, _ := strconv.ParseUint(string(text), 10, 64) // a mask or the server wrote it
	return appendUint(out, value, t.width())
}

// A column is one column of a result.
type column struct {
	// definition is the server's. It is kept between results, since the next one often has the same.
	definition []byte
	// extendedSize is that of its extended type, which comes before the fixed part.
	extendedSize int
	name         string
	field        wire.Field
	valueType
	collation uint16
	charset   textCode
	// plainText says that its values are strings that a mask can take as they are.
	plainText bool

	mask wire.Mask
}

// The fixed part that ends a definition, and the places of its fields.
const (
	fixedSize   = 13
	atCollation = 1
	atLength    = 3
	atType      = 7
	atFlags     = 8
)

const (
	// maskedOrigin is the original name by which sqlward's own MCP front knows a masked column.
	maskedOrigin = "sqlward:masked"
	// standInLength is room for any stand-in, at four bytes a character. Some clients size their buffers by a column's length.
	standInLength = 80
)

// define reads a definition, and reports whether it is one.
func (c *column) define(definition []byte, names textCode, extended bool) bool {
	c.mask = nil
	if bytes.Equal(definition, c.definition) {
		return true
	}
	fields := reader{rest: definition}
	text := func() string { return string(names.decode(fields.string())) }
	fields.string() // the catalog
	schema := text()
	fields.string() // the table's alias
	table, name, origin := text(), text(), text()
	c.extendedSize = len(fields.rest) - fixedSize
	if extended {
		fields.string()
	}
	fixed := fields.take(fixedSize)
	if !fields.whole() {
		return false
	}
	c.definition, c.name = append(c.definition[:0], definition...), name
	c.valueType = valueType{fixed[atType], binary.LittleEndian.Uint16(fixed[atFlags:])&mysql.UNSIGNED_FLAG != 0}
	c.collation = binary.LittleEndian.Uint16(fixed[atCollation:])
	c.charset = textCode{charsetOf(c.collation) == latin1}
	c.plainText = c.isString() && !c.charset.latin1
	c.field = wire.Field{Schema: schema, Table: table, Column: origin, Class: integerClasses[c.code]}
	if c.isString() && c.collation != collationBinary {
		c.field.Class = wire.ClassText
	}
	return true
}

// appendMaskedDefinition describes the stand-ins, which may be NULL or longer than the values.
func (c *column) appendMaskedDefinition(out []byte, mark bool) []byte {
	names, fixed := c.definition[:len(c.definition)-fixedSize-c.extendedSize], c.definition[len(c.definition)-fixedSize:]
	if mark {
		fields := reader{rest: names}
		for range 5 {
			fields.string()
		}
		out = appendString(append(out, names[:len(names)-len(fields.rest)]...), maskedOrigin)
	} else {
		out = append(out, names...)
	}
	if c.extendedSize > 0 {
		out = appendString(out, "") // a stand-in is no JSON
	}
	out = append(out, fixed...)
	fixed = out[len(out)-fixedSize:]
	fixed[atFlags] &^= mysql.NOT_NULL_FLAG
	if c.isString() {
		binary.LittleEndian.PutUint32(fixed[atLength:], max(binary.LittleEndian.Uint32(fixed[atLength:]), standInLength))
	}
	return out
}

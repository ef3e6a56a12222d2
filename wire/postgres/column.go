package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/wire"
)

// paddedText is char(n), whose trailing spaces are no part of its value.
const paddedText = pgtype.BPCharOID

// A column turns its values to and from the text that masks work on.
type column struct {
	mask           wire.Mask
	class          wire.Class
	padded, binary bool
}

func classOf(typeID uint32) wire.Class {
	switch typeID {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return wire.ClassText
	case pgtype.UUIDOID:
		return wire.ClassUUID
	case pgtype.Int2OID:
		return wire.ClassInt16
	case pgtype.Int4OID:
		return wire.ClassInt32
	case pgtype.Int8OID:
		return wire.ClassInt64
	}
	return wire.ClassOther
}

// appendCell appends the stand-in for a value, with its length before it.
func (c *column) appendCell(out, value []byte) []byte {
	start := len(out)
	out, null := c.appendStandIn(append(out, 0, 0, 0, 0), value)
	if null {
		return binary.BigEndian.AppendUint32(out[:start], math.MaxUint32)
	}
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4))
	return out
}

func (c *column) appendStandIn(out, value []byte) (_ []byte, null bool) {
	if c.padded {
		value = bytes.TrimRight(value, " ")
	}
	switch {
	case !c.binary || c.class == wire.ClassText || c.class == wire.ClassOther:
		return c.mask(out, value)
	case c.class == wire.ClassUUID:
		return c.appendBinaryUUID(out, value)
	default:
		return c.appendBinaryInteger(out, value)
	}
}

func (c *column) appendBinaryUUID(out, value []byte) (_ []byte, null bool) {
	if len(value) != 16 {
		return out, true
	}
	text, null := c.mask(nil, []byte(pgtype.UUID{Bytes: [16]byte(value), Valid: true}.String()))
	out, err := hex.AppendDecode(out, bytes.ReplaceAll(text, []byte("-"), nil))
	return out, null || err != nil
}

func (c *column) appendBinaryInteger(out, value []byte) (_ []byte, null bool) {
	if len(value) == 0 || len(value) > 8 {
		return out, true
	}
	number := int64(int8(value[0]))
	for _, b := range value[1:] {
		number = number<<8 | int64(b)
	}
	text, null := c.mask(nil, strconv.AppendInt(nil, number, 10))
	number, err := strconv.ParseInt(string(text), 10, 64)
	var full [8]byte
	binary.BigEndian.PutUint64(full[:], uint64(number))
	return append(out, full[8-len(value):]...), null || err != nil
}

package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

// nullSize stands for the length of NULL.
const nullSize = -1

// A rowFilter is what is done to the rows of one portal.
type rowFilter struct {
	// checked says that the guard has accepted the description. No row passes before that.
	checked bool
	// columns is empty if none is masked.
	columns []column
	plan    func(row []byte) ([]byte, bool)
	// value and standIn are reused from one field of COPY's text to the next.
	value, standIn []byte
}

// onDescription has the guard check a RowDescription and choose the masks.
func (s *session) onDescription(ctx context.Context, reply *expected, message []byte) {
	if p := reply.portal; p != nil && !s.failed {
		if err := s.chooseFilter(ctx, p, message); err != nil {
			s.stop(reply, err)
		}
	}
	s.relay(reply, message)
	if s.terms.MarkMasks && reply.portal != nil && !s.failed {
		s.markMasks(reply.portal.rows.columns)
	}
	if reply.sent == msgDescribe {
		s.head++
	}
}

func (s *session) chooseFilter(ctx context.Context, p *portal, description []byte) error {
	p.rows = rowFilter{}
	s.fields = s.fields[:0]
	eachField(description, func(field wire.Field, _ column) { s.fields = append(s.fields, field) })
	filter, err := p.source().statement.Filter(ctx, s.fields)
	if err != nil {
		return err
	}
	p.rows = rowFilter{checked: true, plan: filter.Plan}
	if len(filter.Masks) == 0 {
		return nil
	}
	copyFormat := p.statement.Order().Copy
	p.rows.columns = make([]column, 0, len(filter.Masks))
	eachField(description, func(_ wire.Field, c column) {
		c.mask = filter.Masks[len(p.rows.columns)]
		c.binary = c.binary || copyFormat != nil && copyFormat.Binary
		p.rows.columns = append(p.rows.columns, c)
	})
	return nil
}

func eachField(description []byte, visit func(wire.Field, column)) {
	fields := fieldsOf(description)
	for range fields.uint16() {
		fields.cstring()
		field := wire.Field{TableID: uint32(fields.int32()), Position: int(int16(fields.uint16()))}
		typeID := uint32(fields.int32())
		fields.take(6) // the type's size and modifier
		field.Class = classOf(typeID)
		visit(field, column{class: field.Class, padded: typeID == paddedText, binary: fields.uint16() != 0})
	}
}

// markMasks tells sqlward's own MCP front which columns are masked.
func (s *session) markMasks(columns []column) {
	var positions []string
	for i, c := range columns {
		if c.mask != nil {
			positions = append(positions, strconv.Itoa(i+1))
		}
	}
	if len(positions) > 0 {
		send(s.client, &pgproto3.NoticeResponse{
			Severity: "NOTICE", SeverityUnlocalized: "NOTICE", Code: "01S00", Message: "sqlward: masked: " + strings.Join(positions, ","),
		})
	}
}

// onRow handles a DataRow or CopyData.
func (s *session) onRow(reply *expected, size int) error {
	if limits := s.terms.Limits; !s.failed && !reply.own && int64(size-headerSize) > limits.Bytes {
		s.stop(reply, limits.TooManyBytes())
	}
	if s.failed || reply.own && reply.value == nil && reply.row == nil {
		return s.server.Discard(size)
	}
	row, err := s.server.Peek(size)
	switch {
	case err != nil:
		return err
	case reply.row != nil:
		reply.row(cellsOf(row))
		s.server.Skip(size)
		return nil
	case reply.own:
		*reply.value = bytes.Clone(firstCell(row))
		s.server.Skip(size)
		return nil
	case reply.portal == nil || !reply.portal.rows.checked:
		return errBadAnswer
	}
	err = s.relayRows(reply.portal)
	if refusal, stopped := errors.AsType[*wire.Refusal](err); stopped {
		s.stop(reply, refusal)
		return nil
	}
	return err
}

// relayRows masks, counts and relays the next row, and those that have arrived whole behind it.
func (s *session) relayRows(p *portal) error {
	limits, meter := s.terms.Limits, &p.source().meter
	in := s.server.Buffered()
	kind, out := in[0], s.client.Outgoing(len(in))
	for more := true; more; more = len(out) < wire.FullSize && startsWhole(in, kind, limits.Bytes) {
		size := messageSize(in)
		s.server.Skip(size)
		grown, counts, err := s.appendRow(out, p, in[:size])
		if err != nil {
			return err
		}
		if counts {
			if refusal := meter.AddRow(limits, len(grown)-len(out)-headerSize); refusal != nil {
				return refusal
			}
			s.page.rows++
		}
		in, out = in[size:], grown
		s.client.SetOutgoing(out)
	}
	return nil
}

// startsWhole reports whether the bytes start with a whole message of that kind, with a body of at most that size.
func startsWhole(in []byte, kind byte, most int64) bool {
	if len(in) < headerSize || in[0] != kind {
		return false
	}
	size := messageSize(in)
	return headerSize <= size && size <= len(in) && int64(size-headerSize) <= most
}

// appendRow appends a message as the client may see it, and reports whether that counts as a row.
func (s *session) appendRow(out []byte, p *portal, row []byte) (_ []byte, counts bool, err error) {
	start := len(out)
	switch {
	case row[0] == msgCopyData:
		return s.appendCopyData(out, p, row)
	case p.rows.plan != nil:
		safe, keep := p.rows.plan(firstCell(row))
		if !keep {
			return out, false, nil
		}
		out = append(binary.BigEndian.AppendUint32(append(out, msgDataRow, 0, 0, 0, 0, 0, 1), uint32(len(safe))), safe...)
	case len(p.rows.columns) == 0:
		return append(out, row...), true, nil
	default:
		if out, err = appendMasked(out, row, headerSize, p.rows.columns); err != nil {
			return nil, false, err
		}
	}
	setLength(out[start:])
	return out, true, nil
}

func firstCell(row []byte) []byte {
	fields := fieldsOf(row)
	fields.uint16()
	value, _ := fields.cell()
	return value
}

// appendMasked appends a message whose count and cells start at an offset, copying the runs between masked cells whole.
// It does without a reader, which would double its time.
func appendMasked(out, message []byte, at int, columns []column) ([]byte, error) {
	if len(message) < at+2 || int(binary.BigEndian.Uint16(message[at:])) != len(columns) {
		return nil, errBadAnswer
	}
	at += 2
	copied := 0
	for i := range columns {
		if len(message) < at+4 {
			return nil, errBadAnswer
		}
		cell, size := at, int(int32(binary.BigEndian.Uint32(message[at:])))
		if at += 4; size == nullSize {
			continue
		}
		if size < 0 || size > len(message)-at {
			return nil, errBadAnswer
		}
		if at += size; columns[i].mask != nil {
			out = columns[i].appendCell(append(out, message[copied:cell]...), message[cell+4:at])
			copied = at
		}
	}
	if at != len(message) {
		return nil, errBadAnswer
	}
	return append(out, message[copied:]...), nil
}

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

var errBadRow = errors.New("the database sent a row that does not match its description")

// A rowFilter is what is done to the rows of one portal.
type rowFilter struct {
	// checked says that the guard has accepted the description. No row passes before that.
	checked bool
	// columns is empty if none is masked.
	columns []column
	plan    func(row []byte) ([]byte, bool)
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

// onRow masks, counts and relays one DataRow or CopyData.
func (s *session) onRow(reply *expected, size int) error {
	limits := s.terms.Limits
	if !s.failed && !reply.own && int64(size-headerSize) > limits.Bytes {
		s.stop(reply, limits.TooManyBytes())
	}
	if s.failed || reply.own && reply.value == nil {
		return s.server.Discard(size)
	}
	row, err := s.server.Next(size)
	if err != nil {
		return err
	}
	if reply.own {
		fields := fieldsOf(row)
		fields.uint16()
		value, _ := fields.cell()
		*reply.value = bytes.Clone(value)
		return nil
	}
	p := reply.portal
	if p == nil || !p.rows.checked {
		return errBadRow
	}
	if row, err = s.filterRow(p, row); row == nil {
		return err
	}
	if refusal := p.source().meter.AddRow(limits, len(row)-headerSize); refusal != nil {
		s.stop(reply, refusal)
		return nil
	}
	s.page.rows++
	s.client.Write(row)
	return nil
}

// filterRow gives the row as the client may see it, or nil if there is none to count and send.
func (s *session) filterRow(p *portal, row []byte) ([]byte, error) {
	switch {
	case row[0] == msgCopyData:
		return s.filterCopyData(p, row)
	case p.rows.plan != nil:
		fields := fieldsOf(row)
		fields.uint16()
		line, _ := fields.cell()
		safe, keep := p.rows.plan(line)
		if !keep {
			return nil, nil
		}
		rebuilt := binary.BigEndian.AppendUint32(append(s.begin(msgDataRow), 0, 1), uint32(len(safe)))
		return setLength(append(rebuilt, safe...)), nil
	case len(p.rows.columns) == 0:
		return row, nil
	}
	return s.maskCells(s.begin(msgDataRow), row[headerSize:], p.rows.columns)
}

// maskCells finishes a message with a row's count and cells, copying the runs between masked ones whole.
func (s *session) maskCells(out, row []byte, columns []column) ([]byte, error) {
	fields := reader{rest: row}
	if fields.uint16() != len(columns) {
		return nil, errBadRow
	}
	uncopied := row
	for i := range columns {
		from := fields.rest
		if value, null := fields.cell(); columns[i].mask != nil && !null {
			out = append(out, uncopied[:len(uncopied)-len(from)]...)
			out = columns[i].appendCell(out, value)
			uncopied = fields.rest
		}
	}
	if !fields.whole() {
		return nil, errBadRow
	}
	return s.keepScratch(setLength(append(out, uncopied...))), nil
}

// keepScratch holds on to a buffer that has grown, so that wide rows don't each allocate.
func (s *session) keepScratch(message []byte) []byte {
	if cap(message) <= maxUnanswered*2 {
		s.scratch = message
	}
	return message
}

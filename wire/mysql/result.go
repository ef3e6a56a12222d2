package mysql

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// relay sends the client's own statement, and passes on its answer up to the ending.
func (s *session) relay(ctx context.Context, r *run) (end ending, err error) {
	if r.correction, err = s.rowCount.correction(r.text); err != nil {
		return end, err
	}
	if err := r.statement.Start(ctx); err != nil {
		return end, err
	}
	s.rowCount.lost = false
	began, allowed := time.Now(), s.terms.Limits.Time-r.meter.Time
	if r.prepared != nil {
		err = s.sendExecute(r.prepared.id, r.prepared, allowed)
	} else {
		err = s.send(s.textCommand(mysql.COM_QUERY, r.text), allowed)
	}
	if err != nil {
		return end, err
	}
	end, hasRows, err := s.receiveStart(r.prepared != nil)
	if hasRows {
		end, err = s.relayRows(ctx, r, end.flags)
	}
	s.noteDiagnostics(r.order, end, err)
	return end, s.settle(r, began, err)
}

// relayRows has the guard check the description of the rows, and then masks, counts and relays each.
func (s *session) relayRows(ctx context.Context, r *run, flags uint16) (ending, error) {
	filter, err := r.statement.Filter(ctx, s.rows.fields)
	if err != nil {
		return ending{}, s.abandon(err)
	}
	if r.confirmed = true; r.correction != nil {
		filter.Masks = []wire.Mask{r.correction}
	}
	if r.order.Lists {
		flags = 0 // they may be those of hidden rows
	}
	s.rows.useMasks(filter)
	s.describe(flags)
	limits := s.terms.Limits
	for {
		p, err := s.receive()
		switch {
		case err != nil:
			return ending{}, err
		case p.isEOF():
			return s.noteEnding(p)
		case p.cutShort():
			return ending{}, s.abandon(limits.TooManyBytes())
		case filter.Keep != nil && !filter.Keep(string(s.output.decode(s.rows.firstCell(p.payload)))):
			continue
		}
		if err = s.relayRow(r, p.payload); err == nil && filter.Keep == nil {
			err = s.relayArrived(r)
		}
		switch {
		case endsSession(err):
			return ending{}, err
		case err != nil:
			return ending{}, s.abandon(err)
		case s.client.Full() && s.client.Flush() != nil:
			return ending{}, breakdown{wire.ErrClientGone}
		}
	}
}

// relayArrived relays the rows of ordinary size that have arrived whole, at a fraction of the cost of receiving each.
func (s *session) relayArrived(r *run) error {
	in, out := s.server.Buffered(), s.client.Outgoing(0)
	var err error
	for len(in) > headerSize && len(out) < wire.FullSize && err == nil {
		end := headerSize + payloadSize(in)
		if end == headerSize || end > min(len(in), minPacketLimit) || in[headerSize] >= mysql.EOF_HEADER {
			break
		}
		out, err = s.appendRow(out, r, in[headerSize:end])
		in = in[end:]
	}
	s.server.Skip(len(s.server.Buffered()) - len(in))
	s.client.SetOutgoing(out)
	return err
}

// relayRow queues a row of any size for the client.
func (s *session) relayRow(r *run, row []byte) error {
	out, err := s.appendRow(s.client.Outgoing(headerSize+len(row)), r, row)
	s.client.SetOutgoing(out)
	return err
}

// appendRow masks, counts and frames a row. After an error, out is as it was.
func (s *session) appendRow(out []byte, r *run, row []byte) ([]byte, error) {
	grown, ok := s.rows.appendRow(append(out, 0, 0, 0, 0), row)
	if !ok {
		return out, breakdown{errBadAnswer}
	}
	size := len(grown) - len(out) - headerSize
	if refusal := r.meter.AddRow(s.terms.Limits, size); refusal != nil {
		return out, refusal
	}
	if size >= maxFrame {
		grown, s.sequence = appendPacket(out, s.sequence, bytes.Clone(grown[len(out)+headerSize:]))
		return grown, nil
	}
	binary.LittleEndian.PutUint32(grown[len(out):], uint32(size)|uint32(s.sequence)<<24)
	s.sequence++
	return grown, nil
}

// describe sends the client the start of a result.
func (s *session) describe(flags uint16) {
	s.scratch = mysql.AppendLengthEncodedInteger(s.scratch[:0], uint64(len(s.rows.columns)))
	s.reply(s.scratch)
	for i := range s.rows.columns {
		s.scratch = s.rows.appendDefinition(s.scratch[:0], i, s.terms.MarkMasks)
		s.reply(s.scratch)
	}
	s.replyEnding(ending{afterRows: true, flags: flags})
}

// abandon stops the statement upstream and drops the rest of its rows. It returns the reason, unless the session broke.
func (s *session) abandon(reason error) error {
	s.watch.Stop()
	for {
		p, err := s.receive()
		if err == nil && !p.isEOF() {
			continue
		}
		if err == nil {
			_, err = s.noteEnding(p)
		}
		return firstBreakdown(reason, err)
	}
}

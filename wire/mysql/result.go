package mysql

import (
	"context"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// relay sends the client's own statement, and passes on its answer up to the ending.
func (s *session) relay(ctx context.Context, r *run) (end ending, err error) {
	if err := r.statement.Start(ctx); err != nil {
		return end, err
	}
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
		end, err = s.relayRows(ctx, r)
	}
	s.noteDiagnostics(r.order, end, err)
	return end, s.settle(r, began, err)
}

// relayRows has the guard check the description of the rows, and then masks, counts and relays each.
func (s *session) relayRows(ctx context.Context, r *run) (ending, error) {
	filter, err := r.statement.Filter(ctx, s.rows.fields)
	if err != nil {
		return ending{}, s.abandon(err)
	}
	s.rows.useMasks(filter)
	s.describe()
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
		row := p.payload
		if s.rows.masked {
			var ok bool
			if s.scratch, ok = s.rows.mask(s.scratch[:0], row); !ok {
				return ending{}, breakdown{errBadAnswer}
			}
			row = s.scratch
		}
		if refusal := r.meter.AddRow(limits, len(row)); refusal != nil {
			return ending{}, s.abandon(refusal)
		}
		if s.reply(row); s.client.Full() && s.client.Flush() != nil {
			return ending{}, breakdown{wire.ErrClientGone}
		}
	}
}

// describe sends the client the start of a result.
func (s *session) describe() {
	s.scratch = mysql.AppendLengthEncodedInteger(s.scratch[:0], uint64(len(s.rows.columns)))
	s.reply(s.scratch)
	for i := range s.rows.columns {
		s.scratch = s.rows.appendDefinition(s.scratch[:0], i, s.terms.MarkMasks)
		s.reply(s.scratch)
	}
	s.replyEnding(ending{afterRows: true}, 0)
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

package mysql

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

const (
	// longDataChunk is how much of a long value goes upstream in one packet.
	longDataChunk = 512 << 10
	// maxUnsentCloses is the size of a few COM_STMT_CLOSE packets. The server's room for statements is shared by all its clients.
	maxUnsentCloses = 64
	// pieceOverhead is about what it takes to keep a piece of a long value, besides its bytes.
	pieceOverhead = 64
	// latestID is MariaDB's name for the statement that was prepared last, which lets a client run it without waiting for its number.
	latestID = math.MaxUint32
)

// A prepared statement has the same number for the client and for the server.
type prepared struct {
	id   uint32
	text string
	// database is where the server looks for its names, wherever the session goes afterwards.
	database string
	judged   wire.Statement
	bindings
}

// statements are a session's prepared statements.
type statements struct {
	byID map[uint32]*prepared
	// latest is nil if the last one to be prepared has failed or been closed.
	latest *prepared
	// textBytes and longBytes are what they hold in all.
	textBytes, longBytes int
}

func (s *session) prepare(ctx context.Context, text string) error {
	r, err := s.judge(ctx, wire.Request{SQL: text, SearchPath: s.database})
	if err != nil {
		return err
	}
	if err := s.prepareUpstream(&r); err != nil {
		return s.finish(&r, err)
	}
	return nil
}

func (s *session) prepareUpstream(r *run) error {
	switch {
	case len(r.order.Steps) > 1:
		return wire.Refuse(wire.MultiStatement, "only one statement can be prepared at a time")
	case len(s.byID) >= wire.MaxPrepared || s.textBytes+len(r.text) > wire.MaxPreparedBytes:
		return wire.TooManyPrepared()
	}
	if err := s.chooseAccess(r); err != nil { // a read-only session may not even prepare a write
		return err
	}
	s.mayQuoteSecrets = s.mayQuoteSecrets || r.order.Secretive
	began := time.Now()
	// The client gets all of the answer or none: drivers take whatever follows the last definition for its end, even an error.
	var answer [][]byte
	id, params, err := s.sendPrepare(cmp.Or(r.order.StandIn.SQL, r.text), func(payload []byte) { answer = append(answer, bytes.Clone(payload)) })
	if err == nil {
		s.watch.End()
		for _, payload := range answer {
			s.reply(payload)
		}
		if s.byID == nil {
			s.byID = map[uint32]*prepared{}
		}
		s.latest = &prepared{id: id, text: r.text, database: s.database, judged: r.statement, bindings: bindings{count: params}}
		s.byID[id] = s.latest
		s.textBytes += len(r.text)
		return nil
	}
	return s.settle(r, began, err)
}

// sendPrepare gives each packet of the server's answer to pass.
func (s *session) sendPrepare(sql string, pass func([]byte)) (id uint32, params int, err error) {
	if err := s.send(s.textCommand(mysql.COM_STMT_PREPARE, sql), s.terms.Limits.Time); err != nil {
		return 0, 0, err
	}
	p, err := s.receive()
	if err != nil {
		return 0, 0, err
	}
	fields := reader{rest: p.payload[1:]}
	id = uint32(fields.uint(4))
	columns, params := int(fields.uint(2)), int(fields.uint(2))
	if p.payload[0] != mysql.OK_HEADER || fields.overrun || params > len(sql) {
		return 0, 0, breakdown{errBadAnswer}
	}
	pass(p.payload)
	if params > 0 {
		err = s.receiveList(pass, func(count int) error {
			// MySQL leaves out the parameters of an ORDER BY that it has dropped, and a driver would wait for them for ever.
			for ; count < params; count++ {
				pass(anyParam.Dump())
			}
			return checkCount(count, params)
		})
	}
	if columns > 0 && err == nil {
		err = s.receiveList(pass, func(count int) error { return checkCount(count, columns) })
	}
	return id, params, mustWork(err)
}

var anyParam = &mysql.Field{Name: []byte("?"), Charset: collationBinary, Type: mysql.MYSQL_TYPE_VAR_STRING}

func checkCount(received, announced int) error {
	if received != announced {
		return errBadAnswer
	}
	return nil
}

// statementIn finds the statement whose number starts the body of a command.
func (s *session) statementIn(fields *reader) (*prepared, error) {
	id := uint32(fields.uint(4))
	if p := s.byID[id]; p != nil {
		return p, nil
	}
	if id == latestID && s.latest != nil && IsMariaDB(s.upstream.Version) {
		return s.latest, nil
	}
	return nil, newError(mysql.ER_UNKNOWN_STMT_HANDLER, fmt.Sprintf("Unknown prepared statement handler (%d)", id))
}

// execute judges the statement again, now with its values and on the present schema.
func (s *session) execute(ctx context.Context, command packet) error {
	fields := reader{rest: command.payload[1:]}
	p, err := s.statementIn(&fields)
	if err != nil {
		return err
	}
	defer s.unbind(p)
	if err := s.bindValues(p, command, &fields); err != nil {
		return err
	}
	r, err := s.judge(ctx, wire.Request{SQL: p.text, SearchPath: p.database, Params: p.params, Previous: p.judged})
	if err != nil {
		return s.proposeIfHeld(err, p.types)
	}
	if r.prepared = p; command.size+p.longSize <= wire.MaxKeptValues {
		p.judged = r.statement
	}
	return s.answer(ctx, &r, false)
}

// bindValues reads even the values that it refuses, since a client does not send their types again.
func (s *session) bindValues(p *prepared, command packet, fields *reader) error {
	if command.cutShort() {
		p.types = nil // it may have had others
	}
	fields.take(5) // the request for a cursor, which a server may ignore, and the number of runs, which is always one
	switch wellFormed := p.bind(fields, s.input); {
	case command.cutShort() || p.oversize > 0:
		return s.refuseUnjudged(p.text, wire.TooLong("a list of parameters", max(command.size, p.oversize), wire.MaxParamBytes))
	case !wellFormed:
		return errMalformed
	}
	return nil
}

// sendExecute runs a statement of the server's with the values bound to p.
func (s *session) sendExecute(id uint32, p *prepared, allowed time.Duration) error {
	for i, value := range p.long {
		start := appendUint(statementCommand(nil, mysql.COM_STMT_SEND_LONG_DATA, id), uint64(i), 2)
		writePacket(s.server, 0, start) // even an empty value must be marked as long
		for chunk := range slices.Chunk(value, longDataChunk) {
			writePacket(s.server, 0, append(start, chunk...))
			if err := s.server.Flush(); err != nil {
				return breakdown{err}
			}
		}
	}
	s.scratch = p.appendTo(append(statementCommand(s.scratch[:0], mysql.COM_STMT_EXECUTE, id), 0, 1, 0, 0, 0))
	return s.send(s.scratch, allowed)
}

func statementCommand(out []byte, kind byte, id uint32) []byte {
	return appendUint(append(out, kind), uint64(id), 4)
}

// addLongData holds a piece of a value until the statement is judged. The protocol has no answer to it, even for a fault.
func (s *session) addLongData(command packet) {
	fields := reader{rest: command.payload[1:]}
	p, err := s.statementIn(&fields)
	if err != nil {
		return
	}
	size := max(command.size, pieceOverhead)
	if total := s.longBytes + size; command.cutShort() || total > wire.MaxParamBytes {
		p.oversize = total
		return
	}
	index := int(fields.uint(2))
	if p.long == nil {
		p.long = map[int][]byte{}
	}
	p.long[index] = append(p.long[index], fields.rest...)
	p.longSize += size
	s.longBytes += size
}

func (s *session) unbind(p *prepared) {
	s.longBytes -= p.longSize
	p.release()
}

func (s *session) resetStatement(body []byte) error {
	p, err := s.statementIn(&reader{rest: body})
	if err == nil {
		s.unbind(p)
	}
	return s.acknowledge(err)
}

func (s *session) fetch(body []byte) error {
	if _, err := s.statementIn(&reader{rest: body}); err != nil {
		return err
	}
	return newError(mysql.ER_STMT_HAS_NO_OPEN_CURSOR, "the statement has no open cursor: sqlward sends all its rows when it is executed")
}

// closeStatement has no answer. The server hears of it with the next command, which saves a write.
func (s *session) closeStatement(body []byte) error {
	if p, err := s.statementIn(&reader{rest: body}); err == nil {
		s.unbind(p)
		if delete(s.byID, p.id); s.latest == p {
			s.latest = nil
		}
		s.textBytes -= len(p.text)
		writePacket(s.server, 0, statementCommand(s.scratch[:0], mysql.COM_STMT_CLOSE, p.id))
	}
	if s.server.Unsent() < maxUnsentCloses {
		return nil
	}
	return mustWork(s.server.Flush())
}

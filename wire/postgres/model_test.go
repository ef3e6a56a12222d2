package postgres_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/wire"
)

// A model plays the server, with its rules for names, errors and transactions. It fails the test when it is sent
// what the guard has refused, or commits too many changes.
type model struct {
	t                   testing.TB
	statements, portals map[string]*modelPortal
	status              byte
	// skipping says that an error makes it ignore all but Sync.
	skipping, hasSavepoint, changedTooMany bool
	// pending is sent at the next Flush, Sync or error.
	pending []byte
}

type modelPortal struct {
	*standin.Statement
	format int16
	sent   int
	held   bool
}

// A failure is the SQLSTATE of an error, or empty.
type failure string

func newModel(t testing.TB) *model {
	return &model{t: t, statements: map[string]*modelPortal{}, portals: map[string]*modelPortal{}, status: 'I'}
}

// hear gives what the server would send at once.
func (m *model) hear(heard []byte) (said []byte) {
	for _, message := range unframe(m.t, heard) {
		kind := message[0]
		if m.skipping && kind != 'S' {
			continue
		}
		failed := m.handle(kind, message[1:])
		if failed != "" {
			m.send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: string(failed), Message: "it failed"})
			m.skipping, m.changedTooMany = true, false
			if m.status != 'I' {
				m.status = 'E'
			}
		}
		if kind == 'S' || kind == 'Q' {
			if m.skipping = false; m.status == 'I' {
				m.endTransaction(true)
			}
			m.send(&pgproto3.ReadyForQuery{TxStatus: m.status})
		}
		if failed != "" || kind == 'S' || kind == 'Q' || kind == 'H' {
			said, m.pending = append(said, m.pending...), nil
		}
	}
	return said
}

func (m *model) send(message pgproto3.BackendMessage) {
	m.pending = append(m.pending, encode(m.t, message)...)
}

func (m *model) decode(message pgproto3.FrontendMessage, body []byte) {
	if err := message.Decode(body); err != nil {
		m.t.Fatalf("the server was sent %q: %v", body, err)
	}
}

func (m *model) handle(kind byte, body []byte) failure {
	switch kind {
	case 'Q':
		var query pgproto3.Query
		m.decode(&query, body)
		delete(m.statements, "")
		delete(m.portals, "")
		return m.execute(&modelPortal{Statement: m.recognize(query.String, false)}, 0, true)
	case 'P':
		var parse pgproto3.Parse
		m.decode(&parse, body)
		if parse.Query == "sqlward refused a statement" {
			return "42601"
		}
		statement := m.recognize(parse.Query, strings.HasPrefix(parse.Name, "sqlward_"))
		return m.define(m.statements, parse.Name, &modelPortal{Statement: statement}, &pgproto3.ParseComplete{})
	case 'B':
		return m.bind(body)
	case 'D', 'C':
		return m.describeOrClose(kind, body)
	case 'E':
		var execute pgproto3.Execute
		m.decode(&execute, body)
		return m.execute(m.portals[key(execute.Portal)], int(int32(execute.MaxRows)), false)
	case 'S', 'H', 'X':
	default:
		m.t.Fatalf("the server was sent a message of type %q", kind)
	}
	return ""
}

// key is as much of a name as the server looks at.
func key(name string) string { return name[:min(len(name), 63)] }

// ownStatements are sqlward's, by their first word.
var ownStatements = map[string]*standin.Statement{
	"BEGIN": vocabulary['b'], "COMMIT": vocabulary['c'], "ROLLBACK": vocabulary['r'], "SET": {}, "SAVEPOINT": {}, "RELEASE": {},
	"SHOW": {Rows: 1}, "SELECT": {Rows: 1}, "EXPLAIN": {Rows: 1},
}

func (m *model) recognize(sql string, own bool) *standin.Statement {
	statement := vocabulary.Find(sql)
	if word, rest, _ := strings.Cut(sql, " "); statement == nil && own && (word != "EXPLAIN" || vocabulary.Find(rest) != nil) {
		if statement = ownStatements[word]; strings.HasPrefix(rest, "TO ") {
			statement = ownStatements["RELEASE"] // nothing since its savepoint matters here
		}
	}
	if statement == nil {
		m.t.Fatalf("the server was sent %q, which the guard does not allow", sql)
	}
	return statement
}

func (m *model) refusesWhileAborted(p *modelPortal) bool {
	return m.status == 'E' && !p.Order.Does(wire.OpCommit, wire.OpRollback, wire.OpRollbackTo)
}

func (m *model) define(names map[string]*modelPortal, name string, p *modelPortal, done pgproto3.BackendMessage) failure {
	if name == "" {
		delete(names, name)
	}
	switch {
	case m.refusesWhileAborted(p):
		return "25P02"
	case names[key(name)] != nil:
		return "42P05"
	}
	if names[key(name)] = p; done != nil {
		m.send(done)
	}
	return ""
}

func (m *model) bind(body []byte) failure {
	var bind pgproto3.Bind
	m.decode(&bind, body)
	if len(bind.Parameters) > 0 && string(bind.Parameters[0]) == standin.BadValue {
		m.t.Fatal("the server was sent a value that the guard refuses")
	}
	statement := m.statements[key(bind.PreparedStatement)]
	if statement == nil {
		return "26000"
	}
	p := &modelPortal{Statement: statement.Statement}
	if len(bind.ResultFormatCodes) > 0 {
		p.format = bind.ResultFormatCodes[0] & 1
	}
	return m.define(m.portals, bind.DestinationPortal, p, &pgproto3.BindComplete{})
}

func (m *model) describeOrClose(kind byte, body []byte) failure {
	var target pgproto3.Describe
	m.decode(&target, body)
	names := map[byte]map[string]*modelPortal{'S': m.statements, 'P': m.portals}[target.ObjectType]
	p := names[key(target.Name)]
	switch {
	case kind == 'C':
		delete(names, key(target.Name))
		m.send(&pgproto3.CloseComplete{})
		return ""
	case p == nil:
		return "34000"
	case target.ObjectType == 'S':
		m.send(&pgproto3.ParameterDescription{ParameterOIDs: []uint32{pgtype.TextOID}})
	}
	if source := m.sourceOf(p); source != nil && source.Rows > 0 && source.Order.Copy == nil {
		m.describeRows(p)
	} else {
		m.send(&pgproto3.NoData{})
	}
	return ""
}

func (m *model) describeRows(p *modelPortal) {
	field := pgproto3.FieldDescription{Name: []byte("c"), DataTypeOID: pgtype.TextOID, Format: p.format}
	m.send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{field, field}})
}

// sourceOf gives the portal whose rows a portal sends.
func (m *model) sourceOf(p *modelPortal) *modelPortal {
	if p.Order.Does(wire.OpFetch) {
		return m.portals[p.Order.Steps[0].Name]
	}
	return p
}

func (m *model) execute(p *modelPortal, maxRows int, simple bool) failure {
	if p == nil || m.sourceOf(p) == nil {
		return "34000"
	}
	source := m.sourceOf(p)
	switch {
	case m.refusesWhileAborted(p):
		return "25P02"
	case !source.MayRun():
		m.t.Fatalf("the server was asked to run %s, which the guard stops before that", source.SQL)
	case p != source && source.Order.Copy != nil, p.sent > 0 && p.Rows == 0:
		return "55000"
	case len(p.Order.Steps) > 0 && p == source:
		p.sent++
		return m.takeSteps(p.Statement)
	case simple && source.Rows > 0 && source.Order.Copy == nil:
		m.describeRows(p)
	}
	m.changedTooMany = m.changedTooMany || source.Changes > standin.RowLimit && source.sent == 0
	return m.sendRows(source, maxRows)
}

func (m *model) sendRows(p *modelPortal, maxRows int) failure {
	value := map[bool]string{true: standin.Secret, false: "plain"}[p.Masked]
	if p.Order.Copy != nil {
		m.sendCopy(p.Order.Copy, value)
		p.sent = p.Rows
	}
	for page := 0; p.sent < p.Rows; page++ {
		if page == maxRows && maxRows > 0 && !p.Order.Write {
			m.send(&pgproto3.PortalSuspended{})
			return ""
		}
		p.sent++
		m.send(&pgproto3.DataRow{Values: [][]byte{fmt.Append(nil, p.sent), []byte(value)}})
	}
	if p.Rows == 0 {
		p.sent++
	}
	if p.Fails {
		m.send(&pgproto3.NoticeResponse{Severity: "NOTICE", Code: "00000", Message: value})
		return "22012"
	}
	m.send(&pgproto3.CommandComplete{CommandTag: fmt.Append(nil, "UPDATE ", p.Changes)})
	return ""
}

func (m *model) sendCopy(format *wire.CopyFormat, value string) {
	lines := []string{"1\t" + value + "\n", "a\\tb\t\\N\n"}
	if format.CSV {
		lines = []string{"c,c\n", `"1,""",` + value + "\n"}
	} else if format.Binary {
		lines = []string{"PGCOPY\n\xff\r\n" + strings.Repeat("\x00", 9) + "\x00\x02\xff\xff\xff\xff\x00\x00\x00\x03" + value, "\xff\xff"}
	}
	m.send(&pgproto3.CopyOutResponse{ColumnFormatCodes: []uint16{0, 0}})
	for _, line := range lines {
		m.send(&pgproto3.CopyData{Data: []byte(line)})
	}
	m.send(&pgproto3.CopyDone{})
}

func (m *model) takeSteps(statement *standin.Statement) failure {
	for _, step := range statement.Order.Steps {
		if failed := m.takeStep(step, vocabulary.Find(statement.Order.Inner)); failed != "" {
			return failed
		}
		m.send(&pgproto3.CommandComplete{CommandTag: bytes.ToUpper([]byte(step.Op))})
	}
	return ""
}

func (m *model) takeStep(step wire.Step, inner *standin.Statement) failure {
	inBlock := []wire.Op{wire.OpSavepoint, wire.OpDeclare}
	if slices.Contains(inBlock, step.Op) && m.status == 'I' || step.Op == wire.OpRollbackTo && !m.hasSavepoint ||
		step.Op == wire.OpDiscardAll && m.status != 'I' {
		return "25P01"
	}
	switch step.Op {
	case wire.OpBegin, wire.OpRollbackTo:
		m.status = 'T'
	case wire.OpCommit, wire.OpRollback:
		m.endTransaction(step.Op == wire.OpCommit && m.status != 'E')
	case wire.OpSavepoint:
		m.hasSavepoint = true
	case wire.OpPrepare:
		return m.define(m.statements, step.Name, &modelPortal{Statement: inner}, nil)
	case wire.OpDeclare, wire.OpDeclareHold:
		return m.define(m.portals, step.Name, &modelPortal{Statement: inner, held: step.Op == wire.OpDeclareHold}, nil)
	case wire.OpDeallocate:
		delete(m.statements, step.Name)
	case wire.OpClose:
		delete(m.portals, step.Name)
	case wire.OpDiscardAll:
		maps.DeleteFunc(m.statements, func(name string, _ *modelPortal) bool { return name != "" })
		clear(m.portals)
	default:
	}
	return ""
}

func (m *model) endTransaction(commits bool) {
	if commits && m.changedTooMany {
		m.t.Fatal("a write that passed its limit was committed")
	}
	m.status, m.hasSavepoint, m.changedTooMany = 'I', false, false
	maps.DeleteFunc(m.portals, func(_ string, p *modelPortal) bool { return !p.held })
}

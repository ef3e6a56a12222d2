package mysql_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/wire"
)

// A model plays the server, with its prepared statements and transactions. It fails the test when it is sent
// what the guard has refused, or commits too many changes.
type model struct {
	t        testing.TB
	prepared map[uint32]*modelStatement
	lastID   uint32

	inTransaction, manualCommit, changedTooMany bool

	said     []byte
	sequence uint8
}

type modelStatement struct {
	*standin.Statement
	columns int
	long    []byte
}

func newModel(t testing.TB) *model { return &model{t: t, prepared: map[uint32]*modelStatement{}} }

// hear gives what the server would send at once.
func (m *model) hear(heard []byte) (said []byte) {
	for len(heard) > 0 {
		var command []byte
		command, heard = nextPacket(m.t, heard, 0)
		m.sequence = 1
		m.handle(command[0], command[1:])
	}
	said, m.said = m.said, nil
	return said
}

func (m *model) send(payload ...byte) {
	packet := frame(payload)
	packet[3] = m.sequence
	m.said, m.sequence = append(m.said, packet...), m.sequence+1
}

func (m *model) status() (flags byte) {
	if m.inTransaction {
		flags |= byte(mysql.SERVER_STATUS_IN_TRANS)
	}
	if !m.manualCommit {
		flags |= byte(mysql.SERVER_STATUS_AUTOCOMMIT)
	}
	return flags
}

func (m *model) sendOK(changes int) {
	m.send(mysql.OK_HEADER, byte(changes), 0, m.status(), 0, byte(changes/2), 0)
}
func (m *model) sendEOF() { m.send(mysql.EOF_HEADER, 0, 0, m.status(), 0) }

func (m *model) handle(kind byte, body []byte) {
	switch kind {
	case mysql.COM_QUERY:
		m.execute(m.recognize(string(body)), false)
	case mysql.COM_STMT_PREPARE:
		m.prepare(string(body))
	case mysql.COM_STMT_EXECUTE:
		statement := m.statementIn(body)
		const valuesAt, bad = 13, "\x02" + standin.BadValue
		if string(statement.long) == standin.BadValue || len(body) > valuesAt && body[valuesAt-2] >= mysql.MYSQL_TYPE_VARCHAR && string(body[valuesAt:]) == bad {
			m.t.Fatal("the server was sent a value that the guard refuses")
		}
		statement.long = nil
		m.execute(statement, true)
	case mysql.COM_STMT_SEND_LONG_DATA:
		statement := m.statementIn(body)
		statement.long = append(statement.long, body[6:]...)
	case mysql.COM_STMT_CLOSE:
		delete(m.prepared, binary.LittleEndian.Uint32(body))
	case mysql.COM_FIELD_LIST:
		table, _, _ := strings.Cut(string(body), "\x00")
		m.recognize("SHOW COLUMNS FROM `" + table + "`")
		m.describe(2)
	case mysql.COM_STATISTICS:
		m.send([]byte("Uptime: 1")...)
	case mysql.COM_RESET_CONNECTION:
		clear(m.prepared)
		m.inTransaction, m.manualCommit, m.changedTooMany = false, false, false
		m.sendOK(0)
	case mysql.COM_PING:
		m.sendOK(0)
	case mysql.COM_QUIT:
	default:
		m.t.Fatalf("the server was sent the command %#02x", kind)
	}
}

func (m *model) statementIn(body []byte) *modelStatement {
	statement := m.prepared[binary.LittleEndian.Uint32(body)]
	if statement == nil {
		m.t.Fatalf("the server was sent a statement that it does not have: %q", body)
	}
	return statement
}

// ownStatements are sqlward's, by how they start. Of two that match, the first counts.
var ownStatements = []struct {
	start string
	modelStatement
}{
	{"START TRANSACTION", modelStatement{Statement: vocabulary['b']}},
	{"COMMIT", modelStatement{Statement: vocabulary['c']}},
	{"ROLLBACK TO SAVEPOINT sqlward_", modelStatement{Statement: &standin.Statement{Order: does(wire.OpRollbackTo)}}},
	{"ROLLBACK", modelStatement{Statement: vocabulary['r']}},
	{"SAVEPOINT sqlward_", modelStatement{Statement: &standin.Statement{}}},
	{"SET SESSION TRANSACTION READ ", modelStatement{Statement: &standin.Statement{}}},
	{"SET character_set_results = ", modelStatement{Statement: &standin.Statement{}}},
	{"SET sql_select_limit = ", modelStatement{Statement: &standin.Statement{}}},
	{"SHOW SESSION STATUS ", modelStatement{Statement: &standin.Statement{Rows: 3}, columns: 2}},
	{"SELECT @@session.sql_select_limit", modelStatement{Statement: &standin.Statement{Rows: 1}, columns: 1}},
	{"SELECT @@session.time_zone", modelStatement{Statement: &standin.Statement{Rows: 1}, columns: 10}},
	{"SELECT 1 FROM (SELECT 1)", modelStatement{Statement: &standin.Statement{}, columns: 1}},
	{"SHOW WARNINGS", modelStatement{Statement: &standin.Statement{Rows: 1}, columns: 3}},
}

func (m *model) recognize(sql string) *modelStatement {
	for _, own := range ownStatements {
		if strings.HasPrefix(sql, own.start) {
			return &own.modelStatement
		}
	}
	planned, isPlan := strings.CutPrefix(sql, explain)
	statement := vocabulary.Find(planned)
	switch {
	case statement == nil || len(statement.Order.Steps) > 1:
		m.t.Fatalf("the server was sent %q, which the guard does not allow", sql)
	case isPlan:
		statement = &standin.Statement{Rows: 1}
	}
	return &modelStatement{Statement: statement, columns: 2 * min(statement.Rows, 1)}
}

func (m *model) prepare(sql string) {
	statement, params := m.recognize(sql), strings.Count(sql, "?")
	m.lastID++
	m.prepared[m.lastID] = statement
	m.send(append(binary.LittleEndian.AppendUint32([]byte{mysql.OK_HEADER}, m.lastID), byte(statement.columns), 0, byte(params), 0, 0, 0, 0)...)
	for _, count := range []int{params, statement.columns} {
		if count > 0 {
			m.describe(count)
		}
	}
}

func (m *model) describe(columns int) {
	for range columns {
		m.send((&mysql.Field{Name: []byte("c"), Charset: 255, Type: mysql.MYSQL_TYPE_VAR_STRING}).Dump()...)
	}
	m.sendEOF()
}

func (m *model) execute(statement *modelStatement, binary bool) {
	order := &statement.Order
	if !statement.MayRun() {
		m.t.Fatalf("the server was asked to run %s, which the guard stops before that", statement.SQL)
	}
	m.inTransaction = m.inTransaction || m.manualCommit && (order.Read || order.Write)
	m.changedTooMany = m.changedTooMany && !order.Does(wire.OpRollback, wire.OpRollbackTo) || statement.Changes > standin.RowLimit
	if m.changedTooMany && (!m.inTransaction || order.Does(wire.OpBegin, wire.OpCommit, wire.OpSchemaChange)) {
		m.t.Fatal("a write that passed its limit was committed")
	}
	m.manualCommit = m.manualCommit || order.Does(wire.OpSet)
	m.inTransaction = order.Does(wire.OpBegin) || m.inTransaction && !order.Does(wire.OpCommit, wire.OpRollback, wire.OpSchemaChange)
	if statement.columns == 0 {
		m.sendOK(statement.Changes)
		return
	}
	m.send(byte(statement.columns))
	m.describe(statement.columns)
	m.sendRows(statement, binary)
}

func (m *model) sendRows(statement *modelStatement, binary bool) {
	for i := range statement.Rows {
		var row []byte
		if binary {
			row = append(row, make([]byte, 1+(statement.columns+9)/8)...)
		}
		for column := range statement.columns {
			value := fmt.Append(nil, i)
			if statement.Masked && column%2 == 1 {
				value = []byte(standin.Secret)
			}
			row = append(row, mysql.PutLengthEncodedString(value)...)
		}
		m.send(row...)
	}
	if statement.Fails {
		m.send(slices.Concat([]byte{mysql.ERR_HEADER, 1, 1}, []byte("#22007"+standin.Secret))...)
	} else {
		m.sendEOF()
	}
}

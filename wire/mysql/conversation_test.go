package mysql_test

import (
	"context"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/wire"
	"github.com/sqlward/sqlward/wire/mysql"
)

// fixture lets a real server run the vocabulary.
const fixture = `CREATE TABLE t (id varchar(9) PRIMARY KEY, plain text, secret text, n int DEFAULT 0);
	INSERT INTO t (id, plain, secret) VALUES (1, 'a', 'zq7'), (2, 'b', 'zq7'), (3, 'c', 'zq7'), (4, 'd', 'zq7'), (5, 'e', 'zq7')`

const (
	explain = "EXPLAIN "
	latin1  = 8
	utf8mb4 = 45
)

var read, write = wire.Order{Read: true}, wire.Order{Write: true}

func does(op wire.Op) wire.Order { return wire.Order{Steps: []wire.Step{{Op: op, Name: "1"}}} }

var vocabulary = standin.Vocabulary{
	'p': {SQL: "SELECT id, plain FROM t WHERE id < '3'", Order: read, Rows: 2},
	'm': {SQL: "SELECT id, secret FROM t WHERE id < '3'", Order: read, Rows: 2, Masked: true},
	'n': {SQL: "SELECT id, secret FROM t", Order: read, Rows: 5, Masked: true},
	'v': {SQL: "SELECT id, secret FROM t WHERE id = ?", Order: wire.Order{Read: true, NeedsPlan: true}, Rows: 1, Masked: true},
	'e': {SQL: "SELECT id, secret + ~0 * 1e308 FROM t", Order: wire.Order{Read: true, Secretive: true}, Rows: 1, Masked: true, Fails: true},
	'u': {SQL: "SELECT lower('A'), 'b'", Order: wire.Order{Read: true, RunsUserCode: true}, Rows: 1},
	'l': {SQL: "SHOW FULL TABLES", Order: wire.Order{Read: true, Lists: true}, Rows: 3},
	'f': {SQL: "SHOW COLUMNS FROM `t`", Order: read, Rows: 1},
	'h': {SQL: "DELETE FROM t WHERE id = ?", Stopped: standin.AtApproval},
	'i': {SQL: "SELECT secret, 1 FROM t", Order: wire.Order{Read: true, NeedsPlan: true}, Rows: 1, Stopped: standin.AtPlan},
	'j': {SQL: "SELECT secret, 2 FROM t", Order: read, Rows: 1, Stopped: standin.AtStart},
	'k': {SQL: "SELECT 3, secret FROM t", Order: read, Rows: 1, Masked: true, Stopped: standin.AtDescription},

	'w': {SQL: "UPDATE t SET n = n WHERE id = '1'", Order: write, Changes: 1},
	'x': {SQL: "UPDATE t SET n = n + 1", Order: write, Changes: 5},
	'y': {
		SQL:   "UPDATE t SET n = n WHERE id < '3'",
		Order: wire.Order{Write: true, ChangesIndirectly: true, NeedsPlan: true, RunsUserCode: true, Secretive: true}, Changes: 2,
	},
	'd': {SQL: "ALTER TABLE t COMMENT ''", Order: wire.Order{Write: true, Steps: does(wire.OpSchemaChange).Steps}},

	'b': {SQL: "begin", Order: does(wire.OpBegin)},
	'c': {SQL: "commit", Order: does(wire.OpCommit)},
	'r': {SQL: "rollback", Order: does(wire.OpRollback)},
	'a': {SQL: "set autocommit = 0", Order: does(wire.OpSet)},
	'o': {SQL: "set transaction read only", Order: does(wire.OpNextReadOnly)},
	'q': {SQL: "kill query 1", Order: does(wire.OpKillQuery)},
	'W': {SQL: "SHOW WARNINGS", Order: does(wire.OpWarnings)},
	's': {SQL: "begin; commit", Order: wire.Order{Steps: []wire.Step{{Op: wire.OpBegin, Text: "begin"}, {Op: wire.OpCommit, Text: "commit"}}}},
}

func command(kind byte, body string) string { return string([]byte{kind}) + body }

func prepare(sql string) string { return command(protocol.COM_STMT_PREPARE, sql) }

// on gives a command for the script's nth prepared statement.
func on(nth, kind byte, body string) string { return command(kind, string([]byte{nth, 0, 0, 0})+body) }

func execute(nth byte, values string) string {
	return on(nth, protocol.COM_STMT_EXECUTE, "\x00\x01\x00\x00\x00"+values)
}

// oneString comes before the value of a statement's only parameter.
const oneString = "\x00\x01\xfe\x00"

func queries(letters string) string {
	var commands []string
	for _, letter := range letters {
		commands = append(commands, command(protocol.COM_QUERY, "#"+string(letter)))
	}
	return standin.Script(commands...)
}

var conversations = []string{
	queries("pmneu"), queries("hijk?Wlm"), queries("wxWyd"), queries("bxwydcsoqauxr"),
	standin.Script(prepare("#m"), prepare("#p"), execute(1, ""), execute(2, ""), on(1, protocol.COM_STMT_CLOSE, ""), prepare("#x"), execute(3, "")),
	standin.Script(prepare("#v"), execute(1, oneString+"\x011"), execute(1, "\x00\x00\x02no"), execute(1, "\x00\x01\x01\x00\x02"),
		prepare("#h"), execute(2, oneString+"\x011")),
	standin.Script(prepare("#v"), on(1, protocol.COM_STMT_SEND_LONG_DATA, "\x00\x00n"), on(1, protocol.COM_STMT_RESET, ""),
		on(1, protocol.COM_STMT_SEND_LONG_DATA, "\x00\x00o"), execute(1, oneString), on(1, protocol.COM_STMT_FETCH, "")),
	standin.Script(command(protocol.COM_PING, ""), command(protocol.COM_FIELD_LIST, "t\x00"), command(protocol.COM_SET_OPTION, "\x01\x00"), queries("sa"),
		command(protocol.COM_RESET_CONNECTION, ""), command(protocol.COM_INIT_DB, "x"), command(protocol.COM_CHANGE_USER, ""), queries("m")),
}

// A rig runs one session after another.
type rig struct {
	server   mysql.Server
	upstream *standin.Conn
}

func newRig(version string) *rig {
	r := &rig{}
	r.server.Explain, r.server.Version = explain, func(context.Context) string { return version }
	r.server.Connect = func(context.Context, wire.Terms, mysql.Options) (*mysql.Upstream, error) {
		return &mysql.Upstream{
			Conn: r.upstream, Version: version,
			SetUp:  func(mysql.Query) error { return nil },
			Cancel: func(context.Context) error { return nil },
		}, nil
	}
	return r
}

func newClient(t testing.TB, collation byte, script string) *scriptedClient {
	return &scriptedClient{t: t, collation: collation, commands: vocabulary.Messages(script, frame)}
}

// play gives how many bytes the client sent.
func (r *rig) play(t testing.TB, gate *standin.Gate, client *scriptedClient, cut standin.Cut, upstream *standin.Conn) (sent int) {
	t.Helper()
	conn := &standin.Conn{Peer: client.speak, Cut: cut}
	r.upstream = upstream
	err := r.server.Serve(t.Context(), conn, gate)
	if !upstream.Closed() {
		t.Fatalf("the upstream is still open after %v", err)
	}
	client.hear(conn.Unheard(), true)
	gate.CheckEnded(t)
	return conn.Offset
}

package postgres_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/wire"
	"github.com/sqlward/sqlward/wire/postgres"
)

// fixture lets a real server run the vocabulary.
const fixture = `CREATE TABLE t (id text, plain text, secret text); INSERT INTO t SELECT g, 'plain', 'zq7' FROM generate_series(1, 5) g`

const (
	plainRead  = "SELECT id, plain FROM t WHERE id < '3' ORDER BY id"
	maskedRead = "SELECT id, secret FROM t WHERE id < '3' ORDER BY id"
)

var read, write = wire.Order{Read: true}, wire.Order{Write: true}

func does(op wire.Op, name, inner string) wire.Order {
	return wire.Order{Steps: []wire.Step{{Op: op, Name: name}}, Inner: inner, Read: op == wire.OpDeclare || op == wire.OpDeclareHold}
}

func copies(options string, format wire.CopyFormat) *standin.Statement {
	return &standin.Statement{
		SQL: "COPY (" + maskedRead + ") TO STDOUT " + options, Order: wire.Order{Read: true, Inner: maskedRead, Copy: &format}, Masked: true, Rows: 2,
	}
}

var vocabulary = standin.Vocabulary{
	'p': {SQL: plainRead, Order: read, Rows: 2},
	'm': {SQL: maskedRead, Order: read, Rows: 2, Masked: true},
	'n': {SQL: "SELECT id, secret FROM t ORDER BY id", Order: read, Rows: 5, Masked: true},
	'v': {SQL: "SELECT id, secret FROM t WHERE id = $1", Order: wire.Order{Read: true, NeedsPlan: true}, Rows: 1, Masked: true},
	'e': {SQL: "SELECT id, secret::int FROM t", Order: wire.Order{Read: true, Secretive: true}, Rows: 1, Masked: true, Fails: true},
	'u': {SQL: "SELECT lower('A'), 'b'", Order: wire.Order{Read: true, RunsUserCode: true}, Rows: 1},
	'h': {SQL: "DELETE FROM t WHERE id = $1", Stopped: standin.AtApproval},
	'i': {SQL: "SELECT secret, 1 FROM t", Order: wire.Order{Read: true, NeedsPlan: true}, Rows: 1, Stopped: standin.AtPlan},
	'j': {SQL: "SELECT secret, 2 FROM t", Order: read, Rows: 1, Stopped: standin.AtStart},
	'k': {SQL: "SELECT 3, secret FROM t", Order: read, Rows: 1, Masked: true, Stopped: standin.AtDescription},

	'w': {SQL: "UPDATE t SET id = id WHERE id = '1'", Order: write, Changes: 1},
	'x': {SQL: "UPDATE t SET id = id", Order: write, Changes: 5},
	'y': {
		SQL: "UPDATE t SET id = id WHERE id = '2' RETURNING id, secret", Order: wire.Order{Write: true, ChangesIndirectly: true}, Changes: 1, Rows: 1, Masked: true,
	},
	'S': {SQL: "ALTER TABLE t ALTER plain DROP DEFAULT", Order: wire.Order{Write: true, Steps: []wire.Step{{Op: wire.OpSchemaChange}}}},

	'b': {SQL: "begin", Order: does(wire.OpBegin, "", "")},
	'c': {SQL: "commit", Order: does(wire.OpCommit, "", "")},
	'r': {SQL: "rollback", Order: does(wire.OpRollback, "", "")},
	's': {SQL: "savepoint a", Order: does(wire.OpSavepoint, "", "")},
	't': {SQL: "rollback to a", Order: does(wire.OpRollbackTo, "", "")},
	'd': {SQL: "set constraints all immediate", Order: does(wire.OpRunDeferred, "", "")},
	'a': {SQL: "set search_path = public", Order: does(wire.OpSearchPath, "", "")},
	'z': {SQL: "discard all", Order: does(wire.OpDiscardAll, "", "")},

	'M': {SQL: "PREPARE s AS " + maskedRead, Order: does(wire.OpPrepare, "s", maskedRead)},
	'P': {SQL: "PREPARE s AS " + plainRead, Order: does(wire.OpPrepare, "s", plainRead)},
	'A': {SQL: "DEALLOCATE s", Order: does(wire.OpDeallocate, "s", "")},
	'D': {SQL: "DECLARE c CURSOR FOR " + maskedRead, Order: does(wire.OpDeclare, "c", maskedRead), Masked: true},
	'H': {SQL: "DECLARE c CURSOR WITH HOLD FOR " + plainRead, Order: does(wire.OpDeclareHold, "c", plainRead)},
	'F': {SQL: "FETCH ALL FROM c", Order: does(wire.OpFetch, "c", "")},
	'C': {SQL: "CLOSE c", Order: does(wire.OpClose, "c", "")},

	'T': copies("", wire.CopyFormat{Delimiter: '\t', Null: `\N`}),
	'V': copies("CSV HEADER", wire.CopyFormat{CSV: true, Header: true, Delimiter: ',', Quote: '"', Escape: '"'}),
	'B': copies("BINARY", wire.CopyFormat{Binary: true}),
}

const sync, flush = "S", "H"

func query(sql string) string             { return "Q" + sql + "\x00" }
func parse(name, sql string) string       { return "P" + name + "\x00" + sql + "\x00\x00\x00" }
func describe(target, name string) string { return "D" + target + name + "\x00" }
func closing(target, name string) string  { return "C" + target + name + "\x00" }

func execute(portal string, rows byte) string {
	return "E" + portal + "\x00\x00\x00\x00" + string(rows)
}

// bind sends values, and asks for results, in binary.
func bind(portal, name string, values ...string) string {
	message := append([]byte("B"+portal+"\x00"+name+"\x00"), 0, 1, 0, 1, 0, byte(len(values)))
	for _, value := range values {
		message = append(append(message, 0, 0, 0, byte(len(value))), value...)
	}
	return string(append(message, 0, 1, 0, 1))
}

func run(sql string, values ...string) string {
	return standin.Script(parse("", sql), bind("", "", values...), execute("", 0))
}

func queries(letters string) string {
	var messages []string
	for _, letter := range letters {
		messages = append(messages, query("#"+string(letter)))
	}
	return standin.Script(messages...)
}

var conversations = []string{
	queries("pmneu"), queries("hijk?m"), queries("wxy"), queries("bsxtydc"), queries("bDFCcHFzap"), queries("TVB"),
	standin.Script(parse("s", "#m"), describe("S", "s"), parse("t", "#p"), bind("c", "s"), bind("", "t"), execute("", 0), execute("c", 1), flush,
		execute("c", 1), closing("P", "c"), closing("S", "s"), sync),
	standin.Script(run("#v", "1"), run("#v", standin.BadValue), run("#p"), sync, run("#h", "1"), sync, run("#u"), run("#n"), run("#m"), sync),
	standin.Script(run("#p"), run("#w"), run("#x"), sync, run("#b"), run("#y"), run("#c"), sync, run("#T"), sync),
	standin.Script(queries("M"), parse("s", "#p"), sync, bind("", "s"), describe("P", ""), execute("", 0), run("#A"), run("#P"), sync),
	standin.Script(queries("b?y"), queries("r"), parse("", "#j"), bind("c", ""), run("#F"), sync),
	standin.Script(queries("b"), parse("s", "#m"), bind("c", "s"), run("#F"), sync, "F\x00\x00\x00\x01", "dx", "c", queries("r")),
	standin.Script(query("#S;#w;#S"), query("#S;#x"), run("#S"), run("#m"), sync),
}

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{message[0]}, uint32(len(message)+3)), message[1:]...)
}

// unframe gives each message as its type and its body.
func unframe(t testing.TB, stream []byte) (messages [][]byte) {
	t.Helper()
	for len(stream) > 0 {
		if len(stream) < 5 || binary.BigEndian.Uint32(stream[1:]) < 4 || int(binary.BigEndian.Uint32(stream[1:])) >= len(stream) {
			t.Fatalf("badly framed: %q", stream)
		}
		size := 1 + binary.BigEndian.Uint32(stream[1:])
		messages, stream = append(messages, slices.Concat(stream[:1], stream[5:size])), stream[size:]
	}
	return messages
}

func encode(t testing.TB, message pgproto3.Message) []byte {
	t.Helper()
	encoded, err := message.Encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

var startup = &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": standin.User}}

// A rig runs one session after another. Both of its ends keep the keys of the login, which are slow to derive.
type rig struct {
	server   postgres.Server
	prover   *scram.Client
	upstream *standin.Conn
}

func newRig() *rig {
	r := &rig{}
	r.prover, _ = scram.SHA256.NewClient("", standin.Password, "")
	r.server.Explain = "EXPLAIN "
	r.server.SplitMigration = func(text string) []string {
		if statements := strings.Split(text, ";"); len(statements) > 1 && statements[0] == vocabulary['S'].SQL {
			return statements
		}
		return nil
	}
	r.server.Connect = func(context.Context, wire.Terms) (*postgres.Upstream, error) {
		return &postgres.Upstream{
			Conn: r.upstream, Parameters: map[string]string{"server_encoding": "UTF8"}, Cancel: func(context.Context) error { return nil },
		}, nil
	}
	return r
}

// loggingIn is a client that logs in, sends a whole script, and leaves. It keeps what it receives after the login.
func (r *rig) loggingIn(t testing.TB, script string, received *[]byte) standin.Peer {
	proof, turn := r.prover.NewConversation(), 0
	return func(heard []byte) []byte {
		switch turn++; turn {
		case 1:
			return encode(t, startup)
		case 2:
			first, _ := proof.Step("")
			return encode(t, &pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte(first)})
		case 3:
			final, _ := proof.Step(string(heard[9:]))
			return encode(t, &pgproto3.SASLResponse{Data: []byte(final)})
		case 4:
			return bytes.Join(vocabulary.Messages(script, frame), nil)
		}
		*received = append(*received, heard...)
		return nil
	}
}

// play gives what the client received after its login, and how many bytes it sent.
func (r *rig) play(t testing.TB, gate *standin.Gate, script string, cut standin.Cut, upstream *standin.Conn) (received []byte, sent int) {
	t.Helper()
	client := &standin.Conn{Peer: r.loggingIn(t, script, &received), Cut: cut}
	r.upstream = upstream
	err := r.server.Serve(t.Context(), client, gate)
	if !gate.Admitted || !upstream.Closed() {
		t.Fatalf("admitted: %t, and the upstream closed: %t, after %v", gate.Admitted, upstream.Closed(), err)
	}
	gate.CheckEnded(t)
	return append(received, client.Unheard()...), client.Offset
}

// checkDecodes has a driver's decoder read all that the client received.
func checkDecodes(t testing.TB, received []byte) {
	t.Helper()
	frontend := pgproto3.NewFrontend(bytes.NewReader(received), io.Discard)
	for range unframe(t, received) {
		if _, err := frontend.Receive(); err != nil {
			t.Fatalf("%v, in %q", err, received)
		}
	}
}

// asScript is the reverse of Messages.
func asScript(t testing.TB, stream []byte) string {
	t.Helper()
	var messages []string
	for _, message := range unframe(t, stream) {
		messages = append(messages, string(message))
	}
	return standin.Script(messages...)
}

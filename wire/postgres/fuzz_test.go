package postgres_test

import (
	"bytes"
	"crypto/tls"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/test/standin"
)

// No bytes get a client in without the secret.
func FuzzLogin(f *testing.F) {
	full := &pgproto3.StartupMessage{ProtocolVersion: 3<<16 | 99, Parameters: map[string]string{
		"user": standin.User, "database": "shop", "options": `-c a=b\ c --d-e=f`, "_pq_.x": "y", "replication": "off",
	}}
	proof := standin.Script("pSCRAM-SHA-256\x00\x00\x00\x00\x0bn,,n=,r=abc", "pc=biws,r=abc,p=AAAA")
	for _, opening := range []pgproto3.Message{startup, full, &pgproto3.CancelRequest{SecretKey: []byte("four")}} {
		f.Add(false, encode(f, opening), proof)
	}
	for _, request := range []pgproto3.Message{&pgproto3.SSLRequest{}, &pgproto3.GSSEncRequest{}} {
		for _, secure := range []bool{false, true} {
			f.Add(secure, encode(f, request), standin.Script("!"+string(encode(f, startup)), proof))
		}
	}
	f.Add(true, []byte("\x16\x03\x01\x00\x01\x01"), "")
	r := newRig()
	f.Fuzz(func(t *testing.T, secure bool, opening []byte, script string) {
		gate := &standin.Gate{}
		if secure {
			gate.TLS = &tls.Certificate{}
		}
		var received []byte
		turns := append([][]byte{opening}, vocabulary.Messages(script, frame)...)
		client := &standin.Conn{Peer: func(heard []byte) (said []byte) {
			if received = append(received, heard...); len(turns) > 0 {
				said, turns = turns[0], turns[1:]
			}
			return said
		}}
		standin.CheckMemory(t, len(opening)+len(script), func() { _ = r.server.Serve(t.Context(), client, gate) })
		if gate.Admitted {
			t.Fatal("the client was admitted")
		}
		if !secure {
			checkDecodes(t, bytes.TrimLeft(append(received, client.Unheard()...), "N")) // each refuses encryption
		}
	})
}

// Whatever a client sends after its login, the model of the server has no complaint, and no secret comes back.
func FuzzClient(f *testing.F) {
	for _, script := range conversations {
		f.Add(true, script)
		f.Add(false, script)
	}
	r := newRig()
	f.Fuzz(func(t *testing.T, mayWrite bool, script string) {
		standin.CheckMemory(t, len(script), func() {
			server := newModel(t)
			upstream := &standin.Conn{Peer: standin.Expecting(t, server.hear)}
			received, _ := r.play(t, &standin.Gate{Statements: vocabulary, MayWrite: mayWrite}, script, nil, upstream)
			server.hear(upstream.Unheard())
			checkDecodes(t, received)
			standin.CheckSecret(t, script, received)
		})
	})
}

// Whatever a server answers, the client gets whole messages, with nothing but the stand-in in a masked cell.
func FuzzServer(f *testing.F) {
	r := newRig()
	for i, script := range conversations {
		var answers []byte
		r.play(f, &standin.Gate{Statements: vocabulary, MayWrite: true}, script, nil, &standin.Conn{Peer: standin.Recording(standin.Expecting(f, newModel(f).hear), &answers)})
		f.Add(uint8(i), asScript(f, answers))
	}
	f.Add(uint8(0), standin.Script("Sa\x00b\x00", "A\x00\x00\x00\x01a\x00b\x00", "ESFATAL\x00VFATAL\x00C57P01\x00Mbye\x00\x00"))
	f.Fuzz(func(t *testing.T, conversation uint8, answers string) {
		standin.CheckMemory(t, len(answers), func() {
			upstream := &standin.Conn{Peer: standin.Saying(bytes.Join(standin.Vocabulary{}.Messages(answers, frame), nil))}
			gate := &standin.Gate{Statements: vocabulary, MayWrite: true, MasksAll: true}
			received, _ := r.play(t, gate, conversations[int(conversation)%len(conversations)], nil, upstream)
			unframe(t, upstream.Unheard())
			for _, message := range unframe(t, received) {
				if message[0] == 'D' {
					checkMasked(t, message[1:])
				}
			}
		})
	})
}

func checkMasked(t *testing.T, body []byte) {
	t.Helper()
	var row pgproto3.DataRow
	if err := row.Decode(body); err != nil {
		t.Fatalf("%v, in %q", err, body)
	}
	for i := 1; i < len(row.Values); i += 2 {
		if value := row.Values[i]; value != nil && string(value) != standin.StandIn && string(bytes.TrimLeft(value, "\x00")) != "\x07" {
			t.Fatalf("a masked cell holds %q", value)
		}
	}
}

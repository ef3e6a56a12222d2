package mysql_test

import (
	"bytes"
	"crypto/tls"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
)

// No bytes get a client in without the secret.
func FuzzLogin(f *testing.F) {
	proof := bytes.Repeat([]byte("a"), 20)
	for _, method := range []string{mysql.AUTH_NATIVE_PASSWORD, mysql.AUTH_CACHING_SHA2_PASSWORD, mysql.AUTH_SHA256_PASSWORD} {
		f.Add(false, standin.Script(string(loginPacket(utf8mb4, proof, method+"\x00")), string(proof)))
		f.Add(false, standin.Script(string(loginPacket(utf8mb4, nil, method+"\x00")), string(proof)))
	}
	full := loginPacket(utf8mb4, proof, "shop\x00"+mysql.AUTH_NATIVE_PASSWORD+"\x00\x04\x01a\x01b")
	copy(full, "\x08\x8a\x38\x00") // with TLS, a database, attributes and a proof of any length
	f.Add(false, string(full))
	f.Add(true, string(full))
	f.Add(true, standin.Script(string(full[:32]), "!\x16\x03\x01\x00\x01\x01"))
	r := newRig("10.11.0-MariaDB")
	r.server.HasExtendedTypes.Store(true)
	f.Fuzz(func(t *testing.T, secure bool, script string) {
		gate := &standin.Gate{}
		if secure {
			gate.TLS = &tls.Certificate{}
		}
		var received []byte
		sequence := uint8(1)
		turns := vocabulary.Messages(script, func(payload []byte) []byte {
			packet := frame(payload)
			packet[3], sequence = sequence, sequence+2
			return packet
		})
		client := &standin.Conn{Peer: func(heard []byte) (said []byte) {
			if received = append(received, heard...); len(turns) > 0 {
				said, turns = turns[0], turns[1:]
			}
			return said
		}}
		standin.CheckMemory(t, len(script), func() { _ = r.server.Serve(t.Context(), client, gate) })
		if gate.Admitted {
			t.Fatal("the client was admitted")
		}
		if !secure {
			unframe(t, append(received, client.Unheard()...))
		}
	})
}

// unframe gives the payloads, whatever their numbers.
func unframe(t testing.TB, stream []byte) (payloads []string) {
	t.Helper()
	for len(stream) > 0 {
		var payload []byte
		payload, stream = nextPacket(t, stream, stream[min(3, len(stream)-1)])
		payloads = append(payloads, string(payload))
	}
	return payloads
}

// Whatever a client sends after its login, the model of the server has no complaint, each answer fits its command, and no secret comes back.
func FuzzClient(f *testing.F) {
	for _, script := range conversations {
		f.Add(true, script)
		f.Add(false, script)
	}
	f.Add(false, standin.Script(command(mysql.COM_STATISTICS, ""), prepare("#W"), execute(1, ""), command(mysql.COM_QUIT, "")))
	r := newRig("9.0.0")
	f.Fuzz(func(t *testing.T, mayWrite bool, script string) {
		standin.CheckMemory(t, len(script), func() {
			server, client := newModel(t), newClient(t, map[bool]byte{true: utf8mb4, false: latin1}[mayWrite], script)
			upstream := &standin.Conn{Peer: standin.Expecting(t, server.hear)}
			r.play(t, &standin.Gate{Statements: vocabulary, MayWrite: mayWrite}, client, nil, upstream)
			server.hear(upstream.Unheard())
			standin.CheckSecret(t, script, client.received)
		})
	})
}

// Whatever a server answers, the client's answers fit its commands, with nothing but the stand-in in a masked cell.
func FuzzServer(f *testing.F) {
	r := newRig("9.0.0")
	for i, script := range conversations {
		var answers []byte
		upstream := &standin.Conn{Peer: standin.Recording(standin.Expecting(f, newModel(f).hear), &answers)}
		r.play(f, &standin.Gate{Statements: vocabulary, MayWrite: true}, newClient(f, utf8mb4, script), nil, upstream)
		f.Add(uint8(i), standin.Script(unframe(f, answers)...))
	}
	f.Fuzz(func(t *testing.T, conversation uint8, answers string) {
		standin.CheckMemory(t, len(answers), func() {
			client := newClient(t, utf8mb4, conversations[int(conversation)%len(conversations)])
			client.checkRow = func(values []mysql.FieldValue) { checkMasked(t, values) }
			upstream := &standin.Conn{Peer: standin.Saying(bytes.Join(standin.Vocabulary{}.Messages(answers, frame), nil))}
			r.play(t, &standin.Gate{Statements: vocabulary, MayWrite: true, MasksAll: true}, client, nil, upstream)
			unframe(t, upstream.Unheard())
		})
	})
}

func checkMasked(t *testing.T, values []mysql.FieldValue) {
	t.Helper()
	for i := 1; i < len(values); i += 2 {
		if cell := values[i].String(); cell != "NULL" && cell != standin.StandIn && cell != "'"+standin.StandIn+"'" {
			t.Fatalf("a masked cell holds %s", cell)
		}
	}
}

package postgres_test

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/test/harness"
)

// forgetfulPooler relays to a server, but drops the start-up settings, as a pooler that is told to ignore them does.
func forgetfulPooler(t *testing.T, server string) (address string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		message, _ := pgproto3.NewBackend(client, client).ReceiveStartupMessage()
		startup, ok := message.(*pgproto3.StartupMessage)
		upstream, err := new(net.Dialer).DialContext(t.Context(), "tcp", server)
		if !ok || err != nil {
			return
		}
		defer upstream.Close()
		maps.DeleteFunc(startup.Parameters, func(name, _ string) bool { return name != "user" && name != "database" })
		encoded, _ := startup.Encode(nil)
		_, _ = upstream.Write(encoded)
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestAPoolerThatDropsSettingsIsRefused(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		pooled := s.db.Through(forgetfulPooler(t, s.db.Addr()), url.UserPassword(s.db.Login()))
		s.Proxy = harness.Start(t, harness.Options{Config: config, Upstream: pooled.URL()})
		_, err := dial(t, s.URL(s.db, "reader"))
		wantRefusal(t, err, "not_shared")
		if !strings.Contains(err.Error(), "direct port") {
			t.Errorf("no advice in %v", err)
		}
	})
}

func TestTheServersDefaultsDoNotLoosenASession(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		s.db.Exec(t, fmt.Sprintf(`ALTER DATABASE %s SET standard_conforming_strings = off; ALTER DATABASE %[1]s SET client_encoding = SJIS;
			ALTER DATABASE %[1]s SET search_path = other, public`, s.db.Name))
		c := s.connect(t, "reader")
		c.run(t, "DISCARD ALL")
		want(t, c.run(t, `SELECT 'a\', body, current_setting('client_encoding'), current_setting('transaction_read_only') FROM notes`),
			`a\|[redacted]|UTF8|on`)
	})
}

func TestADeclaredParameterTypeIsJudgedLikeACast(t *testing.T) {
	onEach(t, "CREATE DOMAIN probe AS int CHECK (fail_read_only() = VALUE);", func(t *testing.T, s stage) {
		var probe uint32
		_, _ = fmt.Sscan(s.db.Value(t, "SELECT 'probe'::regtype::oid"), &probe)
		c := s.connect(t, "reader")
		_, err := c.ExecParams(within(t), "SELECT $1", [][]byte{[]byte("1")}, []uint32{probe}, nil, nil).Close()
		wantRefusal(t, err, "function_denied")
		c.stillAnswers(t)
	})
}

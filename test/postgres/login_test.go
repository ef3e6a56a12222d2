package postgres_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/test/harness"
)

func TestLoginNeedsTheRolesOwnSecret(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		user, password := s.db.Login()
		for _, login := range [][2]string{{"reader", "wrong"}, {"reader", "writer-secret"}, {"nobody", "reader-secret"}, {user, password}} {
			_, err := dial(t, s.db.Through(s.WireAddr, url.UserPassword(login[0], login[1])).URL())
			want(t, serverError(t, err).Code, "28P01")
		}
		s.connect(t, "reader").stillAnswers(t)
	})
}

func TestStartupParametersFollowTheRulesOfSQL(t *testing.T) {
	with := func(name, value string) func(*pgconn.Config) {
		return func(c *pgconn.Config) { c.RuntimeParams[name] = value }
	}
	onEach(t, "", func(t *testing.T, s stage) {
		for _, param := range [][2]string{
			{"options", "-c default_transaction_read_only=off"}, {"options", "--statement-timeout=0"}, {"options", "-cROLE=postgres"},
			{"options", "-O"}, {"Statement_Timeout", "1h"}, {"role", "postgres"}, {"session_authorization", "postgres"},
			{"replication", "database"}, {"client_encoding", "SJIS"}, {"standard_conforming_strings", "off"}, {"search_path", "pg_toast"},
		} {
			_, err := dial(t, s.URL(s.db, "reader"), with(param[0], param[1]))
			wantRefusal(t, err, "setting_denied")
		}
		c := s.connect(t, "reader", with("options", `-c TimeZone=Asia/Tokyo --application-name=two\ words -c statement_timeout=20s`), with("search_path", "other"))
		want(t, c.run(t, "SELECT current_setting('TimeZone'), current_setting('application_name'), current_setting('statement_timeout'), body FROM notes"),
			"Asia/Tokyo|two words|20s|[redacted]")
	})
}

func TestOnlyGrantedDatabasesOpen(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		for _, name := range []string{"postgres", "no_such_database"} {
			_, err := dial(t, s.URL(s.db, "reader"), func(c *pgconn.Config) { c.Database = name })
			want(t, serverError(t, err).Code, "3D000")
		}
		for _, name := range []string{"", "reader", "app"} {
			want(t, s.connect(t, "reader", func(c *pgconn.Config) { c.Database = name }).run(t, "SELECT current_database()"), s.db.Name)
		}
	})
}

func packet(code uint32, body string) []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), code), body...)
}

func (s stage) sendRaw(t *testing.T, data ...[]byte) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.WireAddr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	var all []byte
	for _, part := range data {
		all = append(all, part...)
	}
	if _, err := conn.Write(all); err != nil {
		t.Fatal(err)
	}
	return conn
}

const (
	sslRequest  = 80877103
	readerLogin = "user\x00reader\x00"
)

func TestProtocolVersionsAreNegotiated(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		want(t, len(s.connect(t, "reader").SecretKey()), 4)
		want(t, len(s.connect(t, "reader", func(c *pgconn.Config) { c.MinProtocolVersion, c.MaxProtocolVersion = "3.2", "3.2" }).SecretKey()), 32)
		for _, c := range []struct {
			minor          uint32
			extra, offered string
		}{{99, "", "&{196610 []}"}, {0, "_pq_.new\x00on\x00", "&{196608 [_pq_.new]}"}} {
			frontend := pgproto3.NewFrontend(s.sendRaw(t, packet(3<<16|c.minor, readerLogin+c.extra+"\x00")), nil)
			first, _ := frontend.Receive()
			want(t, fmt.Sprint(first), c.offered)
			second, _ := frontend.Receive()
			want(t, fmt.Sprint(second), "&{[SCRAM-SHA-256]}")
		}
	})
}

func TestSCRAMMayStartWithoutAnInitialResponse(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		first, _ := (&pgproto3.SASLResponse{Data: []byte("n,,n=,r=abc")}).Encode(nil)
		leftOut := []byte("p\x00\x00\x00\x16SCRAM-SHA-256\x00\xff\xff\xff\xff")
		owner, _ := s.db.Login()
		for addr, user := range map[string]string{s.WireAddr: "reader", s.db.Addr(): owner} {
			to := stage{Proxy: &harness.Proxy{WireAddr: addr}}
			frontend := pgproto3.NewFrontend(to.sendRaw(t, packet(3<<16, "user\x00"+user+"\x00\x00"), leftOut, first), nil)
			var replies []string
			for range 3 {
				reply, _ := frontend.Receive()
				replies = append(replies, fmt.Sprintf("%.5s", reply))
			}
			want(t, strings.Join(replies, " "), "&{[SCRAM]} &{} &{r=abc}")
		}
	})
}

func TestBadOpeningsAreClosedWithTheReason(t *testing.T) {
	login := packet(3<<16, readerLogin+"\x00")
	sasl := func(mechanism, data string) []byte {
		message, _ := (&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(data)}).Encode(nil)
		return message
	}
	query, _ := (&pgproto3.Query{String: "SELECT 1"}).Encode(nil)
	onEach(t, "", func(t *testing.T, s stage) {
		for name, c := range map[string]struct {
			sent  [][]byte
			state string
		}{
			"plain text behind SSLRequest": {[][]byte{packet(sslRequest, ""), login}, "08P01"},
			"protocol 2":                   {[][]byte{packet(2<<16, "")}, "0A000"},
			"protocol 4":                   {[][]byte{packet(4<<16, readerLogin+"\x00")}, "0A000"},
			"a huge first packet":          {[][]byte{{0x7f, 0xff, 0xff, 0xff}}, "08P01"},
			"no terminator":                {[][]byte{packet(3<<16, readerLogin)}, "08P01"},
			"no user":                      {[][]byte{packet(3<<16, "\x00")}, "28000"},
			"a Query in place of SCRAM":    {[][]byte{login, query}, "08P01"},
			"another mechanism":            {[][]byte{login, sasl("PLAIN", "\x00reader\x00reader-secret")}, "28P01"},
			"bad SCRAM":                    {[][]byte{login, sasl("SCRAM-SHA-256", "nonsense")}, "28P01"},
		} {
			replies, err := io.ReadAll(s.sendRaw(t, c.sent...))
			if err != nil || !strings.Contains(string(replies), "FATAL\x00C"+c.state) {
				t.Errorf("%s: got %q, %v; want FATAL %s and a close", name, replies, err, c.state)
			}
		}
		s.connect(t, "reader").stillAnswers(t)
	})
}

func TestConnectionsAreLimitedByRole(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		first := s.connect(t, "hasty")
		s.connect(t, "hasty")
		_, err := dial(t, s.URL(s.db, "hasty"))
		wantRefusal(t, err, "rate_limit")
		want(t, serverError(t, err).Code, "53300")
		s.connect(t, "reader").stillAnswers(t)
		_ = first.Close(t.Context())
		harness.Eventually(t, "its connection is free", func() bool { _, err := dial(t, s.URL(s.db, "hasty")); return err == nil })
	})
}

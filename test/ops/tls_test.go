package ops_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// A keyPair is the files of a self-signed certificate for loopback.
type keyPair struct{ cert, key string }

func newKeyPair(t *testing.T) keyPair {
	t.Helper()
	dir := t.TempDir()
	pair := keyPair{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")}
	cert, key, err := testdb.SelfSigned()
	check(t, err)
	save(t, pair.cert, cert)
	save(t, pair.key, key)
	return pair
}

func (p keyPair) config() string { return fmt.Sprintf("tls: {cert: %q, key: %q}\n", p.cert, p.key) }

// trusted accepts the certificate that the file holds now, and no other.
func (p keyPair) trusted(t *testing.T) *tls.Config {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(readFile(t, p.cert)))
	return &tls.Config{RootCAs: roots, ServerName: "localhost"}
}

func startSecure(t *testing.T, db *testdb.Database) (*stage, keyPair) {
	t.Helper()
	pair := newKeyPair(t)
	s := start(t, db, baseConfig+pair.config())
	s.tls = pair.trusted(t)
	return s, pair
}

func (s *stage) everyPortAnswers(t *testing.T) {
	t.Helper()
	s.connect(t, "reader").mustGet(t, readStock, "10")
	has(t, s.agent(t, "reader-secret").query(within(t), readStock).text, "[[10]]")
	has(t, s.probe(t, "/healthz").text, "ok")
}

func TestEveryPortInsistsOnTLS(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s, _ := startSecure(t, db)
		s.everyPortAnswers(t)
		s.connect(t, "reader").mustGet(t, "SELECT repeat('x', 300000)", strings.Repeat("x", 300000))
		_, err := s.ask(within(t), "reader", "wrong", readStock)
		wantError(t, err, either(db, "28P01", "1045"))

		s.tls = nil
		_, err = s.ask(within(t), "reader", "reader-secret", readStock)
		wantError(t, err, either(db, "28000", "3159"), "only encrypted logins")
		has(t, s.agent(t, "reader-secret").query(within(t), readStock).text, "HTTP request to an HTTPS server")
		has(t, s.probe(t, "/healthz").text, "HTTP request to an HTTPS server")
	})
}

func TestTheConsoleSignsInOverTLS(t *testing.T) {
	s, _ := startSecure(t, onOne(t))
	link, err := s.ConsoleLink(within(t), harness.Binary(t))
	check(t, err)
	has(t, link, s.url(s.Vars["ADMIN_ADDR"], "/"))
	request, err := http.NewRequestWithContext(within(t), http.MethodGet, link, http.NoBody)
	check(t, err)
	response, err := s.httpClient(t).Transport.RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	has(t, strings.Join(response.Header.Values("Set-Cookie"), "\n"), "; Secure")
}

func TestTheCertificateFollowsItsFiles(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s, pair := startSecure(t, db)
		old, next := s.connect(t, "reader"), newKeyPair(t)

		save(t, pair.cert, readFile(t, next.cert))
		harness.Eventually(t, "word of the mismatched pair", func() bool {
			has(t, s.probe(t, "/healthz").text, "ok")
			return strings.Contains(s.Output(), "the certificate was not reloaded")
		})
		s.everyPortAnswers(t)

		save(t, pair.key, readFile(t, next.key))
		s.tls = next.trusted(t)
		harness.Eventually(t, "the new certificate", func() bool { return s.probe(t, "/healthz").status == http.StatusOK })
		s.everyPortAnswers(t)
		old.mustGet(t, readStock, "10")
		has(t, s.probe(t, "/metrics").text, "sqlward_certificate_expiry_timestamp_seconds")
	})
}

func TestAReloadTurnsTLSOn(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s, pair := start(t, db, baseConfig), newKeyPair(t)
		s.logs(t, reloaded, func() { edit(t, s.ConfigFile, "roles:", pair.config()+"roles:") })
		_, err := s.ask(within(t), "reader", "reader-secret", readStock)
		wantError(t, err, "only encrypted logins")
		s.tls = pair.trusted(t)
		s.everyPortAnswers(t)
	})
}

func TestPsqlBindsTheChannelAndCancels(t *testing.T) {
	s, pair := startSecure(t, onOne(t))
	psql, err := s.db.Server.Kind.Client(t.Context())
	check(t, err)
	for _, negotiation := range []string{"postgres", "direct"} {
		url := fmt.Sprintf("postgres://reader:reader-secret@%s/%s?sslmode=verify-full&sslrootcert=%s&channel_binding=require&sslnegotiation=%s",
			s.WireAddr, s.db.Name, pair.cert, negotiation)
		has(t, mustSucceed(t, psql.Command(within(t), "-XAt", url, "-c", readStock)), "10")

		unlock := s.lockItems(t)
		var out strings.Builder
		blocked := psql.Command(within(t), "-X", url, "-c", readStock)
		blocked.Stderr = &out
		check(t, blocked.Start())
		s.awaitBlocked(t, "1")
		check(t, blocked.Process.Signal(os.Interrupt))
		wantError(t, blocked.Wait())
		has(t, out.String(), "canceling statement due to user request")
		unlock()
	}
}

func TestACancelOverTLS(t *testing.T) {
	s, _ := startSecure(t, onOne(t))
	conn, err := pgconn.Connect(within(t), strings.Replace(s.URL(s.db, "reader"), "sslmode=disable", "sslmode=require", 1))
	check(t, err)
	defer conn.Close(t.Context())
	defer s.lockItems(t)()
	done := make(chan error)
	go func() { done <- conn.Exec(within(t), readStock).Close() }()
	s.awaitBlocked(t, "1")

	s.tls.NextProtos = []string{"postgresql"}
	canceller := tls.Client(dialRaw(t, s.WireAddr), s.tls)
	sendMessages(t, canceller, &pgproto3.CancelRequest{ProcessID: conn.PID(), SecretKey: conn.SecretKey()})
	wantError(t, <-done, "57014")
}

func sendMessages(t *testing.T, to net.Conn, messages ...pgproto3.FrontendMessage) {
	t.Helper()
	frontend := pgproto3.NewFrontend(to, to)
	for _, message := range messages {
		frontend.Send(message)
	}
	check(t, frontend.Flush())
}

func TestPostgresHandshakesThatAreRefused(t *testing.T) {
	s, _ := startSecure(t, onOne(t))
	startup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "reader"}}
	rest := func(conn net.Conn) string {
		said, _ := io.ReadAll(conn) // the words are what counts
		return string(said)
	}

	queued := dialRaw(t, s.WireAddr)
	sendMessages(t, queued, &pgproto3.SSLRequest{}, startup)
	has(t, rest(queued), "unencrypted data after an encryption request")

	has(t, rest(tls.Client(dialRaw(t, s.WireAddr), s.tls)), "must offer the ALPN protocol")

	// A client that says it saw no offer of channel binding has had it hidden by someone in between.
	s.tls.NextProtos = []string{"postgresql"}
	deceived := tls.Client(dialRaw(t, s.WireAddr), s.tls)
	sendMessages(t, deceived, startup, &pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("y,,n=,r=nonce")})
	has(t, rest(deceived), "SCRAM-SHA-256-PLUS", "28P01")

	s.everyPortAnswers(t)
}

func TestTheMySQLClientsFirstLoginOverTLS(t *testing.T) {
	t.Parallel()
	testdb.Each(t, []testdb.Kind{testdb.MySQL9, testdb.MariaDB}, func(t *testing.T, server *testdb.Server) {
		s, pair := startSecure(t, stocked(t, server))
		client, err := server.Kind.Client(t.Context())
		check(t, err)
		host, port, _ := net.SplitHostPort(s.WireAddr)
		verify := "--ssl-mode=VERIFY_IDENTITY"
		if server.Kind == testdb.MariaDB {
			verify = "--ssl-verify-server-cert"
		}
		for _, method := range []string{"caching_sha2_password", "mysql_native_password"} {
			if server.Kind == testdb.MySQL9 && method == "mysql_native_password" {
				continue // its client no longer has that built in
			}
			has(t, mustSucceed(t, client.Command(within(t), "--no-defaults", "-h", host, "-P", port, "-u", "reader", "-preader-secret",
				"--default-auth="+method, "--ssl-ca="+pair.cert, verify, s.db.Name, "-Nse", readStock)), "10")
		}
	})
}

func TestAFrontChecksTheServerAndShowsACertificate(t *testing.T) {
	s, pair := startSecure(t, onOne(t))
	server := "--url=" + s.url(s.MCPAddr, "")
	withSecret := func(args ...string) *exec.Cmd {
		cmd := command(t, args...)
		cmd.Env = append(cmd.Env, "SQLWARD_SECRET="+harness.Secret("reader"))
		return cmd
	}
	mustRefuse(t, withSecret("mcp", server), "certificate")
	mustRefuse(t, withSecret("mcp", server, "--ca", pair.key), "holds no PEM certificate")
	has(t, overStdio(t, withSecret("mcp", server, "--ca", pair.cert)).query(t, readStock), "[[10]]")

	mustRefuse(t, command(t, "mcp", server, "--listen=192.0.2.1:6480"), "needs --tls-cert")
	address := freeAddr(t)
	front := background(t, command(t, "mcp", server, "--ca", pair.cert, "--listen", address, "--tls-cert", pair.cert, "--tls-key", pair.key), address)
	a := s.agent(t, "reader-secret")
	a.url = s.url(address, "/mcp")
	has(t, a.query(within(t), readStock).text, "[[10]]")

	s.logs(t, reloaded, func() { edit(t, s.ConfigFile, "reader-secret", "another-secret") })
	if got := a.query(within(t), readStock); got.status != http.StatusUnauthorized {
		t.Errorf("the front still takes the old secret: %v", got)
	}
	check(t, front.Stop())
}

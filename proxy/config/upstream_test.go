package config_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/proxy/config"
)

func TestPostgresUpstreams(t *testing.T) {
	for upstream, want := range map[string]string{
		"postgres://app:p%40ss%23w%2Frd%25@db:1/shop?sslmode=prefer": "db:1 p@ss#w/rd%",
		"PostgreSQL://app:pw@[::1]:2/shop":                           "::1:2 pw",
		"postgres://db:3/shop?user=me@corp&password=pw":              "db:3 pw",
		"host=db port=4 user=app password='p@ss#w/rd% x'":            "db:4 p@ss#w/rd% x",
		"postgres:///shop?host=/run/postgresql&port=5":               "/run/postgresql:5 ",
		"/run/my pg/.s.PGSQL.6":                                      "/run/my pg:6 ",
		"/run/postgresql":                                            "/run/postgresql:5432 ",
	} {
		t.Run(upstream, func(t *testing.T) {
			connection, err := config.NewConnection("c", upstream)
			if err != nil {
				t.Fatal(err)
			}
			parsed, err := pgconn.ParseConfig(string(connection.Upstream))
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, connection.Engine, config.Postgres)
			wantEqual(t, fmt.Sprintf("%s:%d %s", parsed.Host, parsed.Port, parsed.Password), want)
		})
	}
}

func TestMySQLUpstreams(t *testing.T) {
	for upstream, want := range map[string]string{
		"mysql://app:p%40ss%23w%2Frd%25@db/shop":              "tcp db:3306 p@ss#w/rd% shop optional",
		"mariadb://app@[::1]:1?ssl-mode=DISABLED":             "tcp [::1]:1   plain",
		"mysql://app@db/shop?sslmode=require&charset=utf8mb4": "tcp db:3306  shop unverified",
		"mysql://app@db/shop?tls=true":                        "tcp db:3306  shop verified",
		"mysql://app:pw@/shop?socket=/run/mysqld.sock":        "unix /run/mysqld.sock pw shop plain",
		"/run/mysqld.sock":                                    "unix /run/mysqld.sock   plain",
	} {
		t.Run(upstream, func(t *testing.T) {
			connection, err := config.NewConnection("c", upstream)
			if err != nil {
				t.Fatal(err)
			}
			u, security := connection.MySQL, "verified"
			switch {
			case u.TLS == nil:
				security = "plain"
			case u.TLSOptional:
				security = "optional"
			case u.TLS.InsecureSkipVerify:
				security = "unverified"
			}
			wantEqual(t, strings.Join([]string{u.Network, u.Address, string(u.Password), u.Database, security}, " "), want)
		})
	}
}

func TestMySQLVerifiesAgainstItsAuthority(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	handshake := func(settings string, adjust func(*tls.Config)) error {
		connection, err := config.NewConnection("c", "mysql://app@another.name/shop?ssl-ca="+authority+settings)
		if err != nil {
			t.Fatal(err)
		}
		adjust(connection.MySQL.TLS)
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), connection.MySQL.TLS)
		if err == nil {
			conn.Close()
		}
		return err
	}
	if err := handshake("", func(*tls.Config) {}); err != nil {
		t.Errorf("verify_ca should not look at the name: %v", err)
	}
	if handshake("&ssl-mode=verify_identity", func(*tls.Config) {}) == nil {
		t.Error("verify_identity accepted a certificate for another name")
	}
	if handshake("", func(c *tls.Config) { c.RootCAs = nil }) == nil {
		t.Error("verify_ca accepted a certificate from an unknown authority")
	}
}

func TestBadUpstreamsNeverPrintThePassword(t *testing.T) {
	cases := map[string]string{
		"host=db password='hunter2":                   "single quotes",
		"host=db password=two hunter2":                "single quotes",
		"Host=db;Password=hunter2":                    "write the upstream as",
		"app:hunter2@tcp(db:3306)/shop":               "write the upstream as",
		"jdbc:postgresql://db/shop?password=hunter2":  "write the upstream as",
		"postgres://app:hunter2@db/shop?sslmode=yes":  "sslmode is invalid",
		"mysql://app:hunter2@db/shop?ssl_mode=x":      "did you mean",
		"mysql://app:hunter2@db/shop?ssl-mode=x":      "ssl-mode must be",
		"mysql://app:hunter2@db/shop?ssl-ca=/nowhere": "no such file",
	}
	for _, scheme := range []string{"postgres", "mysql"} {
		for _, password := range []string{"p@ss#w/rd%hunter2", "hunter2@hunter2", "12/hunter2", "hunter2%", "hunter2/a?b=c", "a@hunter2/b?hunter2"} {
			cases[scheme+"://app:"+password+"@db/shop"] = "write @ as %40"
		}
	}
	for upstream, want := range cases {
		_, err := config.NewConnection("c", upstream)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %q", upstream, got, want)
		}
	}
}

func connectionWith(t *testing.T, dir, key string) *config.Connection {
	t.Helper()
	cfg, err := config.Parse(filepath.Join(dir, "sqlward.yaml"), []byte(withConnectionKey(key)))
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Connections[0]
}

func TestPassword(t *testing.T) {
	for key, want := range map[string]string{
		"listen: 1":                             `"" false <nil>`,
		"password: p@ss#w/rd%":                  `"p@ss#w/rd%" true <nil>`,
		"password_command: [echo, 'a; b $c']":   `"a; b $c" true <nil>`,
		"password_command: echo abc | tr a-c x": `"xxx" true <nil>`,
		"password_command: 'true'":              `"" false password_command: it printed nothing`,
		"password_command: echo a; echo b":      `"" false password_command: it printed several lines: make it print the password alone`,
		"password_command: echo a >&2; exit 3":  `"" false password_command: exit status 3; run it yourself to see why`,
	} {
		password, ok, err := connectionWith(t, t.TempDir(), key).Password(t.Context())
		wantEqual(t, fmt.Sprintf("%q %t %v", password, ok, err), want)
	}
}

func TestPasswordCommandRunsOnceForABurst(t *testing.T) {
	dir := t.TempDir()
	connection := connectionWith(t, dir, "password_command: echo run >> runs; echo token")
	var logins sync.WaitGroup
	for range 10 {
		logins.Go(func() {
			password, _, _ := connection.Password(t.Context())
			wantEqual(t, password, "token")
		})
	}
	logins.Wait()
	runs, _ := os.ReadFile(filepath.Join(dir, "runs"))
	wantEqual(t, string(runs), "run\n")
}

func TestPasswordCommandIsBounded(t *testing.T) {
	if _, ok, err := connectionWith(t, t.TempDir(), "password_command: [yes]").Password(t.Context()); ok || err == nil {
		t.Error("endless output should be an error")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, ok, err := connectionWith(t, t.TempDir(), "password_command: [sleep, 600]").Password(ctx); ok || err == nil {
		t.Error("a command that hangs should be an error")
	}
}

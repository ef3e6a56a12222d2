package mysql_test

import (
	"bytes"
	"encoding/binary"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
	"github.com/jackc/pgx/v5"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// logInBy answers the greeting by hand, and gives the packet that ends the login.
// With wait it sends no proof until it is asked, as MySQL's own client does under --default-auth.
func logInBy(t *testing.T, addr, method, secret string, wait bool) (offered uint32, last []byte) {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	conn := packet.NewConn(socket)
	exchange := func(payload []byte) []byte {
		if payload != nil {
			if err := conn.WritePacket(append(make([]byte, 4), payload...)); err != nil {
				t.Fatal(err)
			}
		}
		answer, err := conn.ReadPacket()
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
	prove := mysql.CalcNativePassword
	if method == mysql.AUTH_CACHING_SHA2_PASSWORD {
		prove = mysql.CalcCachingSha2Password
	}
	_, greeting, _ := bytes.Cut(exchange(nil), []byte{0})
	offered = binary.LittleEndian.Uint32(slices.Concat(greeting[13:15], greeting[18:20]))
	proof := prove(slices.Concat(greeting[4:12], greeting[31:43]), []byte(secret))
	if wait {
		proof = nil
	}
	start := binary.LittleEndian.AppendUint32(nil, mysql.CLIENT_PROTOCOL_41|mysql.CLIENT_SECURE_CONNECTION|mysql.CLIENT_PLUGIN_AUTH)
	last = exchange(slices.Concat(start, []byte{0, 0, 0, 0, 45}, make([]byte, 23), []byte("analyst\x00"), []byte{byte(len(proof))}, proof, []byte(method+"\x00")))
	if last[0] == mysql.EOF_HEADER {
		_, salt, _ := bytes.Cut(last, []byte{0})
		last = exchange(prove(salt[:20], []byte(secret)))
	}
	if bytes.Equal(last, []byte{mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH}) {
		last = exchange(nil)
	}
	return offered, last
}

func TestLoginMethods(t *testing.T) {
	r := start(t, testdb.Get(t, testdb.MySQL9), setup{})
	for _, c := range []struct {
		method string
		wait   bool
	}{
		{mysql.AUTH_CACHING_SHA2_PASSWORD, false}, // the first login of all, with no TLS and no RSA key
		{mysql.AUTH_NATIVE_PASSWORD, false},
		{mysql.AUTH_NATIVE_PASSWORD, true},
		{mysql.AUTH_SHA256_PASSWORD, true}, // is asked to switch
	} {
		offered, last := logInBy(t, r.WireAddr, c.method, "analyst-secret", c.wait)
		if last[0] != mysql.OK_HEADER {
			t.Errorf("%v: got %q, want OK", c, last)
		}
		const undecoded = mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_DEPRECATE_EOF | mysql.CLIENT_SESSION_TRACK |
			mysql.CLIENT_COMPRESS | mysql.CLIENT_LOCAL_FILES | mysql.CLIENT_SSL
		if offered&undecoded != 0 || offered&mysql.CLIENT_LONG_PASSWORD == 0 {
			t.Errorf("the greeting offers %#x", offered)
		}
		for _, wrong := range []string{"writer-secret", "x"} {
			if _, last := logInBy(t, r.WireAddr, c.method, wrong, c.wait); last[0] != mysql.ERR_HEADER {
				t.Errorf("%v with the secret %q: got %q, want an error", c, wrong, last)
			}
		}
	}
}

func TestRefusedLogins(t *testing.T) {
	each(t, setup{limits: "connections: 1"}, func(t *testing.T, r rig) {
		for _, login := range [][2]string{{"analyst", "wrong"}, {"analyst", ""}, {"nobody", "analyst-secret"}} {
			_, err := r.dial(login[0], login[1], "")
			wantError(t, err, mysql.ER_ACCESS_DENIED_ERROR)
		}
		r.AwaitAudit(t, func(record harness.Record) bool { return record.Role == "nobody" && record.Verdict == "deny" })
		for _, database := range []string{"shop", "no_such_database"} {
			_, err := r.dial("analyst", "analyst-secret", database)
			wantError(t, err, mysql.ER_BAD_DB_ERROR)
		}
		_, err := r.dial("analyst", "analyst-secret", "", collation("gbk_chinese_ci"))
		wantRefusal(t, err, "setting_denied")

		first := r.connect(t, "analyst")
		_, err = r.dial("analyst", "analyst-secret", "")
		wantError(t, err, mysql.ER_CON_COUNT_ERROR)
		first.answers()
	})
}

func collation(name string) client.Option {
	return func(conn *client.Conn) error { return conn.SetCollation(name) }
}

func TestClientCharsets(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		pseudonym := r.connect(t, "analyst").text("SELECT email FROM people WHERE id = 2")
		for name, zoe := range map[string]string{"utf8_general_ci": "Zoë", "utf8mb4_unicode_ci": "Zoë", "latin1_swedish_ci": "Zo\xeb"} {
			s := r.connect(t, "analyst", collation(name))
			s.want(zoe+"|"+pseudonym, "SELECT name, email FROM people WHERE name = '"+zoe+"'")
			s.want(zoe+"|"+pseudonym, "SELECT name, email FROM people WHERE name = ?", zoe)
			s.want("utf8mb4", "SELECT @@character_set_client")
			s.run("SET NAMES utf8mb4")
			s.want("Zoë|"+pseudonym, "SELECT name, email FROM people WHERE name = 'Zoë'")
		}
		// Windows-1252 has no character for this byte, and MySQL's latin1 has.
		r.connect(t, "analyst", collation("latin1_swedish_ci")).want("C381", "SELECT hex('\xc3\x81')")
		// Converted, each of these would have two bytes for its last.
		western := r.connect(t, "analyst", collation("latin1_swedish_ci"))
		for _, value := range []string{"_binary'\xeb'", "_LATIN1 /* ' */ -- '\n\"a\"\"\xeb\"", "_binary\v'a''\\'\n\\\xeb'"} {
			western.refuses("unparsable", "SELECT hex("+value+")")
		}
		western.want("61EBEB", "SELECT concat(hex(_binary'a'), hex('\xeb'), hex(_binary x'eb'))")
		// A server that read latin1 would take this byte for a space, and the name for two.
		r.connect(t, "analyst", collation("latin1_swedish_ci")).refuses("unknown_name", "SELECT email\xa0x FROM people")
	})
}

func TestALoginsNamesAreInTheClientsCharset(t *testing.T) {
	server := testdb.Get(t, testdb.MariaDB)
	home := server.Empty(t)
	other := home.Name + "_café"
	home.Exec(t, schema+"CREATE DATABASE "+other+"; CREATE TABLE "+other+".menu (id int)")
	t.Cleanup(func() { home.Exec(t, "DROP DATABASE "+other) })
	r := rig{harness.Start(t, harness.Options{
		Config: strings.Replace(policy, `"!vault"`, other+".menu", 1), Upstream: home.URL(), Vars: map[string]string{"SENSITIVE": "", "LIMITS": ""},
	}), server.Database(home.Name + "_caf\xe9")}
	r.connect(t, "analyst", collation("latin1_swedish_ci")).want(r.db.Name, "SELECT database()")
}

func TestCommandLineClientsWithEitherMethod(t *testing.T) {
	r := start(t, testdb.Get(t, testdb.MariaDB), setup{})
	host, port, _ := net.SplitHostPort(r.WireAddr)
	for kind, method := range map[testdb.Kind]string{testdb.MySQL9: mysql.AUTH_CACHING_SHA2_PASSWORD, testdb.MariaDB: mysql.AUTH_NATIVE_PASSWORD} {
		cli, err := kind.Client(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		out, err := exec.CommandContext(t.Context(), cli.Path, "--no-defaults", "--default-auth="+method, "-h", host, "-P", port,
			"-uanalyst", "-panalyst-secret", "-Ne", "SELECT name FROM people WHERE id = 1").CombinedOutput()
		if err != nil || !strings.HasSuffix(string(out), "Ann\n") {
			t.Errorf("%s: %v: %s", kind, err, out)
		}
	}
}

func TestOneProcessServesBothEngines(t *testing.T) {
	pg, my := testdb.Get(t, testdb.Postgres18).Shop(), testdb.Get(t, testdb.MySQL9).Shop()
	p := harness.Start(t, harness.Options{Upstream: pg.URL(), Vars: map[string]string{"MYSQL_URL": my.URL()}, Config: `
state_dir: ${STATE_DIR}
connections:
  pg: {upstream: "${UPSTREAM_URL}", listen: "${WIRE_ADDR}", sensitive: {customers.email: pseudonym}}
  my: {upstream: "${MYSQL_URL}", listen: "${MYSQL_ADDR}", sensitive: {customers.email: pseudonym}}
roles:
  analyst: {secret: analyst-secret, tables: {pg: [customers], my: [customers]}}
`})
	postgres, err := pgx.Connect(t.Context(), p.URL(pg, "analyst"))
	if err != nil {
		t.Fatal(err)
	}
	defer postgres.Close(t.Context())
	p.WireAddr = p.Vars["MYSQL_ADDR"]
	s := rig{p, my}.connect(t, "analyst")

	const query = "SELECT email FROM customers WHERE id = 1"
	var pseudonym string
	if err := postgres.QueryRow(t.Context(), query).Scan(&pseudonym); err != nil || !strings.HasPrefix(pseudonym, "anon_") {
		t.Fatalf("got %q, %v", pseudonym, err)
	}
	s.want(pseudonym, query)
}

// Package mysql_test drives a real sqlward process over MySQL's protocol, in front of MySQL and MariaDB.
package mysql_test

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	canary   = "zq7"
	patience = 30 * time.Second
)

const schema = `
CREATE TABLE people (id int PRIMARY KEY, name varchar(50) NOT NULL, email varchar(50) UNIQUE);
INSERT INTO people VALUES (1, 'Ann', 'ann.zq7@example.com'), (2, 'Zoë', 'zoë.zq7@example.com'), (3, 'Cy', NULL);
CREATE TABLE n (i int PRIMARY KEY, v int NOT NULL DEFAULT 0);
INSERT INTO n (i) WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 500) SELECT i FROM s;
CREATE TABLE vault (token varchar(20));
INSERT INTO vault VALUES ('zq7-vault');
`

const policy = `
state_dir: ${STATE_DIR}
connections:
  main:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive: {people.email: pseudonym, ${SENSITIVE}}
roles:
  analyst:
    secret: analyst-secret
    tables: &all {main: ["*", "!vault"]}
    functions: &functions ["*"]
    limits: &limits {${LIMITS}}
  writer:
    secret: writer-secret
    mode: write
    statements: {ddl: allow}
    tables: *all
    functions: *functions
    limits: *limits
`

// A setup adds to the schema and the policy above.
type setup struct{ schema, sensitive, limits string }

// A rig is sqlward in front of a database of the test's own.
type rig struct {
	*harness.Proxy
	db *testdb.Database
}

func start(t *testing.T, server *testdb.Server, s setup) rig {
	t.Helper()
	db := server.Empty(t)
	db.Exec(t, schema+s.schema)
	return rig{startOn(t, db.URL(), s), db}
}

func startOn(t *testing.T, upstream string, s setup) *harness.Proxy {
	t.Helper()
	return harness.Start(t, harness.Options{
		Config: policy, Upstream: upstream, Vars: map[string]string{"SENSITIVE": s.sensitive, "LIMITS": cmp.Or(s.limits, "time: 60s")},
	})
}

// each runs a test on every server.
func each(t *testing.T, s setup, test func(*testing.T, rig)) {
	t.Helper()
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) { test(t, start(t, server, s)) })
}

func (r rig) isMariaDB() bool { return r.db.Server.Kind == testdb.MariaDB }

type session struct {
	*client.Conn
	t *testing.T
}

func (r rig) dial(role, secret, database string, options ...client.Option) (*client.Conn, error) {
	return client.Connect(r.WireAddr, role, secret, database, options...)
}

func (r rig) connect(t *testing.T, role string, options ...client.Option) session {
	t.Helper()
	conn, err := r.dial(role, harness.Secret(role), r.db.Name, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(4 * patience)); err != nil {
		t.Fatal(err)
	}
	return session{conn, t}
}

// connectDirectly goes past sqlward, with the framing that sqlward has.
func (r rig) connectDirectly(t *testing.T) session {
	t.Helper()
	user, password := r.db.Login()
	conn, err := client.Connect(r.db.Addr(), user, password, r.db.Name, func(conn *client.Conn) error {
		conn.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_DEPRECATE_EOF)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return session{conn, t}
}

// run uses the binary protocol if there are arguments.
func (s session) run(sql string, args ...any) *mysql.Result {
	s.t.Helper()
	result, err := s.Execute(sql, args...)
	if err != nil {
		s.t.Fatalf("%.200s: %v", sql, err)
	}
	return result
}

// render gives rows as "a|b;c|d".
func render(result *mysql.Result) string {
	var rows []string
	for _, values := range result.Values {
		var cells []string
		for _, value := range values {
			switch v := value.Value().(type) {
			case nil:
				cells = append(cells, testdb.Null)
			case []byte:
				cells = append(cells, string(v))
			default:
				cells = append(cells, fmt.Sprint(v))
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return strings.Join(rows, ";")
}

func (s session) text(sql string, args ...any) string {
	s.t.Helper()
	return render(s.run(sql, args...))
}

func (s session) want(want, sql string, args ...any) {
	s.t.Helper()
	if got := s.text(sql, args...); got != want {
		s.t.Errorf("%.200s: got %.200q, want %.200q", sql, got, want)
	}
}

// refuses also proves that the session lives on.
func (s session) refuses(code, sql string, args ...any) (message string) {
	s.t.Helper()
	_, err := s.Execute(sql, args...)
	refusal := wantRefusal(s.t, err, code)
	s.answers()
	return refusal
}

func (s session) fails(number uint16, sql string, args ...any) (message string) {
	s.t.Helper()
	_, err := s.Execute(sql, args...)
	return wantError(s.t, err, number)
}

func (s session) answers() {
	s.t.Helper()
	s.want("1", "SELECT 1")
}

// send writes one command, and leaves its answer unread.
func (s session) send(command byte, body ...byte) {
	s.t.Helper()
	s.ResetSequence()
	if err := s.WritePacket(slices.Concat(make([]byte, 4), []byte{command}, body)); err != nil {
		s.t.Fatal(err)
	}
}

// command sends a command whose answer is OK or an error.
func (s session) command(command byte, body ...byte) error {
	s.t.Helper()
	s.send(command, body...)
	_, err := s.ReadOKPacket()
	return err
}

// errorPacket also checks that the message quotes no secret.
func errorPacket(t *testing.T, err error) (number uint16, message string) {
	t.Helper()
	failure, ok := errors.AsType[*mysql.MyError](err)
	if !ok {
		t.Fatalf("got %v, want an error packet", err)
	}
	if strings.Contains(failure.Message, canary) {
		t.Errorf("the error quotes a secret: %v", failure)
	}
	return failure.Code, failure.Message
}

func wantError(t *testing.T, err error, number uint16) (message string) {
	t.Helper()
	got, message := errorPacket(t, err)
	if got != number {
		t.Errorf("got %v, want error %d", err, number)
	}
	return message
}

func wantRefusal(t *testing.T, err error, code string) (message string) {
	t.Helper()
	if _, message = errorPacket(t, err); !strings.HasPrefix(message, "sqlward: "+code+": ") {
		t.Errorf("got %v, want %s", err, code)
	}
	return message
}

// endless gives a read that runs for hours, under a name by which it can be found upstream.
func endless() (sql, name string) {
	name = "q" + rand.Text()
	return "SELECT sum(a.i ^ b.i ^ c.i ^ d.i) AS " + name + " FROM n a, n b, n c, n d", name
}

func (r rig) isRunning(t *testing.T, name string) bool {
	t.Helper()
	return r.db.Value(t, "SELECT count(*) FROM information_schema.processlist WHERE id <> connection_id() AND db = database() "+
		"AND info NOT LIKE '%processlist%' AND info NOT LIKE 'EXPLAIN%' AND info LIKE '%"+name+"%'") != "0"
}

// begin starts a statement, and waits until the server runs it.
func (r rig) begin(s session, sql, name string) {
	s.t.Helper()
	s.send(mysql.COM_QUERY, []byte(sql)...)
	harness.Eventually(s.t, "the statement runs", func() bool { return r.isRunning(s.t, name) })
}

func (r rig) awaitStopped(t *testing.T, name string) {
	t.Helper()
	harness.Eventually(t, "the statement stops", func() bool { return !r.isRunning(t, name) })
}

// outcome reads the rest of a text answer, and gives its error.
func (s session) outcome() error {
	for ends := 0; ends < 2; {
		packet, err := s.ReadPacket()
		switch {
		case err != nil:
			return err
		case packet[0] == mysql.ERR_HEADER:
			return s.HandleErrorPacket(packet)
		case packet[0] == mysql.OK_HEADER && ends == 0:
			return nil
		case packet[0] == mysql.EOF_HEADER && len(packet) < 9:
			ends++
		}
	}
	return nil
}

func (r rig) stored(t *testing.T, want, sql string) {
	t.Helper()
	if got := r.db.Value(t, sql); got != want {
		t.Errorf("%s: the database has %s, want %s", sql, got, want)
	}
}

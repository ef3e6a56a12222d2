package mysql_test

import (
	"strconv"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestSplitStreamsMakeNoDifference(t *testing.T) { testSplits(t, 199) }

func testSplits(t *testing.T, stride int) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, fixture)
		user, password := db.Login()
		conn, err := client.Connect(db.Addr(), user, password, db.Name, func(conn *client.Conn) error {
			conn.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_DEPRECATE_EOF)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		r := newRig(conn.GetServerVersion())
		for i, script := range conversations {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				standin.CheckSplits(t, stride, func(clientCut, serverCut standin.Cut) ([]byte, int) {
					upstream := &standin.Conn{Peer: standin.Relaying(t, conn.Conn.Conn), Cut: serverCut}
					scripted := newClient(t, utf8mb4, standin.Script(script, command(mysql.COM_RESET_CONNECTION, "")))
					sent := r.play(t, &standin.Gate{Statements: vocabulary, MayWrite: true}, scripted, clientCut, upstream)
					standin.CheckSecret(t, script, scripted.received)
					return scripted.received, max(sent, upstream.Offset)
				})
			})
		}
	})
}

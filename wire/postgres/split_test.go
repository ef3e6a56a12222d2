package postgres_test

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/standin"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestSplitStreamsMakeNoDifference(t *testing.T) { testSplits(t, 97) }

func testSplits(t *testing.T, stride int) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db, r := server.Empty(t), newRig()
		db.Exec(t, fixture)
		conn, err := pgconn.Connect(t.Context(), db.URL())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		for i, script := range conversations {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				standin.CheckSplits(t, stride, func(client, server standin.Cut) ([]byte, int) {
					upstream := &standin.Conn{Peer: standin.Relaying(t, conn.Conn()), Cut: server}
					received, sent := r.play(t, &standin.Gate{Statements: vocabulary, MayWrite: true}, script+"|"+queries("z"), client, upstream)
					standin.CheckSecret(t, script, received)
					return received, max(sent, upstream.Offset)
				})
			})
		}
	})
}

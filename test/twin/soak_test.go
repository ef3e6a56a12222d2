//go:build soak

package twin_test

import (
	"flag"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

var soakStatements = flag.Int("soak", 200_000, "how many statements TestSoakTwins sends to each server")

func TestSoakTwins(t *testing.T) { searchEach(t, servers, *soakStatements) }

func TestSoakOlderServers(t *testing.T) {
	searchEach(t, []testdb.Kind{testdb.Postgres15, testdb.MySQL84}, *soakStatements/10)
}

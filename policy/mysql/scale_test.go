package mysql_test

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func writersJudge(t testing.TB) *policy.Judge {
	server := testdb.Get(t, testdb.MariaDB)
	return newWorld(t, server, server.Shop(), catalogs.ShopRules...).schema.For(catalogs.ShopRoles(t)["writer"])
}

func TestMemoryGrowsNoFasterThanTheStatement(t *testing.T) {
	catalogs.WantLinearMemory(t, writersJudge(t))
}

func TestTheCostOfANameDoesNotGrowWithTheList(t *testing.T) {
	catalogs.WantLongListsSearched(t, writersJudge(t))
}

func BenchmarkJudge(b *testing.B) { catalogs.BenchmarkJudge(b, writersJudge(b)) }

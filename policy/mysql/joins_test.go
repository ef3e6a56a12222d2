package mysql_test

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
)

func TestAStarOverJoinsGivesTheServersColumns(t *testing.T) {
	eachWorld(t, catalogs.JoinedTables(), "", func(t *testing.T, w *world) {
		catalogs.WantTheServersStar(t, w.schema.For(catalogs.NewRole(t, policy.ReadOnly, "*")), func(sql string) (names []string, err error) {
			result, err := w.conn.Execute(sql)
			if err != nil {
				return nil, err
			}
			for _, field := range result.Fields {
				names = append(names, string(field.Name))
			}
			return names, nil
		})
	})
}

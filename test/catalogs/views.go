package catalogs

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
)

// TraceSystemViews treats a server's own views as if a user had defined them, and wants none to be closed.
// Each row has a schema, a name and a definition.
func TraceSystemViews(t *testing.T, dialect policy.Dialect, catalog *policy.Catalog, rows [][]string) {
	t.Helper()
	definitions := map[string]string{}
	for _, row := range rows {
		definitions[row[0]+"."+row[1]] = row[2]
	}
	traced := 0
	for _, relation := range catalog.Relations {
		if definition, listed := definitions[relation.QualifiedName()]; listed {
			relation.System, relation.Kind, relation.Definition = false, policy.View, definition
			traced++
		}
	}
	if t.Logf("%d views", traced); traced != len(rows) || traced < 100 {
		t.Errorf("the server has %d views", len(rows))
	}
	for _, problem := range policy.NewSchema(dialect, catalog, nil).Problems() {
		t.Error(problem)
	}
}

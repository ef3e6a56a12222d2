package catalogs

import (
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/mysql"
	"github.com/sqlward/sqlward/proxy/postgres"
	"github.com/sqlward/sqlward/test/testdb"
)

// Inspect opens a session of the proxy's own, which lasts as long as the test.
func Inspect(t testing.TB, db *testdb.Database) engine.Inspector {
	t.Helper()
	connection, err := config.NewConnection(db.Name, db.URL())
	if err != nil {
		t.Fatal(err)
	}
	var e engine.Engine = mysql.New(connection)
	if connection.Engine == config.Postgres {
		if e, err = postgres.New(connection); err != nil {
			t.Fatal(err)
		}
	}
	inspector, err := e.Inspect(t.Context(), db.Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(inspector.Close)
	return inspector
}

// Load reads a database's catalog as a connection's default.
func Load(t testing.TB, db *testdb.Database) *policy.Catalog {
	t.Helper()
	catalog, err := engine.LoadCatalog(t.Context(), Inspect(t, db))
	if err != nil {
		t.Fatal(err)
	}
	catalog.IsDefault = true
	return catalog
}

// Version reads a session's version of the catalog.
func Version(t testing.TB, session engine.Surveyor) engine.Version {
	t.Helper()
	version, err := session.Version(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return version
}

// Digest takes a survey.
func Digest(t testing.TB, session engine.Surveyor) string {
	t.Helper()
	survey, err := session.Survey(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return survey.Digest
}

package clients_test

import (
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

func TestPostgres(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		runClients(t, server, "pg", []client{
			commandLine("psql", "psql.sh", server.Kind),
			jdbc("pgjdbc", "postgresql.jar", "libpostgresql-jdbc-java", "org.postgresql:postgresql:42.5.5"),
			python("psycopg", "use_psycopg.py"),
			python("asyncpg", "use_asyncpg.py"),
			python("sqlalchemy", "use_sqlalchemy.py"),
			javascript("node-postgres", "node-pg.cjs"),
			javascript("postgres.js", "postgres-js.cjs"),
		})
	})
}

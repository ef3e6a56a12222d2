package clients_test

import (
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

func TestMySQL(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		runClients(t, server, "mysql", []client{
			commandLine("mysql", "mysql-cli.sh", testdb.MySQL9),
			commandLine("mariadb", "mysql-cli.sh", testdb.MariaDB),
			jdbc("connector-j", "mariadb-java-client.jar", "libmariadb-java", "org.mariadb.jdbc:mariadb-java-client:2.7.6"),
			python("pymysql", "use_pymysql.py"),
			python("sqlalchemy", "use_sqlalchemy.py"),
			javascript("mysql2", "node-mysql2.cjs"),
		})
	})
}

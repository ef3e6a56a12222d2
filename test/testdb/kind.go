package testdb

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
)

// A Kind is a database server at a version.
type Kind string

// The servers that can be started.
const (
	Postgres14 Kind = "postgres-14"
	Postgres15 Kind = "postgres-15"
	Postgres18 Kind = "postgres-18"
	MySQL84    Kind = "mysql-8.4"
	MySQL9     Kind = "mysql-9"
	MariaDB    Kind = "mariadb-10.11"

	// AnyPostgres is whichever supported PostgreSQL is installed, or else the newest.
	AnyPostgres Kind = "postgres"
)

// The servers that the suites run on.
var (
	AllPostgres = postgresUnderTest()
	AllMySQL    = []Kind{MySQL84, MySQL9, MariaDB}
)

func postgresUnderTest() []Kind {
	if os.Getenv("WITH_POSTGRES_14") != "" {
		return []Kind{Postgres14, Postgres15, Postgres18}
	}
	return []Kind{Postgres15, Postgres18}
}

// An engine is what differs between the families of servers.
type engine interface {
	// prepare fills dir with a new server's files. It returns how to start that server at u, and the signal that stops it.
	prepare(ctx context.Context, server install.Tool, dir *child.Dir, u *url.URL) (*exec.Cmd, syscall.Signal, error)
	adminURL(addr, password string) *url.URL
	run(ctx context.Context, u *url.URL, sql string) ([][]string, error)
	loadShop(ctx context.Context, s *Server) error
	copyShop(ctx context.Context, s *Server, name string) error
	drop(ctx context.Context, s *Server, name string) error
}

type software struct {
	engine         engine
	server, client install.Package
}

var kinds = map[Kind]software{
	Postgres14:  postgresSoftware(Postgres14, "14", "14"),
	Postgres15:  postgresSoftware(Postgres15, "15", "15"),
	Postgres18:  postgresSoftware(Postgres18, "18", "18"),
	AnyPostgres: postgresSoftware(AnyPostgres, "1[4-8]", "18"),
	MySQL84:     mysqlSoftware(MySQL84, "8.4", "mysql@8.4"),
	MySQL9:      mysqlSoftware(MySQL9, "9", "mysql"),
	MariaDB:     mariadbSoftware(),
}

func (k Kind) software() (software, error) {
	found, ok := kinds[k]
	if !ok {
		return software{}, fmt.Errorf("unknown server %q: try one of %v or %v", k, AllPostgres, AllMySQL)
	}
	return found, nil
}

// IsPostgres tells PostgreSQL from MySQL and MariaDB.
func (k Kind) IsPostgres() bool {
	return kinds[k].engine == postgres{}
}

// Client returns the server's own command-line client: psql, mysql or mariadb. pgbench is a sibling of psql.
func (k Kind) Client(ctx context.Context) (install.Tool, error) {
	found, err := k.software()
	if err != nil {
		return install.Tool{}, err
	}
	return found.client.Get(ctx)
}

// EnvName is the environment variable that may hold the URL of a running server of this kind.
func (k Kind) EnvName() string {
	return "SQLWARD_TEST_" + regexp.MustCompile(`\W`).ReplaceAllString(strings.ToUpper(string(k)), "_")
}

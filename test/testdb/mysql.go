package testdb

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	driver "github.com/go-sql-driver/mysql"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/install"
)

type mysql struct {
	// initialize returns the command that fills a new data folder.
	initialize func(ctx context.Context, server install.Tool, options []string) *exec.Cmd
	options    []string
}

func mysqlSoftware(kind Kind, version, formula string) software {
	server := install.Package{
		Name:  string(kind),
		File:  "mysqld",
		Dirs:  []string{"/usr/sbin"},
		Check: []string{"--version"},
		Want:  `Ver ` + regexp.QuoteMeta(version) + `\.`,
		Conda: []string{"mysql-server=" + version, "mysql-client=" + version},
		Brew:  formula,
	}
	client := server
	client.File = "mysql"
	options := []string{"--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=64M"}
	if kind == MySQL84 {
		options = append(options, "--mysql-native-password=ON") // version 9 has no such login
	}
	return software{&mysql{initializeMySQL, options}, server, client}
}

func initializeMySQL(ctx context.Context, server install.Tool, options []string) *exec.Cmd {
	return server.Command(ctx, append(options, "--initialize-insecure")...)
}

func mariadbSoftware() software {
	server := install.Package{
		Name:  string(MariaDB),
		File:  "mariadbd",
		Dirs:  []string{"/usr/sbin", "/usr/bin"},
		Check: []string{"--version"},
		Want:  `MariaDB`, // a distribution carries one version only
		Apt:   []string{"mariadb-server-core", "mariadb-client-core"},
		Brew:  "mariadb@10.11",
	}
	client := server
	client.File = "mariadb"
	return software{&mysql{initializeMariaDB, []string{"--innodb-log-file-size=64M"}}, server, client}
}

func initializeMariaDB(ctx context.Context, server install.Tool, options []string) *exec.Cmd {
	base := filepath.Dir(filepath.Dir(server.Path))
	return server.Sibling("../bin/mariadb-install-db").Command(ctx, append(options, "--basedir="+base, "--skip-test-db", "--force")...)
}

func (*mysql) adminURL(addr, password string) *url.URL {
	return &url.URL{Scheme: "mysql", User: url.UserPassword("admin", password), Host: addr, Path: "/mysql"}
}

func (m *mysql) prepare(ctx context.Context, server install.Tool, dir *child.Dir, u *url.URL) (*exec.Cmd, syscall.Signal, error) {
	options := slices.Concat([]string{
		"--no-defaults", "--datadir=" + dir.Join("data"), "--tmpdir=" + dir.Path,
		"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-flush-method=nosync",
	}, m.options)
	if _, err := install.Output(dir.Adopt(m.initialize(ctx, server, options))); err != nil {
		return nil, 0, err
	}
	// The built-in root account is for the socket, which lies in the private folder.
	password, _ := u.User.Password()
	account := fmt.Sprintf("CREATE USER IF NOT EXISTS %[1]s IDENTIFIED BY '%[2]s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n"+
		"DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\n", u.User.Username(), password)
	if err := dir.WriteFile("account.sql", account); err != nil {
		return nil, 0, err
	}
	return server.Command(ctx, append(options, "--init-file="+dir.Join("account.sql"),
		"--bind-address="+u.Hostname(), "--port="+u.Port(), "--socket="+dir.Join("socket"), "--skip-name-resolve",
		"--character-set-server=utf8mb4", "--max-connections=1200", "--max-allowed-packet=64M")...), syscall.SIGKILL, nil
}

// OpenMySQL returns a pool for a mysql:// URL. Its connections accept several statements in one request.
func OpenMySQL(u *url.URL) (*sql.DB, error) {
	config := driver.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.MultiStatements = true
	config.Logger = &driver.NopLogger{}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// ReadMySQL reads every result of a request. A nil cell is NULL. With an error come the rows that arrived before it.
func ReadMySQL(results *sql.Rows) (columns []string, rows [][][]byte, err error) {
	defer results.Close()
	for more := true; more; more = results.NextResultSet() {
		names, err := results.Columns()
		if err != nil {
			return columns, rows, err
		}
		columns = append(columns, names...)
		for results.Next() {
			row, targets := make([][]byte, len(names)), make([]any, len(names))
			for i := range row {
				targets[i] = &row[i]
			}
			if err := results.Scan(targets...); err != nil {
				return columns, rows, err
			}
			rows = append(rows, row)
		}
	}
	return columns, rows, results.Err()
}

func (*mysql) run(ctx context.Context, u *url.URL, statements string) ([][]string, error) {
	db, err := OpenMySQL(u)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	results, err := db.QueryContext(ctx, statements)
	if err != nil {
		return nil, err
	}
	_, cells, err := ReadMySQL(results)
	var rows [][]string
	for _, row := range cells {
		rows = append(rows, asText(row))
	}
	return rows, err
}

func (*mysql) loadShop(ctx context.Context, s *Server) error {
	return s.Admin().Run(ctx, mysqlFixture(shopName, "hr"))
}

func (*mysql) copyShop(ctx context.Context, s *Server, name string) error {
	return s.Admin().Run(ctx, mysqlFixture(name, name+"_hr"))
}

// mysqlFixture renames the fixture's databases and takes out DELIMITER, which only the command-line client knows.
func mysqlFixture(shop, hr string) string {
	return strings.NewReplacer(
		"DATABASE shop", "DATABASE "+shop, "USE shop", "USE "+shop, "DATABASE hr", "DATABASE "+hr, " hr.", " "+hr+".",
		"DELIMITER //\n", "", "END//", "END;", "DELIMITER ;\n", "",
	).Replace(conformance.MySQLFixture)
}

func (*mysql) drop(ctx context.Context, s *Server, name string) error {
	// A transaction that a test left open would otherwise hold this up for a year.
	return s.Admin().Run(ctx, fmt.Sprintf("SET lock_wait_timeout = 20; DROP DATABASE IF EXISTS %[1]s; DROP DATABASE IF EXISTS %[1]s_hr", name))
}

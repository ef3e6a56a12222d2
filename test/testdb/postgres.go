package testdb

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/install"
)

// shopTemplate is never connected to, since PostgreSQL copies only a database that is not in use.
const shopTemplate = "shop_template"

type postgres struct{}

// postgresSoftware accepts the major versions that match a pattern, and installs the given one.
func postgresSoftware(kind Kind, accepted, installed string) software {
	server := install.Package{
		Name:  string(kind),
		File:  "postgres",
		Dirs:  []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/Applications/Postgres.app/Contents/Versions/*/bin"},
		Check: []string{"--version"},
		Want:  `\(PostgreSQL\) ` + accepted + `\.`,
		Conda: []string{"postgresql=" + installed},
		Apt:   []string{"postgresql-" + installed},
		Brew:  "postgresql@" + installed,
	}
	if kind == AnyPostgres {
		server.Apt = []string{"postgresql"}
	}
	client := server
	client.File = "psql"
	return software{postgres{}, server, client}
}

func (postgres) adminURL(addr, password string) *url.URL {
	return &url.URL{Scheme: "postgres", User: url.UserPassword("postgres", password), Host: addr, Path: "/postgres", RawQuery: "sslmode=disable"}
}

func (postgres) prepare(ctx context.Context, server install.Tool, dir *child.Dir, u *url.URL) (*exec.Cmd, syscall.Signal, error) {
	certificate, key, err := SelfSigned()
	if err != nil {
		return nil, 0, err
	}
	password, _ := u.User.Password()
	err = errors.Join(dir.WriteFile("password", password), dir.WriteFile("server.crt", certificate), dir.WriteFile("server.key", key))
	if err != nil {
		return nil, 0, err
	}
	initdb := server.Sibling("initdb").Command(ctx, "--pgdata=data", "--username="+u.User.Username(), "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	if _, err := install.Output(dir.Adopt(initdb)); err != nil {
		return nil, 0, err
	}
	cmd := server.Command(ctx, "-D", "data", "-h", u.Hostname(), "-p", u.Port(), "--unix_socket_directories=",
		"--ssl=on", "--ssl_cert_file="+dir.Join("server.crt"), "--ssl_key_file="+dir.Join("server.key"),
		"--fsync=off", "--full_page_writes=off", "--shared_buffers=128MB", "--max_connections=1200", "--timezone=UTC",
		"--log_min_error_statement=panic")
	cmd.Env = append(cmd.Env, "LC_ALL=C") // on macOS the server does not start without a valid locale
	return cmd, syscall.SIGQUIT, nil      // an immediate shutdown, which still frees the shared memory
}

func (postgres) run(ctx context.Context, u *url.URL, sql string) ([][]string, error) {
	conn, err := pgconn.Connect(ctx, u.String())
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	var rows [][]string
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		for result := results.ResultReader(); result.NextRow(); {
			rows = append(rows, asText(result.Values()))
		}
		_, _ = results.ResultReader().Close() // results.Close reports the same error
	}
	return rows, results.Close()
}

func (p postgres) loadShop(ctx context.Context, s *Server) error {
	template, err := s.Create(ctx, shopTemplate)
	if err != nil {
		return err
	}
	if err := template.Run(ctx, conformance.PostgresFixture); err != nil {
		return err
	}
	return p.copyShop(ctx, s, shopName)
}

func (postgres) copyShop(ctx context.Context, s *Server, name string) error {
	return s.Admin().Run(ctx, fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s", name, shopTemplate))
}

func (postgres) drop(ctx context.Context, s *Server, name string) error {
	return s.Admin().Run(ctx, fmt.Sprintf("DROP DATABASE IF EXISTS %s WITH (FORCE)", name))
}

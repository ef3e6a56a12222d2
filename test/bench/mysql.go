package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

var mysql = &engine{
	name:     "mysql",
	title:    "MySQL 9",
	server:   testdb.MySQL9,
	url:      mysqlURL,
	pooler:   haproxy,
	analyze:  "ANALYZE TABLE accounts, branches, stock",
	generate: sysbench,
	connect:  connectMySQL,
}

func mysqlURL(db *testdb.Database, tls bool) string {
	if tls {
		return db.URL() + "?ssl-mode=required"
	}
	return db.URL() + "?ssl-mode=disabled"
}

//go:embed sysbench.lua
var sysbenchScript string

var sysbenchTotals = regexp.MustCompile(`(?s)queries: +(\d+) +\(([\d.]+) per sec.*99th percentile: +([\d.]+)`)

func sysbench(ctx context.Context, s *stage, db *testdb.Database, t traffic) (got tally, err error) {
	program, programErr := install.Package{
		Name: "sysbench", File: "sysbench", Dirs: []string{"/usr/bin"}, Apt: []string{"sysbench"}, Brew: "sysbench",
	}.Get(ctx)
	dir, dirErr := s.folder(child.NewDir)
	if err := errors.Join(programErr, dirErr); err != nil {
		return got, err
	}
	if err := dir.WriteFile("load.lua", sysbenchScript); err != nil {
		return got, err
	}
	host, port := hostAndPort(db.Addr())
	user, password := db.Login()
	out, err := install.Output(program.Command(ctx, dir.Join("load.lua"), "--db-driver=mysql",
		"--mysql-host="+host, "--mysql-port="+port, "--mysql-db="+db.Name, "--mysql-user="+user, "--mysql-password="+password,
		"--sql="+t.with("?", "?", ""), fmt.Sprint("--highest=", t.highestFirst()), fmt.Sprint("--span=", t.span),
		fmt.Sprint("--prepared=", t.prepared), fmt.Sprint("--threads=", t.clients), fmt.Sprint("--time=", s.seconds), "--percentile=99", "run"))
	if err != nil {
		return got, err
	}
	err = scan(out, sysbenchTotals, &got.operations, &got.perSecond, &got.p99)
	got.p99 /= 1000 // from milliseconds
	return got, err
}

// A mysqlSession is a pool that never needs a second connection.
type mysqlSession struct {
	traffic
	*sql.DB
	statement *sql.Stmt
}

func connectMySQL(ctx context.Context, db *testdb.Database, t traffic) (session, error) {
	config := driver.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", db.Addr(), db.Name
	config.User, config.Passwd = db.Login()
	if t.tls {
		config.TLSConfig = "skip-verify"
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := mysqlSession{traffic: t, DB: sql.OpenDB(connector)}
	if t.prepared {
		s.statement, err = s.PrepareContext(ctx, t.with("?", "?", ""))
	}
	return s, err
}

func (s mysqlSession) send(ctx context.Context) error {
	if s.prepared {
		first, last := s.draw()
		return s.check(countRows(s.statement.QueryContext(ctx, first, last)))
	}
	if !strings.HasPrefix(s.sql, "UPDATE") {
		return s.check(countRows(s.QueryContext(ctx, s.text())))
	}
	result, err := s.ExecContext(ctx, s.text())
	if err != nil {
		return err
	}
	return s.check(result.RowsAffected())
}

func countRows(rows *sql.Rows, err error) (count int64, _ error) {
	if err != nil {
		return 0, err
	}
	for rows.Next() {
		count++
	}
	return count, rows.Err()
}

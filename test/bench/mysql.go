package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

// pointSelect reads column c of one row of sbtest1.
const pointSelect = "oltp_point_select"

var mysql = engine{
	name:      "mysql",
	server:    testdb.MySQL9,
	sensitive: "{sbtest1.c: redact}",
	plainText: "?ssl-mode=disabled",
	loads: []load{
		{name: "point-8", clients: 8, script: pointSelect},
		{name: "point-8-prepared", clients: 8, script: pointSelect, prepared: true},
	},
	fill:     fillMySQL,
	generate: runSysbench,
	peerName: "HAProxy",
	peer:     haproxy,
}

func sysbench(ctx context.Context, db *testdb.Database, args ...string) (*exec.Cmd, error) {
	program, err := install.Package{
		Name: "sysbench", File: "sysbench", Dirs: []string{"/usr/bin"}, Apt: []string{"sysbench"}, Brew: "sysbench",
	}.Get(ctx)
	host, port, addrErr := net.SplitHostPort(db.Addr())
	user, password := db.Login()
	cmd := program.Command(ctx, append([]string{
		"--db-driver=mysql", "--mysql-host=" + host, "--mysql-port=" + port, "--mysql-db=" + db.Name,
		"--mysql-user=" + user, "--mysql-password=" + password, "--table-size=200000", "--rand-type=uniform",
	}, args...)...)
	cmd.Dir = filepath.Join(filepath.Dir(program.Path), "../share/sysbench") // an unpacked copy finds its scripts only there
	return cmd, errors.Join(err, addrErr)
}

func fillMySQL(ctx context.Context, db *testdb.Database) error {
	cmd, err := sysbench(ctx, db, pointSelect, "prepare")
	if err != nil {
		return err
	}
	if _, err := install.Output(cmd); err != nil {
		return err
	}
	return db.Run(ctx, "ANALYZE TABLE sbtest1")
}

var sysbenchTotals = regexp.MustCompile(`queries: +(\d+) +\(([\d.]+) per sec`)

func runSysbench(ctx context.Context, db *testdb.Database, l load, seconds int) (throughput, error) {
	mode := "disable"
	if l.prepared {
		mode = "auto"
	}
	cmd, err := sysbench(ctx, db, "--db-ps-mode="+mode, "--threads="+strconv.Itoa(l.clients), "--time="+strconv.Itoa(seconds), l.script, "run")
	if err != nil {
		return throughput{}, err
	}
	statements, perSecond, err := runAndScan(cmd, sysbenchTotals)
	return throughput{statements, perSecond}, err
}

const haproxyConfig = `global
  maxconn 100

listen mysql
  mode tcp
  bind %s
  server database %s
  timeout connect 5s
  timeout client 1m
  timeout server 1m
`

func haproxy(ctx context.Context, dir *child.Dir, db *testdb.Database, addr string) (*exec.Cmd, error) {
	program, err := install.HAProxy.Get(ctx)
	return program.Command(ctx, "-db", "-f", "haproxy.cfg"),
		errors.Join(err, dir.WriteFile("haproxy.cfg", fmt.Sprintf(haproxyConfig, addr, db.Addr())))
}

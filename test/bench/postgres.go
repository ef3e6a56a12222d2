package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

var postgres = engine{
	name:      "postgres",
	server:    testdb.Postgres18,
	sensitive: "{accounts.phone: redact, accounts.email: pseudonym}",
	loads: []load{
		{name: "point-1", clients: 1, script: pointScript},
		{name: "point-8", clients: 8, script: pointScript},
		{name: "point-8-prepared", clients: 8, script: pointScript, prepared: true},
		{name: "join-8", clients: 8, script: joinScript},
		{name: "bulk-redact", clients: 8, script: fmt.Sprintf(bulkScript, "phone")},
		{name: "bulk-pseudonym", clients: 8, script: fmt.Sprintf(bulkScript, "email")},
	},
	fill:     fillPostgres,
	generate: runPgbench,
	peerName: "PgBouncer",
	peer:     pgbouncer,
}

const (
	postgresTables = `
CREATE TABLE branches AS SELECT id, 'Branch ' || id AS name FROM generate_series(0, 49) id;
CREATE TABLE accounts AS
  SELECT id, id % 50 AS branch_id, id * 37 % 10000 AS balance,
         'account' || id || '@example.com' AS email, '555-' || lpad(id::text, 7, '0') AS phone
  FROM generate_series(1, 500000) id;
ALTER TABLE branches ADD PRIMARY KEY (id);
ALTER TABLE accounts ADD PRIMARY KEY (id)`

	pointScript = `\set id random(1, 500000)
SELECT balance, phone FROM accounts WHERE id = :id;`

	joinScript = `\set first random(1, 499000)
\set last :first + 19
WITH recent AS (SELECT id, branch_id, balance, phone FROM accounts WHERE id BETWEEN :first AND :last)
SELECT r.id, r.balance, r.phone, b.name FROM recent r JOIN branches b ON b.id = r.branch_id ORDER BY r.balance DESC LIMIT 5;`

	bulkScript = `\set first random(1, 490000)
\set last :first + 9999
SELECT id, branch_id, balance, %s FROM accounts WHERE id BETWEEN :first AND :last;`
)

func fillPostgres(ctx context.Context, db *testdb.Database) error {
	if err := db.Run(ctx, postgresTables); err != nil {
		return err
	}
	return db.Run(ctx, "VACUUM ANALYZE") // or autovacuum would, during somebody's turn
}

var pgbenchTotals = regexp.MustCompile(`(?s)actually processed: (\d+).*tps = ([\d.]+)`)

func runPgbench(ctx context.Context, db *testdb.Database, l load, seconds int) (throughput, error) {
	psql, err := db.Server.Kind.Client(ctx)
	if err != nil {
		return throughput{}, err
	}
	protocol := "simple"
	if l.prepared {
		protocol = "prepared"
	}
	cmd := psql.Sibling("pgbench").Command(ctx, "--no-vacuum", "--file=-", "--protocol="+protocol, "--time="+strconv.Itoa(seconds),
		"--client="+strconv.Itoa(l.clients), "--jobs="+strconv.Itoa(min(l.clients, runtime.NumCPU())), db.URL())
	cmd.Stdin = strings.NewReader(l.script)
	statements, perSecond, err := runAndScan(cmd, pgbenchTotals)
	return throughput{statements, perSecond}, err
}

const pgbouncerConfig = `[databases]
* = host=%s port=%s

[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = session
server_tls_sslmode = disable
`

func pgbouncer(ctx context.Context, dir *child.Dir, db *testdb.Database, addr string) (*exec.Cmd, error) {
	program, err := install.Package{
		Name: "pgbouncer", File: "pgbouncer", Dirs: []string{"/usr/sbin"}, Apt: []string{"pgbouncer"}, Brew: "pgbouncer",
	}.Get(ctx)
	dbHost, dbPort, dbErr := net.SplitHostPort(db.Addr())
	host, port, addrErr := net.SplitHostPort(addr)
	user, password := db.Login()
	return program.Command(ctx, "pgbouncer.ini"), errors.Join(err, dbErr, addrErr,
		dir.WriteFile("pgbouncer.ini", fmt.Sprintf(pgbouncerConfig, dbHost, dbPort, host, port)),
		dir.WriteFile("users.txt", fmt.Sprintf("%q %q\n", user, password)))
}

package testdb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"

	"github.com/jackc/pgx/v5"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
)

const pgbouncerConfig = `[databases]
* = host=%s port=%s

[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = %s
%s
`

// PgBouncer writes its files to dir, and gives the command that serves the database at addr. Settings are further lines of its config.
func (d *Database) PgBouncer(ctx context.Context, dir *child.Dir, addr, poolMode, settings string) (*exec.Cmd, error) {
	program, programErr := install.PgBouncer.Get(ctx)
	keys, keysErr := d.scramKeys(ctx)
	dbHost, dbPort, dbAddrErr := net.SplitHostPort(d.Addr())
	host, port, addrErr := net.SplitHostPort(addr)
	user, _ := d.Login()
	return program.Command(ctx, "pgbouncer.ini"), errors.Join(programErr, keysErr, dbAddrErr, addrErr,
		dir.WriteFile("pgbouncer.ini", fmt.Sprintf(pgbouncerConfig, dbHost, dbPort, host, port, poolMode, settings)),
		dir.WriteFile("users.txt", fmt.Sprintf("%q %q\n", user, keys)))
}

// scramKeys are what the server keeps of the password. Given the password itself, PgBouncer would derive them at each login.
func (d *Database) scramKeys(ctx context.Context) (keys string, err error) {
	conn, err := pgx.Connect(ctx, d.URL())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT rolpassword FROM pg_authid WHERE rolname = current_user").Scan(&keys)
	return keys, err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
)

// Like sqlward, each peer gives a client a server connection of its own. None logs anything for a statement or a login.
var (
	pgbouncer = peer{"PgBouncer", child.NewUnprivilegedDir, pgbouncerCommand}.route()
	pgpool    = peer{"Pgpool", child.NewUnprivilegedDir, pgpoolCommand}.route()
	haproxy   = peer{"HAProxy", child.NewUnprivilegedDir, haproxyCommand}.route()
)

const pgbouncerSettings = `max_client_conn = 1000
default_pool_size = 1000
log_connections = 0
log_disconnections = 0
server_tls_sslmode = %s
client_tls_sslmode = allow
client_tls_cert_file = ` + certFile + `
client_tls_key_file = ` + keyFile

func pgbouncerCommand(ctx context.Context, at site) (*exec.Cmd, error) {
	command, err := at.db.PgBouncer(ctx, at.dir, at.addr, "session", fmt.Sprintf(pgbouncerSettings, sslMode(at.tls)))
	return command, errors.Join(err, writeCertificate(at.dir))
}

// In raw mode Pgpool does the least that it can: it parses each statement, and balances nothing.
const pgpoolConfig = `backend_clustering_mode = 'raw'
backend_hostname0 = '%s'
backend_port0 = %s
listen_addresses = '%s'
port = %s
pcp_listen_addresses = ''
socket_dir = '%[5]s'
pcp_socket_dir = '%[5]s'
logdir = '%[5]s'
pid_file_name = '%[5]s/pgpool.pid'
num_init_children = 12
child_life_time = 0
load_balance_mode = off
enable_shared_relcache = off
sr_check_period = 0
`

func pgpoolCommand(ctx context.Context, at site) (*exec.Cmd, error) {
	program, err := install.Package{
		Name: "pgpool", File: "pgpool", Dirs: []string{"/usr/sbin"}, Apt: []string{"pgpool2"}, Brew: "pgpool-ii",
	}.Get(ctx)
	dbHost, dbPort := hostAndPort(at.db.Addr())
	host, port := hostAndPort(at.addr)
	user, password := at.db.Login()
	return program.Command(ctx, "-n", "-f", at.dir.Join("pgpool.conf"), "-F", at.dir.Join("pcp.conf")), errors.Join(err,
		at.dir.WriteFile("pgpool.conf", fmt.Sprintf(pgpoolConfig, dbHost, dbPort, host, port, at.dir.Path)),
		at.dir.WriteFile("pool_passwd", user+":TEXT"+password+"\n"), at.dir.WriteFile("pcp.conf", ""))
}

const haproxyConfig = `global
  maxconn 1000

listen mysql
  mode tcp
  bind %s
  server database %s
  timeout connect 5s
  timeout client 1m
  timeout server 1m
`

func haproxyCommand(ctx context.Context, at site) (*exec.Cmd, error) {
	program, err := install.HAProxy.Get(ctx)
	return program.Command(ctx, "-db", "-f", "haproxy.cfg"),
		errors.Join(err, at.dir.WriteFile("haproxy.cfg", fmt.Sprintf(haproxyConfig, at.addr, at.db.Addr())))
}

func hostAndPort(addr string) (host, port string) {
	host, port, _ = net.SplitHostPort(addr) // every address here is one that child.FreeAddr made
	return host, port
}

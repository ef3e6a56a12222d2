package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

//go:embed sqlward.yaml
var policy string

// An engine is a database server, its load generator and the proxy that sqlward is compared with.
type engine struct {
	name      string
	server    testdb.Kind
	sensitive string // the policy's rules, as a YAML mapping
	// plainText ends the upstream's URL, since the other routes use no TLS either.
	plainText string
	loads     []load

	fill     func(ctx context.Context, db *testdb.Database) error
	generate func(ctx context.Context, db *testdb.Database, l load, seconds int) (throughput, error)

	peerName string
	// peer writes the peer's configuration into dir, and returns the command that serves db at addr.
	peer func(ctx context.Context, dir *child.Dir, db *testdb.Database, addr string) (*exec.Cmd, error)
}

type load struct {
	name     string
	clients  int
	prepared bool
	script   string // pgbench's script, or the name of sysbench's
}

func (l load) String() string { return l.name }

type throughput struct {
	statements, perSecond float64
}

// A route is one way to the database.
type route struct {
	db    *testdb.Database
	proxy *child.Process // nil for the direct route
}

func (e engine) compare(ctx context.Context, s settings) (err error) {
	server, err := testdb.Start(ctx, e.server)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	db, err := server.Create(ctx, "bench")
	if err != nil {
		return err
	}
	if err := e.fill(ctx, db); err != nil {
		return err
	}

	peerDir, err := child.NewUnprivilegedDir()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peerDir.Remove()) }()
	peer, err := e.startPeer(ctx, peerDir, db)
	if err != nil {
		return err
	}
	defer func() { _ = peer.proxy.Stop() }() // it is killed, so its exit is never clean

	sqlward, err := harness.Launch(ctx, s.binary, harness.Options{
		Config: policy, Upstream: db.URL() + e.plainText, Vars: map[string]string{"SENSITIVE": e.sensitive},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sqlward.Close()) }()
	guarded := route{db.Through(sqlward.WireAddr, url.UserPassword("bench", harness.Secret("bench"))), sqlward.Process}

	return e.report(ctx, s, []route{{db: db}, peer, guarded})
}

func (e engine) startPeer(ctx context.Context, dir *child.Dir, db *testdb.Database) (route, error) {
	addr, err := child.FreeAddr(ctx)
	if err != nil {
		return route{}, err
	}
	cmd, err := e.peer(ctx, dir, db, addr)
	if err != nil {
		return route{}, err
	}
	process, err := dir.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return route{}, err
	}
	if err := process.AwaitPort(ctx, addr); err != nil {
		return route{}, errors.Join(err, process.Stop())
	}
	return route{db.Through(addr, url.UserPassword(db.Login())), process}, nil
}

// report prints a Markdown table, a row as each load ends. The routes are direct, the peer and sqlward.
func (e engine) report(ctx context.Context, s settings, routes []route) error {
	fmt.Printf("\n%s on %s/%s, %d cores. Medians of %d turns of %d s: statements a second, and the proxy's CPU per statement.\n\n",
		e.server, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), s.rounds, s.seconds)
	printRow("load", "direct", e.peerName, "sqlward", "sqlward / "+e.peerName, "sqlward / direct")
	printRow("---", "---", "---", "---", "---", "---")
	for _, l := range e.loads {
		results, err := e.measure(ctx, s, l, routes)
		if err != nil {
			return fmt.Errorf("%s: %w", l, err)
		}
		direct, peer, sqlward := results[0], results[1], results[2]
		printRow(l.name, direct.String(), peer.String(), sqlward.String(), sqlward.ratioTo(peer), sqlward.ratioTo(direct))
	}
	return nil
}

func printRow(cells ...string) {
	var row strings.Builder
	for _, cell := range cells {
		fmt.Fprintf(&row, "| %-19s ", cell)
	}
	fmt.Println(row.String() + "|")
}

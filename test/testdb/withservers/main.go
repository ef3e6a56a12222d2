// Command withservers starts the test servers, runs a command with their URLs in its environment, and stops them.
//
//	go run ./test/testdb/withservers go test ./...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sqlward/sqlward/test/testdb"
)

func main() {
	kinds := slices.Concat(testdb.AllPostgres, testdb.AllMySQL)
	flag.Func("only", fmt.Sprintf("comma-separated `servers` to start (default %v)", kinds), func(list string) error {
		kinds = nil
		for name := range strings.SplitSeq(list, ",") {
			kinds = append(kinds, testdb.Kind(name))
		}
		return nil
	})
	flag.Parse()
	if err := run(kinds, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "withservers:", err)
		os.Exit(1)
	}
}

func run(kinds []testdb.Kind, command []string) error {
	if len(command) == 0 {
		return errors.New("give a command to run, such as: go test ./policy")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	servers, failures := make([]*testdb.Server, len(kinds)), make([]error, len(kinds))
	var starting sync.WaitGroup
	for i, kind := range kinds {
		starting.Go(func() { servers[i], failures[i] = testdb.StartWithShop(ctx, kind) })
	}
	starting.Wait()

	err := errors.Join(failures...)
	if err == nil {
		err = runWith(ctx, servers, command)
	}
	for _, server := range servers {
		if server != nil {
			err = errors.Join(err, server.Stop())
		}
	}
	return err
}

func runWith(ctx context.Context, servers []*testdb.Server, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Env = os.Environ()
	for _, server := range servers {
		cmd.Env = append(cmd.Env, server.Kind.EnvName()+"="+server.Admin().URL())
	}
	return cmd.Run()
}

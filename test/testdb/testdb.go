// Package testdb gives tests real PostgreSQL, MySQL and MariaDB servers.
//
// A server whose URL is in the environment is shared with other test packages; the withservers command puts it there.
// Any other is started on first use and ends with the test binary.
package testdb

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"sync"
	"testing"
)

// Null stands for NULL in the results of Rows and Value.
const Null = "NULL"

const shopName = "shop"

// servers gives each kind's server, starting it at most once.
var servers = func() map[Kind]func() (*Server, error) {
	all := map[Kind]func() (*Server, error){}
	for kind := range kinds {
		all[kind] = sync.OnceValues(func() (*Server, error) { return attachOrStart(kind) })
	}
	return all
}()

func attachOrStart(kind Kind) (*Server, error) {
	shared := os.Getenv(kind.EnvName())
	if shared == "" {
		return StartWithShop(context.Background(), kind)
	}
	admin, err := url.Parse(shared)
	return &Server{Kind: kind, engine: kinds[kind].engine, admin: admin}, err
}

// Get returns the server of a kind. Other tests use it too, so leave its global settings alone.
func Get(t testing.TB, kind Kind) *Server {
	t.Helper()
	s, err := servers[kind]()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Each runs test as a subtest on the server of each kind.
func Each(t *testing.T, on []Kind, test func(*testing.T, *Server)) {
	t.Helper()
	for _, kind := range on {
		t.Run(string(kind), func(t *testing.T) { test(t, Get(t, kind)) })
	}
}

// Shop returns the conformance fixture, in a database named shop that all tests share. Commit no change to it.
func (s *Server) Shop() *Database {
	return s.Database(shopName)
}

// Empty returns a new, empty database, which is dropped after the test.
func (s *Server) Empty(t testing.TB) *Database {
	t.Helper()
	db, err := s.Create(t.Context(), s.reserveName(t))
	if err != nil {
		t.Fatal(err)
	}
	return db
}

// FreshShop returns a new copy of the conformance fixture, which is dropped after the test.
// On MySQL, the fixture's second database takes the copy's name followed by "_hr".
func (s *Server) FreshShop(t testing.TB) *Database {
	t.Helper()
	name := s.reserveName(t)
	if err := s.engine.copyShop(t.Context(), s, name); err != nil {
		t.Fatal(err)
	}
	return s.Database(name)
}

func (s *Server) reserveName(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%010x", rand.Int64N(1<<40)) // in hex, it can't hold a word that a test looks for
	t.Cleanup(func() {
		if err := s.engine.drop(context.WithoutCancel(t.Context()), s, name); err != nil {
			t.Errorf("drop database %s: %v", name, err)
		}
	})
	return name
}

// Exec runs one or more statements, and fails the test on an error. It also works in a clean-up function.
func (d *Database) Exec(t testing.TB, sql string) {
	t.Helper()
	d.Rows(t, sql)
}

// Rows is Exec, returning the rows as the server's text.
func (d *Database) Rows(t testing.TB, sql string) [][]string {
	t.Helper()
	rows, err := d.Server.engine.run(context.WithoutCancel(t.Context()), &d.url, sql)
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return rows
}

// Value returns the one value that sql selects.
func (d *Database) Value(t testing.TB, sql string) string {
	t.Helper()
	rows := d.Rows(t, sql)
	if len(rows) != 1 || len(rows[0]) != 1 {
		t.Fatalf("%.200s: got %q, want one value", sql, rows)
	}
	return rows[0][0]
}

func asText(cells [][]byte) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = string(cell)
		if cell == nil {
			row[i] = Null
		}
	}
	return row
}

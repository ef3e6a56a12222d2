//go:build soak

package orms_test

import (
	"slices"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

func TestSoakORMs(t *testing.T) {
	for name, p := range programs {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, slices.Concat(testdb.AllPostgres, testdb.AllMySQL), func(t *testing.T, server *testdb.Server) { compare(t, p, server) })
		})
	}
}

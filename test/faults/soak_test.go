//go:build linux && soak

package faults_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

func TestSoakKilledAtEachStep(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, server *testdb.Server) {
		for _, v := range victims {
			t.Run(string(v), func(t *testing.T) {
				for _, name := range slices.Sorted(maps.Keys(jobs)) {
					t.Run(name, func(t *testing.T) {
						s := newStage(t, server.Empty(t))
						t.Logf("faults: %d", s.killAt(name, v, everyMoment))
						s.finish()
					})
				}
			})
		}
	})
}

func TestSoakTheAuditDiskFills(t *testing.T) {
	eachServer(t, func(s *stage) { fillTheAuditDisk(s, 30) })
}
func TestSoakTheSchemaChanges(t *testing.T) {
	eachServer(t, func(s *stage) { changeTheSchema(s, 100) })
}
func TestSoakThePolicyChanges(t *testing.T) { eachServer(t, func(s *stage) { reloadThePolicy(s, 30) }) }

func TestSoakTheServerCrashes(t *testing.T) {
	for _, kind := range servers {
		t.Run(string(kind), func(t *testing.T) { crashTheServer(t, kind, 10) })
	}
}

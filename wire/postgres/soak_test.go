//go:build soak

package postgres_test

import "testing"

func TestSoakStreamsSplitAtEveryOffset(t *testing.T) { testSplits(t, 1) }

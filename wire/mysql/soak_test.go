//go:build soak

package mysql_test

import "testing"

func TestSoakStreamsSplitAtEveryOffset(t *testing.T) { testSplits(t, 1) }

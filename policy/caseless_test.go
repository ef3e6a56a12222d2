package policy

import (
	"testing"
	"unicode"
)

// A rule finds its table by caseless, so a pair that it told apart would go unmasked.
func TestCaselessAgreesWithEqualFold(t *testing.T) {
	for c := range unicode.MaxRune {
		if other := unicode.SimpleFold(c); other != c && caseless(string(c)) != caseless(string(other)) {
			t.Errorf("%U and %U differ", c, other)
		}
	}
}

package lexical_test

import (
	"testing"

	"github.com/sqlward/sqlward/policy/lexical"
)

func TestOnlyASCIILettersChangeCase(t *testing.T) {
	for text, want := range map[string]string{"select": "select", "Sum_2@[": "sum_2@[", "İF": "İf", "\u212aILL": "\u212aill", "A\xff": "a\xff"} {
		if got := lexical.Lower(text); got != want || !lexical.Same(text, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if lexical.Same("\u212aill", "kill") || lexical.Same("@", "`") {
		t.Error("texts that differ beyond the case of ASCII letters are the same")
	}
}

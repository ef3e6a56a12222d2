package mcp

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzValueIsExactJSON(f *testing.F) {
	for _, seed := range []string{"", "-", "0", "-0", "007", "-12", "9007199254740991", "9007199254740992", "t", "1e3", "\"\\\n\x00\x1f東", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		text := appendValue(nil, kindNumber, []byte(cell))
		var value any
		if err := json.Unmarshal(text, &value); err != nil || !utf8.Valid(text) {
			t.Fatalf("%q became %q: %v", cell, text, err)
		}
		got, isString := value.(string)
		if !isString {
			got = number(value.(float64))
		}
		if got != string([]rune(cell)) {
			t.Errorf("%q is read back as %q", cell, got)
		}
	})
}

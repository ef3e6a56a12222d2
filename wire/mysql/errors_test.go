package mysql

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestALongErrorKeepsItsStartAndItsEnd(t *testing.T) {
	for padding := range utf8.UTFMax {
		start, end := "sqlward: "+strings.Repeat("a", padding), notAllUndone+strings.Repeat("a", padding)
		got := decodeError(newError(1, start+strings.Repeat("🐘", 200)+end).encode()).Error()
		if len(got) > maxMessage || !utf8.ValidString(got) || !strings.HasPrefix(got, start) || !strings.HasSuffix(got, end) {
			t.Errorf("got %d bytes: %q", len(got), got)
		}
	}
	if longest := strings.Repeat("a", maxMessage); fitMessage(longest) != longest {
		t.Error("a message that fits was cut")
	}
}

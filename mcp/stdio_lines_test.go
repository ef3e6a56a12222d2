package mcp

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestALineMayHaveItsLimitAndNoMore(t *testing.T) {
	const first, next = `{"jsonrpc":"2.0","id":1,"method":"ping"}`, `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	padding := strings.Repeat(" ", maxLineBytes)
	for _, excess := range []int{0, 1} {
		var replies bytes.Buffer
		in := io.MultiReader(strings.NewReader(padding[len(first)-excess:]), strings.NewReader(first+"\n"+next+"\n"))
		passed, err := io.ReadAll(newLines(in, &replies))
		want := next + "\n"
		if excess == 0 {
			want = first + "\n" + want
		}
		if err != nil || string(passed) != want || strings.Contains(replies.String(), "a message may have 64 MiB") != (excess > 0) {
			t.Errorf("with %d bytes too many, mcp-go got %.200q and the client %q (%v)", excess, passed, &replies, err)
		}
	}
}

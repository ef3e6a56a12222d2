package prompt_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/prompt"
)

func TestOnlyYesConfirms(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, "YES \r\n": true, "y": true, "\n": false, "": false, "no\ny\n": false, "yesterday\n": false} {
		if got := prompt.Confirm(t.Context(), bufio.NewReader(strings.NewReader(answer)), io.Discard, "Go on?"); got != want {
			t.Errorf("%q: got %t", answer, got)
		}
	}
}

func TestCtrlCEndsTheWait(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if prompt.Confirm(ctx, bufio.NewReader(silent), io.Discard, "Go on?") {
		t.Error("an interrupted question was confirmed")
	}
}

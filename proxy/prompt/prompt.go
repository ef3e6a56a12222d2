// Package prompt asks the person at a terminal before a command goes ahead.
package prompt

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// Confirm reports whether the answer is yes. The end of the input, or of ctx, is a no; after the latter, in is of no more use.
func Confirm(ctx context.Context, in *bufio.Reader, out io.Writer, question string) bool {
	fmt.Fprintf(out, "%s [y/N] ", question)
	lines := make(chan string, 1)
	go func() {
		line, _ := in.ReadString('\n') // no answer is a no
		lines <- line
	}()
	var line string
	select {
	case line = <-lines:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(out)
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

package config

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

const (
	passwordTimeLimit = 20 * time.Second
	// passwordLifetime is far below the 15 minutes that the shortest-lived cloud tokens last.
	passwordLifetime = time.Minute
	longestPassword  = 64 << 10
)

// A passwordCommand is a program that prints a password. Nothing that it prints goes into an error.
type passwordCommand struct {
	argv []string
	dir  string
	// turn holds one token while a caller uses the fields below, so that a burst of logins runs the program once.
	turn     chan struct{}
	password Secret
	expires  time.Time
}

func readPasswordCommand(v value) *passwordCommand {
	command := &passwordCommand{dir: v.doc.dir, turn: make(chan struct{}, 1)}
	if v.node.Kind != yaml.SequenceNode {
		script, _ := v.filled()
		command.argv = []string{"/bin/sh", "-c", script}
		return command
	}
	for _, item := range v.items() {
		argument, _ := item.text()
		command.argv = append(command.argv, argument)
	}
	if len(command.argv) == 0 {
		v.fail("the list is empty: give the program, then its arguments")
	}
	return command
}

func (c *passwordCommand) get(ctx context.Context) (Secret, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return "", fmt.Errorf("password_command: %w", ctx.Err())
	}
	if time.Now().Before(c.expires) {
		return c.password, nil
	}
	password, err := c.run(ctx)
	if err != nil {
		return "", fmt.Errorf("password_command: %w", err)
	}
	c.password, c.expires = password, time.Now().Add(passwordLifetime)
	return password, nil
}

func (c *passwordCommand) run(ctx context.Context) (Secret, error) {
	ctx, cancel := context.WithTimeout(ctx, passwordTimeLimit)
	defer cancel()
	var output boundedText
	command := exec.CommandContext(ctx, c.argv[0], c.argv[1:]...)
	command.Dir, command.Stdout, command.WaitDelay = c.dir, &output, 100*time.Millisecond
	err := command.Run()
	password := strings.TrimRight(output.String(), "\r\n")
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("it did not finish in time: %w", ctx.Err())
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // a helper that it left running may hold its output open
		return "", fmt.Errorf("%w; run it yourself to see why", err)
	case password == "":
		return "", errors.New("it printed nothing")
	case strings.Contains(password, "\n"):
		return "", errors.New("it printed several lines: make it print the password alone")
	}
	return Secret(password), nil
}

type boundedText struct{ strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.Len()+len(p) > longestPassword {
		return 0, errors.New("it printed more than a password")
	}
	return b.Builder.Write(p)
}

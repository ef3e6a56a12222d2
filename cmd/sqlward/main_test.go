package main

import (
	"fmt"
	"strings"
	"testing"
)

// run gives what the command printed, followed by its error.
func run(t *testing.T, args ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return fmt.Sprintf("%s\nerror: %v", out.String(), err)
}

func TestCommandLine(t *testing.T) {
	const url = "postgres://app:hunter2@localhost/shop"
	for line, want := range map[string]string{
		"":                                "Examples:",
		"--version":                       "sqlward version ",
		"completion zsh":                  "#compdef sqlward",
		"__complete connect c":            "claude-desktop",
		"schema":                          `"$schema"`,
		"serv":                            `did you mean "serve"?`,
		"serve":                           "sqlward init URL",
		"serve --confg x":                 "see `sqlward serve --help`",
		"serve --config nowhere.yaml":     "no such file",
		"serve --config a --profile b":    "none of the others can be",
		"init":                            "one database URL",
		url:                               "unknown command",
		"serve " + url:                    "takes only flags",
		"connect " + url:                  "unknown client",
		"init " + url + " " + url:         "one database URL",
		"init mysql://app:a/hunter2@db/x": "write @ as %40",
	} {
		got := run(t, strings.Fields(line)...)
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("sqlward %s: want %q, and no password, in:\n%s", line, want, got)
		}
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

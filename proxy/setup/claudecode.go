package setup

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
)

// addToClaudeCode goes through Claude Code's own command, since its file of servers also holds its running state.
func (c Connect) addToClaudeCode(ctx context.Context, person *dialogue, cfg *config.Config, entry serverEntry) error {
	argv := c.claudeCommand(entry)
	person.say("This adds sqlward to Claude Code:\n\n  %s\n", shellescape.QuoteCommand(argv))
	if _, err := exec.LookPath(argv[0]); err != nil {
		return fmt.Errorf("claude is not on the PATH: install Claude Code, or run that command where it is: %w", err)
	}
	if !person.agrees(ctx, "Run it?") {
		return errDeclined
	}
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stdout, command.Stderr = person.out, person.out
	if err := command.Run(); err != nil {
		return fmt.Errorf("claude failed: %w; if it already has the server, run `claude mcp remove %s` first", err, shellescape.Quote(c.Name))
	}
	return c.offerDenyRules(ctx, person, cfg)
}

func (c Connect) claudeCommand(entry serverEntry) []string {
	argv := []string{"claude", "mcp", "add", "--scope", "user", c.Name}
	for _, variable := range slices.Sorted(maps.Keys(entry.Env)) {
		argv = append(argv, "--env", variable+"="+entry.Env[variable])
	}
	return slices.Concat(argv, []string{"--", entry.Command}, entry.Args)
}

func (c Connect) offerDenyRules(ctx context.Context, person *dialogue, cfg *config.Config) error {
	rules, err := c.denyRules(cfg)
	if err != nil {
		return err
	}
	path, err := claudeSettingsPath()
	if err != nil {
		return err
	}
	var added []string
	change, err := prepareChange(path, func(s *settings) (err error) {
		added, err = s.addToList([]string{"permissions", "deny"}, rules)
		return err
	})
	if err != nil || change.isEmpty() {
		return err
	}
	person.say("\nClaude Code has a shell and can read files, so it could fetch the database's password or change its own policy.\n"+
		"These rules under permissions.deny in %s stop the direct ways:\n\n  %s\n", path, strings.Join(added, "\n  "))
	if !person.agrees(ctx, "Add them? The rest of the file stays as it is.") {
		person.say("The server is added, without the rules.")
		return nil
	}
	if err := change.apply(); err != nil {
		return err
	}
	person.say("Done.")
	return nil
}

// denyRules cover sqlward's folders, the config's files with all that they include, and the sqlward command:
// the agent needs none of its subcommands, since Claude Code starts the MCP server itself.
func (c Connect) denyRules(cfg *config.Config) ([]string, error) {
	userDir, err := config.UserDir()
	if err != nil {
		return nil, err
	}
	files, err := c.Agent.Source.files(hclog.NewNullLogger())
	if err != nil {
		return nil, err
	}
	paths := []string{filepath.Join(userDir, "**"), filepath.Join(cfg.StateDir, "**")}
	for _, file := range files {
		name, err := filepath.Abs(file.Name)
		if err != nil {
			return nil, err
		}
		for _, path := range append([]string{name}, file.Includes()...) {
			if !isWithin(userDir, path) {
				paths = append(paths, path)
			}
		}
	}
	rules := []string{"Bash(sqlward:*)", "Bash(" + c.Program + ":*)"}
	for _, path := range paths {
		// In these rules an absolute path starts with two slashes.
		rules = append(rules, "Read(/"+path+")", "Edit(/"+path+")")
	}
	return rules, nil
}

func claudeSettingsPath() (string, error) {
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		return filepath.Join(dir, "settings.json"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".claude", "settings.json"), err
}

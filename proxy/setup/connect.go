package setup

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/prompt"
)

const (
	claudeCode = "claude-code"
	// usualSection is where most clients keep their servers.
	usualSection = "mcpServers"
)

// A fileClient keeps its MCP servers in a JSON file.
type fileClient struct {
	base func() (string, error)
	path string
	// section is the member that holds the servers by name.
	section string
}

var fileClients = map[string]fileClient{
	"claude-desktop": {os.UserConfigDir, "Claude/claude_desktop_config.json", usualSection},
	"cursor":         {os.UserHomeDir, ".cursor/mcp.json", usualSection},
	"vscode":         {os.UserConfigDir, "Code/User/mcp.json", "servers"},
}

// Clients lists the MCP clients that Connect can set up.
func Clients() []string {
	return append([]string{claudeCode}, slices.Sorted(maps.Keys(fileClients))...)
}

// Connect is the command line of `sqlward connect`.
type Connect struct {
	// Client is one of Clients, or empty to print the entry for any other.
	Client string
	// Name is what the client will call the server.
	Name  string
	Agent Agent
	// Program is the path of sqlward itself.
	Program string
	// Yes answers every question.
	Yes bool
}

// A serverEntry tells a client how to start an MCP server. It holds no secret.
type serverEntry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

// Run shows what it will change in the client's settings, asks, and changes that alone.
func (c Connect) Run(ctx context.Context, in io.Reader, out io.Writer, log hclog.Logger) error {
	client, inFile := fileClients[c.Client]
	if !inFile && c.Client != claudeCode && c.Client != "" {
		return fmt.Errorf("unknown client; %s\nWith no name, `sqlward connect` prints the entry for any client", config.Suggest(c.Client, Clients()))
	}
	// A mistake is easier to read here than in the client's log.
	cfg, role, err := ForAgent(ctx, c.Agent, log)
	if err != nil {
		return err
	}
	entry, err := c.entry(role)
	if err != nil {
		return err
	}
	person := &dialogue{in: bufio.NewReader(in), out: out, yes: c.Yes}
	switch {
	case inFile:
		return c.writeEntry(ctx, person, client, entry)
	case c.Client == claudeCode:
		return c.addToClaudeCode(ctx, person, cfg, entry)
	}
	_, err = fmt.Fprintln(out, c.settingsText(usualSection, entry))
	return err
}

// settingsText is a file of settings that has only this entry.
func (c Connect) settingsText(section string, entry serverEntry) string {
	return indentJSON(map[string]map[string]serverEntry{section: {c.Name: entry}}, "")
}

func (c Connect) entry(role *config.Role) (serverEntry, error) {
	flags, err := c.Agent.Source.flags()
	entry := serverEntry{
		Command: c.Program,
		Args:    slices.Concat([]string{"mcp", "--role", role.Name}, flags, c.Agent.Access.narrowingFlags()),
		Env:     map[string]string{},
	}
	// Clients start servers with a bare environment, in which the user's folders would be elsewhere.
	for _, variable := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if dir := os.Getenv(variable); dir != "" {
			entry.Env[variable] = dir
		}
	}
	return entry, err
}

func (c Connect) writeEntry(ctx context.Context, person *dialogue, client fileClient, entry serverEntry) error {
	base, err := client.base()
	if err != nil {
		return err
	}
	path := filepath.Join(base, client.path)
	var replaces bool
	edit := func(s *settings) (err error) {
		replaces, err = s.set([]string{client.section, c.Name}, entry)
		return err
	}
	change, err := prepareChange(path, edit)
	if err != nil {
		return err
	}
	if change.isEmpty() {
		person.say("%s already has this entry.", path)
		return nil
	}
	person.say("In %s, under %q:\n\n  %q: %s\n", path, client.section, c.Name, indentJSON(entry, "  "))
	if replaces {
		person.say("This replaces the entry of that name; choose another with --name to keep both.")
	}
	if !person.agrees(ctx, "Write it? The rest of the file stays as it is.") {
		return errDeclined
	}
	if err := change.apply(); err != nil {
		return err
	}
	person.say("Done. Restart %s to load it.", c.Client)
	return nil
}

var errDeclined = errors.New("nothing was changed; answer y, or pass --yes, to go ahead")

// A dialogue is the terminal of the person who runs the command.
type dialogue struct {
	in  *bufio.Reader
	out io.Writer
	yes bool
}

func (d *dialogue) say(format string, args ...any) { fmt.Fprintf(d.out, format+"\n", args...) }

func (d *dialogue) agrees(ctx context.Context, question string) bool {
	return d.yes || prompt.Confirm(ctx, d.in, d.out, question)
}

// indentJSON encodes strings, and the lists, maps and structs of them, which cannot fail.
func indentJSON(value any, prefix string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

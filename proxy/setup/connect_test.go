package setup_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/setup"
)

func connect(t *testing.T, client, answers string) (output string, err error) {
	t.Helper()
	var out strings.Builder
	err = setup.Connect{Client: client, Name: "sqlward", Program: "/opt/my tools/sqlward"}.Run(t.Context(), strings.NewReader(answers), &out, quiet)
	return out.String(), err
}

func configuredUser(t *testing.T) (home string) {
	t.Helper()
	home, _ = newUser(t)
	write(t, userFile(home), userConfig)
	return home
}

func TestConnectWritesEachClientsFile(t *testing.T) {
	home := configuredUser(t)
	settings, err := os.UserConfigDir()
	check(t, err)
	for client, want := range map[string]struct{ path, section string }{
		"claude-desktop": {filepath.Join(settings, "Claude/claude_desktop_config.json"), "mcpServers"},
		"cursor":         {filepath.Join(home, ".cursor/mcp.json"), "mcpServers"},
		"vscode":         {filepath.Join(settings, "Code/User/mcp.json"), "servers"},
	} {
		for _, answer := range []string{"", "\n", "no\n"} {
			output, err := connect(t, client, answer)
			wantText(t, output, want.path, `"command": "/opt/my tools/sqlward"`)
			wantText(t, err, "nothing was changed")
		}
		if _, err := os.Stat(want.path); err == nil {
			t.Errorf("%s was written without a yes", want.path)
		}
		_, err := connect(t, client, "y\n")
		check(t, err)
		var file map[string]map[string]struct{ Args []string }
		check(t, json.Unmarshal([]byte(read(t, want.path)), &file))
		wantText(t, file[want.section]["sqlward"].Args, "[mcp --role agent]")

		output, err := connect(t, client, "")
		check(t, err)
		wantText(t, output, "already has this entry")
	}
}

func TestConnectKeepsTheRestOfTheFile(t *testing.T) {
	const entry = `"sqlward": {
      "command": "/opt/my tools/sqlward",
      "args": [
        "mcp",
        "--role",
        "agent"
      ]
    }`
	crlf := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	const others = "// mine\n{\"z\": 12345678901234567890,\n  \"mcpServers\": {\n    \"a\": {\"url\": \"<x>\"}"
	for name, c := range map[string]struct{ before, after string }{
		"comments":       {others + " // why\n  }\n}", others + ", // why\n    " + entry + "\n  }\n}"},
		"trailing comma": {others + ",\n  },\n}", others + ",\n    " + entry + "\n  },\n}"},
		"Windows":        {crlf(others + "\n  }\n}"), crlf(others + ",\n    " + entry + "\n  }\n}")},
		"old entry":      {others + `, "sqlward": {"command": "old"}}}`, others + ", " + entry + "}}"},
		"empty":          {"\n", "{\n  \"mcpServers\": {\n    " + entry + "\n  }\n}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			home := configuredUser(t)
			target, link := filepath.Join(home, ".cursor/dotfile"), filepath.Join(home, ".cursor/mcp.json")
			write(t, target, c.before)
			check(t, os.Symlink(target, link))
			_, err := connect(t, "cursor", "yes\n")
			check(t, err)
			if got := read(t, target); got != c.after {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.after)
			}
		})
	}
}

func TestConnectLeavesAFileThatItCannotRead(t *testing.T) {
	path := filepath.Join(configuredUser(t), ".cursor/mcp.json")
	for _, text := range []string{`{"mcpServers": {`, `[]`, `{"mcpServers": []}`} {
		write(t, path, text)
		_, err := connect(t, "cursor", "y\n")
		wantText(t, err, "left as it is")
		if read(t, path) != text {
			t.Errorf("%s was changed", text)
		}
	}
}

func TestConnectToClaudeCode(t *testing.T) {
	home := configuredUser(t)
	t.Setenv("PATH", filepath.Join(home, "bin"))
	_, err := connect(t, "claude-code", "y\n")
	wantText(t, err, "not on the PATH")

	write(t, filepath.Join(home, "bin/claude"), "#!/bin/sh\nprintf '<%s>' \"$@\" > \"$HOME/arguments\"\n")
	settings := filepath.Join(home, ".claude/settings.json")
	const before = `{"model": "m", "permissions": {"deny": ["WebFetch", "Bash(sqlward:*)"]}}`
	write(t, settings, before)
	output, err := connect(t, "claude-code", "y\nn\n")
	check(t, err)
	wantText(t, output, "claude mcp add --scope user sqlward -- '/opt/my tools/sqlward' mcp --role agent")
	wantText(t, read(t, filepath.Join(home, "arguments")), "<mcp><add><--scope><user><sqlward><--></opt/my tools/sqlward><mcp><--role><agent>")
	wantText(t, read(t, settings), before)

	_, err = connect(t, "claude-code", "y\ny\n")
	check(t, err)
	var after struct {
		Model       string
		Permissions struct{ Deny []string }
	}
	check(t, json.Unmarshal([]byte(read(t, settings)), &after))
	wantText(t, after, "{m {[WebFetch Bash(sqlward:*) Bash(/opt", "Read(/"+home+"/.config/sqlward/**)", "Edit(/"+home+"/.local/state/sqlward/**)")
}

func TestConnectPrintsTheEntryForAnyClient(t *testing.T) {
	_, workspace := newUser(t)
	write(t, "shop.yaml", userConfig)
	var out strings.Builder
	agent := setup.Agent{Source: setup.Source{Config: "shop.yaml"}, Role: "reader", Access: setup.Access{SafeMode: true}}
	check(t, setup.Connect{Name: "shop", Program: "sqlward", Agent: agent}.Run(t.Context(), nil, &out, quiet))
	var printed struct {
		MCPServers map[string]struct{ Args []string }
	}
	check(t, json.Unmarshal([]byte(out.String()), &printed))
	wantText(t, printed.MCPServers["shop"].Args, "[mcp --role reader --config "+workspace+"/shop.yaml --safe-mode]")

	_, err := connect(t, "curser", "")
	wantText(t, err, `did you mean "cursor"?`)
}

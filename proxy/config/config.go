// Package config reads sqlward.yaml. It accepts nothing that it might misread,
// and reports every problem at once, each with its file and line.
package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"
)

// A Config is a checked configuration with every default filled in. Its lists are in file order.
type Config struct {
	// StateDir is an absolute path.
	StateDir string
	// State is the PostgreSQL database in which a fleet keeps its state. Empty means SQLite under StateDir.
	State       Secret
	MCP         MCP
	Admin       Admin
	TLS         TLS
	Audit       Audit
	Approvals   Approvals
	Connections []*Connection
	Roles       []*Role
}

// MCP configures the Streamable HTTP front.
type MCP struct {
	// Listen is a host and port, or empty for no HTTP front.
	Listen string
}

// Admin configures the listener for people and operators.
type Admin struct {
	// Listen is a host and port, or empty for none.
	Listen string
	// URL is the console's address in a browser, with no path, if that is not Listen.
	URL string
}

// A File is the text of a config file. Relative paths in it start from the folder of Name.
type File struct {
	Name string
	Data []byte
	// Pinned holds, by path, text to use in place of what included files hold by now.
	Pinned map[string][]byte
}

// Load reads and checks the file at path.
func Load(path string) (*Config, error) {
	file, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Combine(file)
}

// ReadFile reads a config file without checking it.
func ReadFile(path string) (File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return File{}, fmt.Errorf("cannot read the config: %w", err)
	}
	return File{Name: path, Data: data}, nil
}

// Parse checks data as the text of the file called name.
func Parse(name string, data []byte) (*Config, error) {
	return Combine(File{Name: name, Data: data})
}

// Combine reads one or more files as one config. Each adds connections, roles, and grants to the roles before it;
// for state_dir, mcp, admin, tls, and a role's secret and limits, the last file that has the key wins.
// The error is of type Errors.
func Combine(files ...File) (*Config, error) {
	b := &builder{listeners: map[string]listener{}, secrets: map[string]value{}}
	var roles []entry
	var start value
	for _, file := range files {
		root, ok := b.problems.open(file)
		if !ok {
			return nil, b.problems
		}
		start = root
		root.fields(map[string]func(value){
			"state_dir":   func(v value) { b.config.StateDir = v.path() },
			"state":       b.readState,
			"mcp":         b.readMCP,
			"admin":       b.readAdmin,
			"audit":       b.readAudit,
			"tls":         b.readTLS,
			"approvals":   b.readApprovals,
			"connections": b.readConnections,
			"roles":       func(v value) { roles = append(roles, v.entries()...) },
		})
	}
	// Roles refer to connections, wherever those stand.
	for _, role := range roles {
		b.readRole(role)
	}
	if len(b.problems) == 0 {
		b.finish(start)
	}
	if len(b.problems) > 0 {
		return nil, b.problems.sorted()
	}
	return &b.config, nil
}

// Role finds a role by name. It gives nil if there is none.
func (c *Config) Role(name string) *Role {
	if i := slices.IndexFunc(c.Roles, func(r *Role) bool { return r.Name == name }); i >= 0 {
		return c.Roles[i]
	}
	return nil
}

// Connection finds a connection by name. It gives nil if there is none.
func (c *Config) Connection(name string) *Connection {
	if i := slices.IndexFunc(c.Connections, func(c *Connection) bool { return c.Name == name }); i >= 0 {
		return c.Connections[i]
	}
	return nil
}

// RoleNames are in file order.
func (c *Config) RoleNames() (names []string) {
	for _, role := range c.Roles {
		names = append(names, role.Name)
	}
	return names
}

// ConnectionNames are in file order.
func (c *Config) ConnectionNames() (names []string) {
	for _, connection := range c.Connections {
		names = append(names, connection.Name)
	}
	return names
}

// DefaultStateDir is the user's state folder, which holds the state of any config that names no other.
func DefaultStateDir() (string, error) {
	return userDir("XDG_STATE_HOME", ".local/state")
}

// UserDir is the folder of the user's own config files.
func UserDir() (string, error) {
	return userDir("XDG_CONFIG_HOME", ".config")
}

func userDir(variable, underHome string) (string, error) {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "sqlward"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find your home folder: %w", err)
	}
	return filepath.Join(home, underHome, "sqlward"), nil
}

// A builder gathers a config from its files, and what is wrong with them.
type builder struct {
	config    Config
	problems  Errors
	listeners map[string]listener // by key
	secrets   map[string]value    // by role
}

func (b *builder) readState(v value) {
	var store Connection
	if store.readUpstream(v); store.Engine == MySQL {
		v.fail("a fleet's state must be in PostgreSQL")
	}
	b.config.State = store.Upstream
}

func (b *builder) readMCP(v value) {
	v.fields(map[string]func(value){
		"listen": func(v value) { b.config.MCP.Listen = b.readListen(v) },
	})
}

func (b *builder) readAdmin(v value) {
	v.fields(map[string]func(value){
		"listen": func(v value) { b.config.Admin.Listen = b.readListen(v) },
		"url":    func(v value) { b.config.Admin.URL = readOrigin(v) },
	})
}

// finish checks for what is missing. It runs on a config that is otherwise sound, since a mistyped key would also look missing.
func (b *builder) finish(root value) {
	root.node = &yaml.Node{Line: 1}
	if len(b.config.Connections) == 0 {
		root.fail("there are no connections: add one under connections, or run `sqlward init URL`")
	}
	if len(b.config.Roles) == 0 {
		root.fail("there are no roles, so nobody could log in: add one under roles")
	}
	b.checkExposure()
	if b.config.StateDir == "" {
		var err error
		if b.config.StateDir, err = DefaultStateDir(); err != nil {
			root.fail("set state_dir: %v", err)
		}
	}
}

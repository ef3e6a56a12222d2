package config

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// An Engine is a family of database servers that share a protocol.
type Engine string

// The engines. MySQL includes MariaDB.
const (
	Postgres Engine = "postgres"
	MySQL    Engine = "mysql"
)

// A Connection is a database that sqlward stands in front of.
type Connection struct {
	Name   string
	Engine Engine
	// Upstream is the connection string. For PostgreSQL it is in a form that pgconn.ParseConfig takes.
	Upstream Secret
	// MySQL is the upstream taken apart. It is nil for PostgreSQL.
	MySQL *MySQLUpstream
	// Listen is the host and port for wire clients, or empty for none.
	Listen    string
	Sensitive []policy.SensitiveRule
	// Cleared are the rules with policy.NoMask, for columns that only look sensitive.
	Cleared []policy.SensitiveRule
	// DetectSensitive also masks the columns that look sensitive, whenever they appear.
	DetectSensitive bool
	// StartsOff says that it is not shared until a person turns it on.
	StartsOff bool
	// FixedPassword is the value of the password key.
	FixedPassword Secret

	passwordCommand *passwordCommand
}

// Password gives the password that the password or password_command key supplies.
// If ok is false the connection has neither, and the one in the upstream holds.
func (c *Connection) Password(ctx context.Context) (password string, ok bool, err error) {
	if c.passwordCommand == nil {
		return string(c.FixedPassword), c.FixedPassword != "", nil
	}
	secret, err := c.passwordCommand.get(ctx)
	return string(secret), err == nil, err
}

// RunsCommand reports whether the connection has a password_command.
func (c *Connection) RunsCommand() bool { return c.passwordCommand != nil }

// SameUpstream reports whether two connections reach and read the same database in the same way.
func (c *Connection) SameUpstream(other *Connection) bool {
	a, b := c.passwordCommand, other.passwordCommand
	sameCommand := a == b || a != nil && b != nil && a.dir == b.dir && slices.Equal(a.argv, b.argv)
	return c.Upstream == other.Upstream && c.FixedPassword == other.FixedPassword && sameCommand && c.DetectSensitive == other.DetectSensitive
}

func (b *builder) readConnections(v value) {
	for _, e := range v.entries() {
		e.checkName()
		if b.config.Connection(e.name) != nil {
			e.key.fail("another file already has a connection named %q: rename one", e.name)
		}
		b.config.Connections = append(b.config.Connections, b.readConnection(e))
	}
}

func (b *builder) readConnection(e entry) *Connection {
	c := &Connection{Name: e.name}
	present := e.value.fields(map[string]func(value){
		"upstream":         c.readUpstream,
		"listen":           func(v value) { c.Listen = b.readListen(v) },
		"sensitive":        c.readSensitive,
		"detect_sensitive": func(v value) { c.DetectSensitive = v.boolean() },
		"shared":           func(v value) { c.StartsOff = !v.boolean() },
		"password":         func(v value) { c.FixedPassword = readSecret(v) },
		"password_command": func(v value) { c.passwordCommand = readPasswordCommand(v) },
	})
	if !slices.Contains(present, "upstream") {
		e.key.fail("%q needs an upstream, such as postgres://user@host/database", e.name)
	}
	if c.FixedPassword != "" && c.passwordCommand != nil {
		e.key.fail("%q has both password and password_command: keep one", e.name)
	}
	return c
}

func (c *Connection) readUpstream(v value) {
	if text, ok := v.word(); ok {
		if err := c.setUpstream(text); err != nil {
			v.fail("%v", err)
		}
	}
}

func (c *Connection) readSensitive(v value) {
	var clearedAt []value
	for _, e := range v.entries() {
		mask := oneOf(e.value, append(slices.Clone(policy.Masks), policy.NoMask)...)
		if column, ok := readColumn(e.key); ok && mask == policy.NoMask {
			c.Cleared, clearedAt = append(c.Cleared, policy.SensitiveRule{Column: column, Mask: mask}), append(clearedAt, e.key)
		} else if ok {
			c.Sensitive = append(c.Sensitive, policy.SensitiveRule{Column: column, Mask: mask})
		}
	}
	for i, cleared := range c.Cleared {
		column := cleared.Column
		masks := slices.IndexFunc(c.Sensitive, func(rule policy.SensitiveRule) bool { return mayOverlap(rule.Column, column) })
		if masks >= 0 && !strings.Contains(column.String(), "*") {
			clearedAt[i].fail("%s would still be masked by the rule %s: narrow that rule, or list the column under a role's reveal", column, c.Sensitive[masks].Column)
		}
	}
}

func readSecret(v value) Secret {
	text, _ := v.filled()
	return Secret(text)
}

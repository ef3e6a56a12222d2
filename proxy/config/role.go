package config

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sqlward/sqlward/policy"
)

// A Role is an agent or a person who may log in.
type Role struct {
	Name string
	// Secret is the wire password and the MCP bearer token. No two roles share one.
	Secret Secret
	Limits policy.Limits
	// Elicit lets the user of the role's MCP client approve its proposals.
	Elicit bool

	grants map[string]*policy.Role // by connection
}

// On gives what the role may do on a connection, or nil if it is granted nothing there. It is the same pointer each time.
func (r *Role) On(connection string) *policy.Role { return r.grants[connection] }

// mostCount is the highest limit. It is exact as a float and leaves room for sums.
const mostCount = 1 << 53

var defaultLimits = policy.Limits{
	Rows:            1000,
	Bytes:           8 << 20,
	Time:            10 * time.Second,
	ScanRows:        1_000_000,
	ChangedRows:     1000,
	Connections:     20,
	IdleTransaction: time.Minute,
}

var actions = []policy.Action{policy.Insert, policy.Update, policy.Delete, policy.DDL, policy.Destructive, policy.Other}

// readRole reads a role, or adds to the one of that name in an earlier file. The secret and the
// limits are the whole role's; the other keys hold on the connections that this entry grants.
func (b *builder) readRole(e entry) {
	e.checkName()
	role := b.config.Role(e.name)
	isNew := role == nil
	if isNew {
		role = &Role{Name: e.name, Limits: defaultLimits, grants: map[string]*policy.Role{}}
		b.config.Roles = append(b.config.Roles, role)
	}
	rules := policy.Role{Name: e.name, Mode: policy.ReadOnly}
	var tables map[string][]policy.TablePattern
	var statements value
	var match []value
	present := e.value.fields(map[string]func(value){
		"secret":     func(v value) { b.readRoleSecret(v, role) },
		"mode":       func(v value) { rules.Mode = oneOf(v, policy.Strict, policy.ReadOnly, policy.Confirm, policy.Write) },
		"statements": func(v value) { statements = v },
		"tables":     func(v value) { tables = b.readGrants(v, role) },
		"functions":  func(v value) { rules.Functions = readList(v.items(), readFunction) },
		"reveal":     func(v value) { rules.Reveal = readList(v.items(), readColumn) },
		"match":      func(v value) { match = v.items() },
		"catalog":    func(v value) { rules.Catalog = v.boolean() },
		"elicit":     func(v value) { role.Elicit = v.boolean() },
		"limits":     func(v value) { readLimits(v, &role.Limits) },
	})
	if isNew && !slices.Contains(present, "secret") {
		e.key.fail("%q needs a secret, which is its password and its bearer token", e.name)
	}
	// These two depend on other keys, in whichever order those came.
	if statements.node != nil {
		rules.Statements = readStatements(statements, rules.Mode)
	}
	rules.Match = readList(match, func(v value) (policy.ColumnPattern, bool) { return b.readMatch(v, tables) })

	for connection := range tables {
		rules.Tables = tables[connection]
		role.grants[connection] = new(rules)
	}
	for _, grant := range role.grants {
		grant.Limits = role.Limits
	}
}

func (b *builder) readRoleSecret(v value, role *Role) {
	role.Secret, b.secrets[role.Name] = readSecret(v), v
	if text := string(role.Secret); text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl) {
		v.fail("it has a line break, or a space at one end, which a bearer token cannot carry")
	}
	for _, other := range b.config.Roles {
		if other != role && role.Secret != "" && other.Secret == role.Secret {
			v.fail("the role %q has the same secret; each needs its own, since the secret tells them apart", other.Name)
		}
	}
}

// readGrants gives the tables by connection, leaving out those with none.
func (b *builder) readGrants(v value, role *Role) map[string][]policy.TablePattern {
	known := b.config.ConnectionNames()
	if !v.isMapping() {
		v.fail("list the tables under the name of their connection, as in `tables: {%s: [orders]}`", append(known, "shop")[0])
		return nil
	}
	grants := map[string][]policy.TablePattern{}
	for _, e := range v.entries() {
		if err := CheckName("connection", e.name, known); err != nil {
			e.key.fail("%v", err)
		}
		if role.On(e.name) != nil {
			e.key.fail("another file already grants this role tables on %q", e.name)
		}
		if tables := readTables(e.value); len(tables) > 0 {
			grants[e.name] = tables
		}
	}
	return grants
}

func readStatements(v value, mode policy.Mode) map[policy.Action]policy.Decision {
	decisions := map[policy.Action]policy.Decision{}
	readers := map[string]func(value){}
	for _, action := range actions {
		readers[string(action)] = func(v value) {
			decision := oneOf(v, policy.Allow, policy.Ask, policy.Deny)
			switch {
			case action == policy.Other && decision == policy.Allow:
				v.fail("what sqlward cannot analyse can be ask or deny, never allow")
			case mode == policy.Strict && (decision == policy.Allow || decision == policy.Ask):
				v.fail("a strict role only reads: remove this, or choose another mode")
			}
			decisions[action] = decision
		}
	}
	v.fields(readers)
	return decisions
}

func readLimits(v value, limits *policy.Limits) {
	v.fields(map[string]func(value){
		"rows":                  func(v value) { limits.Rows = v.count(mostCount) },
		"bytes":                 func(v value) { limits.Bytes = v.size() },
		"time":                  func(v value) { limits.Time = v.duration() },
		"scan_rows":             func(v value) { limits.ScanRows = v.count(mostCount) },
		"changed_rows":          func(v value) { limits.ChangedRows = v.count(mostCount) },
		"connections":           func(v value) { limits.Connections = int(v.count(math.MaxInt32)) },
		"rows_per_hour":         func(v value) { limits.RowsPerHour = v.count(mostCount) },
		"statements_per_minute": func(v value) { limits.StatementsPerMinute = v.count(mostCount) },
		"idle_transaction":      func(v value) { limits.IdleTransaction = v.duration() },
	})
}

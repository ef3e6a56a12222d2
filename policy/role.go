package policy

import "time"

// A Role is what one agent or person may do on one connection.
type Role struct {
	Name string
	Mode Mode
	// Statements overrides the mode's decision for an action.
	Statements map[Action]Decision
	Tables     []TablePattern
	// Within narrows Tables to the places that a person has chosen.
	Within *Places
	// Functions are the non-built-in functions that it may call, as name or schema.name.
	Functions []string
	// Reveal lists the sensitive columns that it sees as they are.
	Reveal []ColumnPattern
	// Match lists the pseudonym columns that it may group, de-duplicate, test for NULL and equate with each other.
	Match []ColumnPattern
	// Catalog lets it query the schema catalogs itself.
	Catalog bool
	Limits  Limits
}

// A Mode sets a role's decision for every action at once.
type Mode string

// The modes, from the narrowest to the widest.
const (
	Strict   Mode = "strict"
	ReadOnly Mode = "read_only"
	Confirm  Mode = "confirm"
	Write    Mode = "write"
)

// An Action is a kind of change.
type Action string

// The actions, named as in the config file.
const (
	Insert      Action = "insert"
	Update      Action = "update"
	Delete      Action = "delete"
	DDL         Action = "ddl"
	Destructive Action = "destructive"
	Other       Action = "other"
)

// A Decision is what becomes of a statement.
type Decision string

// The decisions, named as in the config file.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Limits bound one statement, apart from Connections, which counts a role's open sessions.
type Limits struct {
	Rows        int64
	Bytes       int64
	Time        time.Duration
	ScanRows    int64
	ChangedRows int64
	Connections int
	// IdleTransaction is how long a client may hold a transaction open without sending anything.
	IdleTransaction time.Duration
	// The budgets hold across all of a role's sessions. Zero means that there is none.
	RowsPerHour, StatementsPerMinute int64
}

// Decide gives the role's decision for an action.
func (r *Role) Decide(action Action) Decision {
	if decision, named := r.Statements[action]; named {
		return decision
	}
	changesRows := action == Insert || action == Update || action == Delete
	switch {
	case r.Mode == Confirm && action != Destructive:
		return Ask
	case r.Mode == Write && changesRows:
		return Allow
	}
	return Deny
}

// MayMigrate reports whether the role's DDL runs without approval, and no part of a migration could become a proposal instead.
func (r *Role) MayMigrate() bool {
	return r.Decide(DDL) == Allow && r.Decide(Update) != Ask && r.Decide(Destructive) != Ask && r.Decide(Other) != Ask
}

// MayWrite reports whether any change of the role's runs without approval.
func (r *Role) MayWrite() bool {
	for _, action := range []Action{Insert, Update, Delete, DDL, Destructive} {
		if r.Decide(action) == Allow {
			return true
		}
	}
	return false
}

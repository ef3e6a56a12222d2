package setup

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

// Access is the flags that choose the mode for a bare URL, and that can only narrow a role from a file.
type Access struct {
	ReadOnly, SafeMode, AllowWrite, AllowDrop bool
}

// narrows reports whether the flags take something away from a role.
func (a Access) narrows() bool { return a.ReadOnly || a.SafeMode }

func (a Access) check() error {
	if a.narrows() && (a.AllowWrite || a.AllowDrop) {
		return errors.New("--read-only and --safe-mode cannot go with --allow-write or --allow-drop")
	}
	return nil
}

func (a Access) mode() policy.Mode {
	switch {
	case a.SafeMode:
		return policy.Strict
	case a.ReadOnly:
		return policy.ReadOnly
	case a.AllowWrite:
		return policy.Write
	}
	return policy.Confirm
}

func grantsOf(cfg *config.Config, name string) (grants []*policy.Role) {
	role := cfg.Role(name)
	if role == nil {
		return nil
	}
	for _, connection := range cfg.Connections {
		if grant := role.On(connection.Name); grant != nil {
			grants = append(grants, grant)
		}
	}
	return grants
}

// checkFits refuses flags that ask for more than a role has.
func (a Access) checkFits(grants []*policy.Role, role *config.Role) error {
	const tooWide = "%s asks for more than the role %q has, and flags only narrow a role: set `%s` in the config instead"
	if a.AllowWrite && !slices.ContainsFunc(grants, (*policy.Role).MayWrite) {
		return fmt.Errorf(tooWide, "--allow-write", role.Name, "mode: write")
	}
	mayDrop := func(grant *policy.Role) bool { return grant.Decide(policy.Destructive) != policy.Deny }
	if a.AllowDrop && !slices.ContainsFunc(grants, mayDrop) {
		return fmt.Errorf(tooWide, "--allow-drop", role.Name, "statements: {destructive: ask}")
	}
	return nil
}

// Narrow applies the flags to a role of a config that is not yet in use, if it has that role.
func (a Access) Narrow(cfg *config.Config, role string) {
	for _, grant := range grantsOf(cfg, role) {
		if a.narrows() && grant.Mode != policy.Strict {
			grant.Mode, grant.Statements = a.mode(), nil
		}
	}
}

func (a Access) narrowingFlags() []string {
	switch {
	case a.SafeMode:
		return []string{"--safe-mode"}
	case a.ReadOnly:
		return []string{"--read-only"}
	}
	return nil
}

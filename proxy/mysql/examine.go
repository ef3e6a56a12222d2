package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

const (
	examineViewsSQL    = `SELECT table_schema, table_name FROM information_schema.views WHERE security_type = 'INVOKER'`
	examineRoutinesSQL = `
		SELECT routine_schema, routine_name, '', security_type, routine_definition FROM information_schema.routines
		WHERE routine_schema NOT IN ` + catalogSystemSchemas + ` ORDER BY 1, 2`
	examineTriggersSQL = `
		SELECT event_object_schema, trigger_name, event_object_table, 'DEFINER', action_statement FROM information_schema.triggers
		WHERE event_object_schema NOT IN ` + catalogSystemSchemas + ` ORDER BY 1, 2`

	quotedName = "`(?:[^`]|``)*`"
)

// serverPowers are the global privileges, short of a superuser's, with which an account could do harm beyond its tables.
var serverPowers = []string{
	"CREATE USER", "GRANT OPTION", "SHUTDOWN", "REPLICATION SLAVE", "SYSTEM_VARIABLES_ADMIN", "ROLE_ADMIN", "CONNECTION_ADMIN",
	"CONNECTION ADMIN", "SET_USER_ID", "SET_ANY_DEFINER", "SET USER", "BINLOG_ADMIN", "BINLOG ADMIN",
}

func (i *inspector) Examine(ctx context.Context, catalog *policy.Catalog) (*engine.Examination, error) {
	e := &engine.Examination{
		Link: engine.LinkOf(i.conn.Conn.Conn, i.engine.connection.MySQL.TLS), PlansNeedRead: true,
		Holds: map[*policy.Relation]engine.Rights{}, Invoked: map[*policy.Relation]bool{},
	}
	find := func(schema, name string) *policy.Relation { return engine.FindRelation(catalog, schema, name) }
	addRoutine := func(row textRow) {
		e.Routines = append(e.Routines, &engine.Routine{Schema: row[0], Name: row[1], Table: find(row[0], row[2]), Definer: row[3] == "DEFINER", Body: row[4]})
	}
	var held heldGrants
	for _, query := range []struct {
		sql   string
		visit func(textRow)
	}{
		{"SELECT current_user()", func(row textRow) { e.Account = row[0] }},
		{partialRevokesSQL, func(row textRow) { held.literalNames = row[1] == "ON" }},
		{"SHOW GRANTS", func(row textRow) { held.add(row[0]) }},
		{examineViewsSQL, func(row textRow) { e.Invoked[find(row[0], row[1])] = true }},
		{examineRoutinesSQL, addRoutine},
		{examineTriggersSQL, addRoutine},
	} {
		// The tables that are locked are not in the catalog either.
		if err := i.each(ctx, query.sql, query.visit); err != nil && (!errors.Is(err, errLocked) || !catalog.Incomplete) {
			return nil, fmt.Errorf("examine the account: %w", err)
		}
	}
	// An account that can write to the grant tables can give itself the rest.
	e.Superuser = held.global("SUPER") || held.on("mysql", "user")&engine.ChangeRows != 0
	if held.global("FILE") {
		e.FileAccess = []string{"FILE"}
	}
	e.Powers = slices.DeleteFunc(slices.Clone(serverPowers), func(power string) bool { return !slices.Contains(held.globals, power) })
	for _, relation := range catalog.Relations {
		e.Holds[relation] = held.on(relation.Schema, relation.Name)
	}
	return e, nil
}

// heldGrants is what SHOW GRANTS says, which includes the session's active roles.
type heldGrants struct {
	// literalNames says that _ and % in a database's name are no wildcards.
	literalNames bool
	globals      []string
	tables       map[engine.Name]engine.Rights
	// wide are the grants on every database or on those that match, and their partial revokes.
	wide []wideGrant
}

type wideGrant struct {
	databases *regexp.Regexp
	rights    engine.Rights
	revoked   bool
}

var (
	grantLine  = lazyRegexp(`^(GRANT|REVOKE) ([A-Z0-9_, ]+) ON (\*|` + quotedName + `)\.(\*|` + quotedName + `) (?:TO|FROM) `)
	columnList = lazyRegexp(` \(` + quotedName + `(?:, ` + quotedName + `)*\)`)
)

func (h *heldGrants) add(line string) {
	parts := grantLine().FindStringSubmatch(columnList().ReplaceAllString(line, ""))
	if parts == nil { // a role, a routine or a proxy user
		return
	}
	names, database, table := strings.Split(strings.ReplaceAll(parts[2], ", ", ","), ","), parts[3], parts[4]
	var rights engine.Rights
	for _, privilege := range heldPrivileges {
		if slices.Contains(names, privilege.Name) || names[0] == allPrivileges {
			rights |= privilege.Right
		}
	}
	switch {
	case table != "*":
		if h.tables == nil {
			h.tables = map[engine.Name]engine.Rights{}
		}
		h.tables[engine.Name{Schema: unquoted(database), Name: unquoted(table)}] |= rights
	case database != "*":
		h.wide = append(h.wide, wideGrant{h.databasePattern(unquoted(database)), rights, parts[1] == "REVOKE"})
	default:
		if h.globals = append(h.globals, names...); strings.HasSuffix(line, " WITH GRANT OPTION") {
			h.globals = append(h.globals, "GRANT OPTION")
		}
		h.wide = append(h.wide, wideGrant{databases: regexp.MustCompile(""), rights: rights})
	}
}

const allPrivileges = "ALL PRIVILEGES"

func unquoted(name string) string { return strings.ReplaceAll(name[1:len(name)-1], "``", "`") }

// likeToRegexp works on a name that regexp.QuoteMeta has been through.
var likeToRegexp = strings.NewReplacer(`\\\\`, `\\`, `\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")

func (h *heldGrants) databasePattern(name string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(name, "?"))
	if !h.literalNames {
		pattern = likeToRegexp.Replace(pattern)
	}
	return regexp.MustCompile("(?s)^" + pattern + "$")
}

func (h *heldGrants) global(privilege string) bool {
	return slices.Contains(h.globals, privilege) || slices.Contains(h.globals, allPrivileges)
}

func (h *heldGrants) on(database, table string) engine.Rights {
	var granted, revoked engine.Rights
	for _, grant := range h.wide {
		if matches := grant.databases.MatchString(database); matches && grant.revoked {
			revoked |= grant.rights
		} else if matches {
			granted |= grant.rights
		}
	}
	return granted&^revoked | h.tables[engine.Name{Schema: database, Name: table}]
}

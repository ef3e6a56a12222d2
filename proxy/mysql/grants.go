package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

const partialRevokesSQL = `SHOW VARIABLES LIKE 'partial_revokes'`

var heldPrivileges = []engine.Privilege{
	{Right: engine.Read, Name: "SELECT"}, {Right: engine.Insert, Name: "INSERT"}, {Right: engine.Update, Name: "UPDATE"},
	{Right: engine.Delete, Name: "DELETE"}, {Right: engine.Drop, Name: "DROP"}, {Right: engine.Alter, Name: "ALTER"},
}

// The server describes to an account only what it has some privilege on, and the policy must know of a table's
// foreign keys and triggers. REFERENCES shows the first and gives no rows; only TRIGGER shows the second.
var (
	tablePrivileges = append(slices.Clone(heldPrivileges),
		engine.Privilege{Right: engine.Alter, Name: "INDEX"},
		engine.Privilege{Right: engine.See | engine.Alter, Name: "REFERENCES"},
		engine.Privilege{Right: engine.ChangeRows | engine.Watch, Name: "TRIGGER"},
	)
	showView = engine.Privilege{Right: engine.Read, Name: "SHOW VIEW"}
)

var wildcardEscaper = strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`)

// Grants has nothing for the schema's version or for KILL QUERY, which any account may do to its own sessions.
func (i *inspector) Grants(ctx context.Context, account string, needs *engine.Needs) ([]string, error) {
	partialRevokes, err := i.Query(ctx, partialRevokesSQL)
	if err != nil {
		return nil, err
	}
	user, host := account, "%"
	if at := strings.LastIndexByte(account, '@'); at >= 0 {
		user, host = account[:at], account[at+1:]
	}
	var lines []string
	grant := func(privileges []string, object string) {
		if len(privileges) > 0 {
			lines = append(lines, fmt.Sprintf("GRANT %s ON %s TO %s@%s;", strings.Join(privileges, ", "), object, protocol.QuoteName(user), protocol.QuoteName(host)))
		}
	}
	onWhole := map[string][]string{}
	for _, schema := range needs.Catalog.Schemas {
		privileges := needs.Schemas[schema].Names(append(slices.Clip(tablePrivileges), showView))
		if needs.Creates[schema] {
			privileges = append(privileges, "CREATE", "CREATE VIEW")
		}
		onWhole[schema] = privileges
		if len(partialRevokes) == 0 || partialRevokes[0][1] != "ON" {
			schema = wildcardEscaper.Replace(schema)
		}
		grant(privileges, protocol.QuoteName(schema)+".*")
	}
	sequences := sequencesOf(needs)
	for _, relation := range needs.Catalog.Relations {
		rights, privileges := needs.Beyond(relation), tablePrivileges
		if relation.IsView() {
			privileges = append(slices.Clip(privileges), showView)
		} else if sequences[relation] {
			rights, privileges = engine.Read|engine.Insert, heldPrivileges
		}
		// One privilege serves several rights, so the database's may have it under another.
		missing := slices.DeleteFunc(rights.Names(privileges), func(name string) bool { return slices.Contains(onWhole[relation.Schema], name) })
		grant(missing, protocol.QuoteName(relation.Schema)+"."+protocol.QuoteName(relation.Name))
	}
	for _, name := range slices.SortedFunc(maps.Keys(needs.Functions), engine.Name.Compare) {
		if slices.ContainsFunc(needs.Catalog.Functions, func(f *policy.Function) bool { return engine.Name{Schema: f.Schema, Name: f.Name} == name }) {
			grant([]string{"EXECUTE"}, "FUNCTION "+protocol.QuoteName(name.Schema)+"."+protocol.QuoteName(name.Name))
		}
	}
	return lines, nil
}

// sequencesOf finds MariaDB's sequences that the defaults of the written tables draw on.
func sequencesOf(needs *engine.Needs) map[*policy.Relation]bool {
	used := map[*policy.Relation]bool{}
	for _, sequence := range needs.Catalog.Relations {
		if sequence.Kind != policy.Sequence {
			continue
		}
		call := "nextval(" + protocol.QuoteName(sequence.Schema) + "." + protocol.QuoteName(sequence.Name) + ")"
		for table, rights := range needs.Tables {
			if rights&(engine.Insert|engine.Update) != 0 && slices.ContainsFunc(table.Columns, func(c policy.Column) bool { return strings.Contains(c.Default, call) }) {
				used[sequence] = true
			}
		}
	}
	return used
}

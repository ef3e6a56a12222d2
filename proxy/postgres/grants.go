package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// Any account reads the catalog, counts its changed rows and cancels its own statements, so none of that is granted.
var tablePrivileges = []engine.Privilege{
	{Right: engine.Read, Name: "SELECT"}, {Right: engine.Insert, Name: "INSERT"}, {Right: engine.Update, Name: "UPDATE"},
	{Right: engine.Delete, Name: "DELETE"}, {Right: engine.Drop, Name: "TRUNCATE"},
}

const (
	grantVersionSQL = `SELECT current_setting('server_version_num')`

	// An identity column needs no grant on its sequence, but a serial one does.
	grantSequencesSQL = `
SELECT DISTINCT a.adrelid, n.nspname, d.refobjid::regclass::text
FROM pg_attrdef a JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid AND d.refclassid = 'pg_class'::regclass
JOIN pg_class s ON s.oid = d.refobjid AND s.relkind = 'S' JOIN pg_namespace n ON n.oid = s.relnamespace ORDER BY 3`

	// The functions of a table's defaults and constraints run for whoever writes to it.
	grantFunctionsSQL = `
SELECT p.oid::regprocedure::text, n.nspname, p.proname, ARRAY(
  SELECT coalesce(a.adrelid, c.conrelid) FROM pg_depend d
  LEFT JOIN pg_attrdef a ON d.classid = 'pg_attrdef'::regclass AND a.oid = d.objid
  LEFT JOIN pg_constraint c ON d.classid = 'pg_constraint'::regclass AND c.oid = d.objid
  WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid AND coalesce(a.adrelid, c.conrelid) IS NOT NULL)
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE p.oid >= 16384 ORDER BY 1`

	// firstWithParameterGrants is PostgreSQL 15.
	firstWithParameterGrants = 150000
)

// A grantScript gathers the statements for one database.
type grantScript struct {
	needs   *engine.Needs
	account string
	// schemas are those that anything granted lies in.
	schemas              map[string]bool
	sequences, functions []string
	version              int
	lines                []string
}

func (i *inspector) Grants(ctx context.Context, account string, needs *engine.Needs) ([]string, error) {
	g := &grantScript{needs: needs, account: quoted(account), schemas: map[string]bool{}}
	stored := map[int]bool{}
	for relation, rights := range needs.Tables {
		stored[int(relation.ID)] = rights&(engine.Insert|engine.Update) != 0
	}
	err := readAll(ctx, i.conn, []catalogQuery{
		{catalogSettingsSQL, nil},
		{grantVersionSQL, func(r *catalogRow) { g.version = r.number() }},
		{grantSequencesSQL, func(r *catalogRow) {
			if stored[r.number()] {
				g.schemas[r.text()] = true
				g.sequences = append(g.sequences, r.text())
			}
		}},
		{grantFunctionsSQL, func(r *catalogRow) {
			signature, schema, name, tables := r.text(), r.text(), r.text(), r.numbers()
			if needs.Functions[engine.Name{Schema: schema, Name: name}] || slices.ContainsFunc(tables, func(id int) bool { return stored[id] }) {
				g.schemas[schema], g.functions = true, append(g.functions, signature)
			}
		}},
	})
	if err != nil {
		return nil, fmt.Errorf("find the sequences and functions: %w", err)
	}
	g.write()
	return g.lines, nil
}

func (g *grantScript) write() {
	g.grant("CONNECT", "DATABASE", quoted(g.needs.Catalog.Database))
	byPrivileges, owned := g.groupTables()
	// A schema that the account cannot use drops out of its search path.
	for _, schema := range slices.Concat(g.needs.Catalog.SearchPath, slices.Collect(maps.Keys(g.needs.Schemas)), slices.Collect(maps.Keys(g.needs.Creates))) {
		g.schemas[schema] = true
	}
	g.grant("USAGE", "SCHEMA", quotedKeys(g.schemas)...)
	g.grant("CREATE", "SCHEMA", quotedKeys(g.needs.Creates)...)
	for _, schema := range slices.Sorted(maps.Keys(g.needs.Schemas)) {
		privileges := strings.Join(g.needs.Schemas[schema].Names(tablePrivileges), ", ")
		g.grant(privileges, "ALL TABLES IN SCHEMA", quoted(schema))
		g.lines = append(g.lines, fmt.Sprintf("ALTER DEFAULT PRIVILEGES IN SCHEMA %s GRANT %s ON TABLES TO %s;", quoted(schema), privileges, g.account))
	}
	for _, privileges := range slices.Sorted(maps.Keys(byPrivileges)) {
		g.grant(privileges, "TABLE", byPrivileges[privileges]...)
	}
	g.grant("USAGE", "SEQUENCE", slices.Compact(g.sequences)...)
	g.grant("EXECUTE", "ROUTINE", g.functions...)
	if g.version >= firstWithParameterGrants {
		g.grant("SET", "PARAMETER", "temp_file_limit")
	}
	if owned != "" {
		g.lines = append(g.lines, "-- Only its owner may alter, index or drop a table. For each one that a role should, run the like of:",
			"--   "+proposal.VisibleLine(fmt.Sprintf("ALTER TABLE %s OWNER TO %s;", owned, g.account)))
	}
}

// groupTables also gives the first table, if any, that the account would have to own.
func (g *grantScript) groupTables() (byPrivileges map[string][]string, owned string) {
	byPrivileges = map[string][]string{}
	for _, relation := range g.needs.Catalog.Relations {
		name := quoted(relation.Schema, relation.Name)
		if owned == "" && g.needs.Tables[relation]&(engine.Alter|engine.Drop) != 0 && relation.Kind == policy.Table {
			owned = name
		}
		if privileges := strings.Join(g.needs.Beyond(relation).Names(tablePrivileges), ", "); privileges != "" {
			g.schemas[relation.Schema], byPrivileges[privileges] = true, append(byPrivileges[privileges], name)
		}
	}
	return byPrivileges, owned
}

func (g *grantScript) grant(privileges, kind string, objects ...string) {
	const perLine = 8
	for some := range slices.Chunk(objects, perLine) {
		g.lines = append(g.lines, fmt.Sprintf("GRANT %s ON %s %s TO %s;", privileges, kind, strings.Join(some, ", "), g.account))
	}
}

func quotedKeys(set map[string]bool) []string {
	names := slices.Sorted(maps.Keys(set))
	for i, name := range names {
		names[i] = quoted(name)
	}
	return names
}

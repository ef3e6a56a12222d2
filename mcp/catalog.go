package mcp

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

const maxSuggestions = 3

// A catalog is the granted schema of the databases that a call is about.
type catalog []*grantedDatabase

// A grantedDatabase is the granted schema of one database. On MySQL, it is that of the whole server.
type grantedDatabase struct {
	*roleapi.Schema
	*derived
	dialect dialect
	// name is empty for the connection's default database.
	name string
	// home is the database that a call named on MySQL: only its tables are listed, and they need no prefix.
	home string
}

// A table is a granted table and where it is.
type table struct {
	*roleapi.Table
	database *grantedDatabase
}

// catalog reads the database that the call names, or else all granted ones, the default first.
func (c *call) catalog(ctx context.Context) (catalog, error) {
	first, firstErr := c.openDatabase(ctx, c.connection, c.Database)
	if c.Database != "" || c.connection.Engine == roleapi.MySQL {
		return catalog{first}, firstErr
	}
	names, err := c.api.Databases(ctx, c.connection.Name)
	if err != nil || len(names) == 0 {
		return nil, cmp.Or(err, firstErr)
	}
	// The default database is missing from names if the role has grants only in others.
	var all catalog
	if firstErr == nil {
		all, names = catalog{first}, names[1:]
	}
	for _, name := range names {
		other, err := c.openDatabase(ctx, c.connection, name)
		if err != nil {
			return nil, err
		}
		all = append(all, other)
	}
	return all, nil
}

func (c *call) openDatabase(ctx context.Context, connection roleapi.Connection, name string) (*grantedDatabase, error) {
	schema, err := c.api.Schema(ctx, connection.Name, name)
	if err != nil {
		return nil, err
	}
	database := &grantedDatabase{Schema: schema, dialect: dialectOf(connection.Engine), name: name}
	if connection.Engine == roleapi.MySQL && name != "" {
		if !slices.ContainsFunc(schema.Tables, func(t roleapi.Table) bool { return t.Schema == name }) {
			return nil, roleapi.Refuse(roleapi.UnknownName, "no database %q is shared with this role; list_databases has those that are", name)
		}
		database.name, database.home = "", name
	}
	database.derived = c.derived.of(connection.Name, database.name, schema)
	return database, nil
}

// tables yields every table that the call is about.
func (c catalog) tables() iter.Seq[table] {
	return func(yield func(table) bool) {
		for _, database := range c {
			for i := range database.Tables {
				if t := database.table(i); t.inScope() && !yield(t) {
					return
				}
			}
		}
	}
}

// find looks a name up as an agent might write it: with or without its schema, quotes or capitals.
func (c catalog) find(name string) (table, error) {
	wanted := strings.NewReplacer(`"`, "", "`", "").Replace(strings.TrimSpace(name))
	rules := []func(t table) bool{
		func(t table) bool { return t.onPath() && t.Relation == wanted || t.hasFullName(wanted, equal) },
		func(t table) bool { return t.Relation == wanted || t.Relation == name },
		func(t table) bool {
			return strings.EqualFold(t.Relation, wanted) || t.hasFullName(wanted, strings.EqualFold)
		},
	}
	for _, rule := range rules {
		for _, database := range c {
			switch found := database.matching(rule); len(found) {
			case 0:
			case 1:
				return found[0], nil
			default:
				return table{}, fmt.Errorf("%q could mean %s; say which", name, sqlNames(found))
			}
		}
	}
	return table{}, c.unknownTable(wanted)
}

// unknownTable reads the same whether or not an ungranted table has the name.
func (c catalog) unknownTable(name string) error {
	wanted := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	var near []table
	for t := range c.tables() {
		if likeness(wanted, strings.ToLower(t.Relation)) > 0 {
			near = append(near, t)
		}
	}
	advice := "search_schema finds those that are"
	if len(near) > 0 {
		slices.SortStableFunc(near, func(a, b table) int {
			return cmp.Or(cmp.Compare(likeness(wanted, strings.ToLower(b.Relation)), likeness(wanted, strings.ToLower(a.Relation))),
				cmp.Compare(len(a.Relation), len(b.Relation)))
		})
		advice = "did you mean " + sqlNames(near[:min(len(near), maxSuggestions)]) + "?"
	}
	return roleapi.Refuse(roleapi.UnknownName, "no table %q is granted; %s", name, advice)
}

func (d *grantedDatabase) table(i int) table { return table{&d.Tables[i], d} }

func (d *grantedDatabase) matching(rule func(table) bool) []table {
	var found []table
	for i := range d.Tables {
		if t := d.table(i); rule(t) {
			found = append(found, t)
		}
	}
	return found
}

// named returns the target of a foreign key, which the role API has made sure is there.
func (d *grantedDatabase) named(name roleapi.Name) table {
	i, _ := slices.BinarySearchFunc(d.Tables, name, func(t roleapi.Table, name roleapi.Name) int { return t.Compare(name) })
	return d.table(min(i, len(d.Tables)-1))
}

func (t table) inScope() bool { return t.database.home == "" || t.Schema == t.database.home }

func (t table) onPath() bool {
	if t.database.home != "" {
		return t.inScope()
	}
	return t.OnPath
}

func (t table) hasFullName(name string, same func(a, b string) bool) bool {
	dot := len(t.Schema)
	return len(name) > dot && name[dot] == '.' && same(name[:dot], t.Schema) && same(name[dot+1:], t.Relation)
}

// sqlName is the shortest name that means this table in a statement.
func (t table) sqlName() string {
	d := t.database.dialect
	if t.onPath() {
		return d.name(t.Relation)
	}
	return d.name(t.Schema) + "." + d.name(t.Relation)
}

func (t table) columnNames() []string {
	var names []string
	for column := range t.Columns.All() {
		names = append(names, t.database.dialect.name(column.Name))
	}
	return names
}

func sqlNames(tables []table) string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.sqlName()
	}
	return strings.Join(names, " or ")
}

func equal(a, b string) bool { return a == b }

package sharing

import (
	"maps"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

// A Tree is all that the config grants on a connection, with what people have made of it.
type Tree struct {
	Connection string
	Access     Access
	Databases  []Database
}

// A Database has the granted tables of one database, by schema and name.
type Database struct {
	Place  policy.Place
	Tables []Table
}

// A Table is one that some roles are granted.
type Table struct {
	*policy.Relation
	Place policy.Place
	Roles []string
	// masks is the judge of a role to which nothing is revealed.
	masks *policy.Judge
}

// Mask is empty for a column that is not sensitive.
func (t Table) Mask(column int) policy.Mask { return t.masks.MaskOf(t.Relation, column) }

// Column names exactly one column of the table.
func (t Table) Column(name string) policy.ColumnPattern {
	return policy.ColumnPattern{Database: t.Place.Database, Schema: t.Schema, Table: t.Name, Column: name}
}

// Granted lists the databases of a catalog in which any of the roles has a table.
func Granted(schema *policy.Schema, roles []*policy.Role) []Database {
	masks := schema.For(&policy.Role{})
	catalog := masks.Catalog()
	grantees := map[*policy.Relation][]string{}
	for _, role := range roles {
		for _, relation := range schema.For(role).Relations() {
			grantees[relation] = append(grantees[relation], role.Name)
		}
	}
	var databases []Database
	for _, relation := range slices.SortedFunc(maps.Keys(grantees), (*policy.Relation).Compare) {
		place := policy.Place{Database: catalog.Database}
		if place.Database == "" {
			place.Schema = relation.Schema // MySQL's databases are schemas
		}
		if len(databases) == 0 || databases[len(databases)-1].Place != place {
			databases = append(databases, Database{Place: place})
		}
		last := &databases[len(databases)-1]
		last.Tables = append(last.Tables, Table{relation, policy.Place{Database: catalog.Database, Schema: relation.Schema, Table: relation.Name}, grantees[relation], masks})
	}
	return databases
}

// PlaceName writes a place with dots.
func PlaceName(place policy.Place) string { return Dotted(place.Database, place.Schema, place.Table) }

// Within bounds grants to what is shared. It is nil, which bounds nothing, unless the access is narrowed.
func (a Access) Within() *policy.Places {
	if !a.Narrowed {
		return nil
	}
	return policy.NewPlaces(a.Places)
}

// Rules are the config's sensitive columns and the marked ones.
func (a Access) Rules(connection *config.Connection) []policy.SensitiveRule {
	return slices.Concat(connection.Sensitive, connection.Cleared, a.Marked)
}

// Table finds a granted table, or gives nil.
func (t *Tree) Table(place policy.Place) *Table {
	for _, database := range t.Databases {
		if i := slices.IndexFunc(database.Tables, func(table Table) bool { return table.Place == place }); i >= 0 {
			return &database.Tables[i]
		}
	}
	return nil
}

// With gives the change that shares or withholds one database or table, and leaves the rest as it is.
func (t *Tree) With(place policy.Place, shared bool) Change {
	places := t.placesWith(place, shared)
	isPartial := func(database Database) bool { return !slices.Contains(places, database.Place) }
	if shared && !slices.ContainsFunc(t.Databases, isPartial) {
		return Widen(t.Connection)
	}
	change := NarrowTo(t.Connection, places)
	change.Summary, change.Widens = PlaceName(place)+" is no longer shared", shared
	if shared {
		change.Summary = PlaceName(place) + " is shared"
	}
	return change
}

// placesWith lists a database whole once its last table is ticked, so that the tables made in it later are shared too.
func (t *Tree) placesWith(place policy.Place, shared bool) (places []policy.Place) {
	within, moved := t.Access.Within(), policy.NewPlaces([]policy.Place{place})
	seen := map[policy.Place]bool{}
	for _, database := range t.Databases {
		var tables []policy.Place
		touched := false
		for _, table := range database.Tables {
			isShared := within.Holds(table.Place)
			if moved.Holds(table.Place) {
				isShared, touched = shared, true
			}
			if isShared {
				tables = append(tables, table.Place)
			}
			seen[table.Place], seen[policy.Place{Database: table.Place.Database, Schema: table.Place.Schema}] = true, true
		}
		if len(tables) == len(database.Tables) && (touched || within.Holds(database.Place)) {
			tables = []policy.Place{database.Place}
		}
		places, seen[database.Place] = append(places, tables...), true
	}
	// What is not in the tree just now, such as a table that is closed, stays shared.
	for _, listed := range t.Access.Places {
		if !seen[listed] && !moved.Holds(listed) {
			places = append(places, listed)
		}
	}
	return places
}

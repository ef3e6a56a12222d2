package sharing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	byName := func(a, b *policy.Relation) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	}
	for _, relation := range slices.SortedFunc(maps.Keys(grantees), byName) {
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
	return slices.Concat(connection.Sensitive, a.Marked)
}

// With gives the change that shares or withholds one database or table, and leaves the rest as it is.
// A database whose tables are then all shared is shared whole, and so are the tables made in it later.
func (t *Tree) With(place policy.Place, shared bool) Change {
	within, moved := t.Access.Within(), policy.NewPlaces([]policy.Place{place})
	var places []policy.Place
	// What is not in the tree just now, such as a table that is closed, keeps its state.
	unseen := map[policy.Place]bool{}
	for _, listed := range t.Access.Places {
		unseen[listed] = !moved.Holds(listed)
	}
	whole := 0
	for _, database := range t.Databases {
		var tables []policy.Place
		for _, table := range database.Tables {
			if isMoved := moved.Holds(table.Place); isMoved && shared || !isMoved && within.Holds(table.Place) {
				tables = append(tables, table.Place)
			}
			delete(unseen, table.Place)
			delete(unseen, policy.Place{Database: table.Place.Database, Schema: table.Schema})
		}
		delete(unseen, database.Place)
		touched := place == database.Place || policy.NewPlaces([]policy.Place{database.Place}).Holds(place)
		if len(tables) == len(database.Tables) && (touched || within.Holds(database.Place)) {
			tables, whole = []policy.Place{database.Place}, whole+1
		}
		places = append(places, tables...)
	}
	if shared && whole == len(t.Databases) {
		return Widen(t.Connection)
	}
	for _, listed := range t.Access.Places {
		if unseen[listed] {
			places = append(places, listed)
		}
	}
	change := NarrowTo(t.Connection, places)
	if change.Summary, change.Widens = PlaceName(place)+" is shared", shared; !shared {
		change.Summary = PlaceName(place) + " is no longer shared"
	}
	return change
}

// FindPlace finds the database, schema or table that a person typed. The parts before the last may be left out.
func (t *Tree) FindPlace(name string) (policy.Place, error) {
	places := map[policy.Place][]string{}
	for _, database := range t.Databases {
		places[database.Place] = []string{PlaceName(database.Place)}
		for _, table := range database.Tables {
			p := table.Place
			places[p] = []string{p.Database, p.Schema, p.Table}
			places[policy.Place{Database: p.Database, Schema: p.Schema}] = []string{p.Database, p.Schema}
		}
	}
	return find(name, "granted database or table", places)
}

// FindColumn finds the column that a person typed, as table.column or in full.
func (t *Tree) FindColumn(name string) (policy.ColumnPattern, error) {
	columns := map[policy.ColumnPattern][]string{}
	for _, database := range t.Databases {
		for _, table := range database.Tables {
			for _, column := range table.Columns {
				columns[table.Column(column.Name)] = []string{table.Place.Database, table.Schema, table.Name + "." + column.Name}
			}
		}
	}
	return find(name, "column of a granted table", columns)
}

// FindMarked finds a marked column, even one that has since been dropped.
func (a Access) FindMarked(name string) (policy.ColumnPattern, error) {
	columns := map[policy.ColumnPattern][]string{}
	for _, rule := range a.Marked {
		c := rule.Column
		columns[c] = []string{c.Database, c.Schema, c.Table + "." + c.Column}
	}
	return find(name, "marked column", columns)
}

// find picks the one candidate whose last parts spell the name. The closest spelling wins: a full name over a short one, and then the exact case.
func find[T comparable](name, what string, candidates map[T][]string) (found T, err error) {
	matches := map[string]T{}
	var shortNames []string
	best := 0
	for candidate, parts := range candidates {
		shortNames = append(shortNames, parts[len(parts)-1])
		closeness := closeness(name, parts)
		if closeness > best {
			best = closeness
			clear(matches)
		}
		if closeness == best && best > 0 {
			matches[Dotted(parts...)], found = candidate, candidate
		}
	}
	switch len(matches) {
	case 0:
		slices.Sort(shortNames)
		return found, fmt.Errorf("no %s is named %q; %s", what, name, config.Suggest(name, slices.Compact(shortNames)))
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%q could be %s; write it in full", name, strings.Join(slices.Sorted(maps.Keys(matches)), " or "))
}

func closeness(name string, parts []string) int {
	for i := range parts {
		spelt, closeness := Dotted(parts[i:]...), 1
		if !strings.EqualFold(spelt, name) {
			continue
		}
		if spelt == name {
			closeness++
		}
		if i == 0 {
			closeness += 2
		}
		return closeness
	}
	return 0
}

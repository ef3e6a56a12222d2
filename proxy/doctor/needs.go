package doctor

import (
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// actions are the kinds of change, with the right that each needs. What `other` needs can't be known.
var actions = []struct {
	policy.Action
	right engine.Rights
}{
	{policy.Insert, engine.Insert}, {policy.Update, engine.Update}, {policy.Delete, engine.Delete},
	{policy.DDL, engine.Alter}, {policy.Destructive, engine.Drop}, {policy.Other, 0},
}

// rightsOf counts a change that needs approval too, since the same account makes it.
func rightsOf(role *policy.Role) engine.Rights {
	rights := engine.Read
	for _, action := range actions {
		if role.Decide(action.Action) != policy.Deny {
			rights |= action.right
		}
	}
	return rights
}

// A needFinder follows the roles' grants through views, functions and triggers.
type needFinder struct {
	*database
	needs *engine.Needs
	// followed holds the rights with which each view has been looked through, and ran the routines that have been read.
	followed map[*policy.Relation]engine.Rights
	ran      map[*engine.Routine]bool
}

func (d *database) needs() *engine.Needs {
	f := needFinder{database: d, followed: map[*policy.Relation]engine.Rights{}, ran: map[*engine.Routine]bool{}, needs: &engine.Needs{
		Catalog: d.catalog, Tables: map[*policy.Relation]engine.Rights{},
		Schemas: map[string]engine.Rights{}, Creates: map[string]bool{}, Functions: map[engine.Name]bool{},
	}}
	for _, j := range d.judges {
		f.addRole(j)
	}
	// A rule whose table the account cannot see would close the connection.
	for _, rule := range policy.RulesInForce(d.catalog, d.access.Rules(d.connection)) {
		f.see(rule.Column)
	}
	return f.needs
}

func (f *needFinder) addRole(j *policy.Judge) {
	rights := rightsOf(j.Role())
	for _, schema := range f.catalog.Schemas {
		if schema == "pg_catalog" || schema == "information_schema" || strings.HasPrefix(schema, "pg_toast") {
			continue
		}
		some, all := j.OpenNames(schema)
		if all {
			f.needs.Schemas[schema] |= rights
		}
		if some && rights&engine.Alter != 0 {
			f.needs.Creates[schema] = true
		}
	}
	for _, relation := range f.granted(j) {
		if relation.System || relation.Kind == policy.MaterializedView {
			f.use(relation, engine.Read)
		} else {
			f.use(relation, rights)
		}
	}
	for _, function := range j.Functions() {
		f.call(function.Schema, function.Name)
	}
	for _, p := range j.Role().Tables {
		if p.Exclude {
			f.see(policy.ColumnPattern{Database: p.Database, Schema: p.Schema, Table: p.Table, Column: "*"})
		}
	}
}

// see keeps in view the tables that a pattern names outright.
func (f *needFinder) see(pattern policy.ColumnPattern) {
	if strings.Contains(pattern.Schema+pattern.Table, "*") {
		return
	}
	for _, relation := range f.schema.Ruled(pattern) {
		if f.needs.Tables[relation] == 0 {
			f.needs.Tables[relation] = engine.See
		}
	}
}

// use notes that the account itself does something to a relation.
func (f *needFinder) use(relation *policy.Relation, rights engine.Rights) {
	if relation.IsView() {
		rights &^= engine.Alter
	}
	f.needs.Tables[relation] |= rights
	f.follow(relation, rights&(engine.Read|engine.ChangeRows))
}

// follow notes what else happens when something is done to a relation, whoever's rights that is checked against.
func (f *needFinder) follow(relation *policy.Relation, rights engine.Rights) {
	if rights&^f.followed[relation] == 0 {
		return
	}
	f.followed[relation] |= rights
	if rights&engine.ChangeRows != 0 {
		f.followChange(relation)
	}
	if relation.Kind != policy.View {
		return
	}
	view := f.schema.Review(relation)
	for _, function := range view.Calls {
		f.call(function.Schema, function.Name)
	}
	for _, named := range view.Named {
		switch {
		case f.Invoked[relation]:
			f.use(named, rights)
		case f.PlansNeedRead:
			f.needs.Tables[named] |= engine.Read
		}
		f.follow(named, rights)
	}
}

// followChange keeps in view whatever the policy weighs for a write, and reads the triggers.
func (f *needFinder) followChange(table *policy.Relation) {
	if !table.IsView() {
		f.needs.Tables[table] |= engine.See | engine.Watch
	}
	for _, referrer := range f.schema.Referrers(table) {
		f.needs.Tables[referrer] |= engine.See
	}
	for _, key := range table.ForeignKeys {
		f.needs.Tables[key.Target] |= engine.See
	}
	for _, trigger := range f.code.triggers[table.Root()] {
		f.run(trigger)
	}
}

func (f *needFinder) call(schema, name string) {
	f.needs.Functions[engine.Name{Schema: schema, Name: name}] = true
	for _, routine := range f.code.named(schema, name) {
		f.run(routine)
	}
}

func (f *needFinder) run(routine *engine.Routine) {
	if routine.Definer || f.ran[routine] {
		return
	}
	if f.ran[routine] = true; routine.Body == "" {
		f.unread = append(f.unread, routine.Schema+"."+routine.Name)
	}
	body := f.code.read(routine)
	for table, rights := range body.tables {
		if !table.System {
			f.use(table, rights)
		}
	}
	for _, called := range body.calls {
		f.call(called.Schema, called.Name)
	}
}

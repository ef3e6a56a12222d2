package policy

import (
	"cmp"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

const inDefinition = "in a definition"

// define judges DDL: every name is granted, and no sensitive column is read, copied, renamed or constrained.
func (b *binder) define(d *Define) {
	for _, action := range d.Actions {
		b.act(action)
	}
	b.unanalysed = "CASCADE"
	b.drop(d)

	subject := &item{name: cmp.Or(d.Table.Name, d.Creates.Name)}
	if d.Table.Name != "" {
		if subject.relation = b.owned(d.Table, d.Optional); subject.relation == nil {
			return
		}
		for _, child := range b.schema.withDescendants(subject.relation)[1:] {
			b.defined = append(b.defined, child.Name)
		}
		subject.columns = b.columnsOf(subject.relation)
		b.refuseMerging(subject.relation, d.Adds)
		b.dropDependents(d, subject.relation)
		if d.DropsConstraint && b.schema.keyHolders[subject.relation] {
			b.refuseUnlinking(subject.relation)
		}
	}
	for _, name := range d.Rewrites {
		b.rewriteColumn(subject, name)
	}
	filled := slices.Concat(d.Fills, b.definingQuery(d))
	if subject.relation != nil && d.Creates.Name != "" {
		b.keepUnderRules(subject.relation, subject.relation.Name, b.trace(subject.relation).columns)
		filled = columnNames(subject.columns)
	}
	name := b.definedName(d, subject.relation)
	if d.Creates.Name != "" {
		b.defined = append(b.defined, name.Name)
	}
	b.refuseChosenSecrets(name, filled)

	subject.columns = slices.Concat(subject.columns, b.declared(d.Adds))
	for _, reference := range d.References {
		if subject.relation == nil && reference.Table.Name == name.Name && cmp.Or(reference.Table.Schema, name.Schema) == name.Schema {
			continue
		}
		subject.columns = append(subject.columns, b.refer(reference)...)
	}
	b.useAll(d.Uses, &scope{namespace: subject.namespace()}, inDefinition)
	b.needsPlan = b.needsPlan && d.Planned
	if d.Planned && b.schema.traits.CommitsDefinitions {
		b.uncounted = "the server commits the new table before its rows can be counted"
	}
}

// owned finds a relation that the role may alter. With optional, a granted name that nothing has gives nil.
func (b *binder) owned(name form.Name, optional bool) *Relation {
	if optional && b.schema.find(name, b.path) == nil && b.judge.mayCreate(b.creationSchema(name), name.Name) {
		return nil
	}
	relation := b.relation(name)
	if relation != nil && relation.System {
		b.refuseSystemChange(relation)
		return nil
	}
	return relation
}

func (b *binder) drop(d *Define) {
	for _, name := range d.Drops {
		relation := b.owned(name, d.Optional)
		if relation == nil {
			continue
		}
		if b.dropDependents(d, relation); !d.Cascades {
			continue
		}
		for _, reached := range reach(relation, b.schema.referringTables) {
			b.requireReached(reached)
		}
	}
	for _, name := range d.Indexes {
		if table := b.indexedTable(name); b.judge.granted[table] {
			b.owned(form.Name{Schema: table.Schema, Name: table.Name}, false)
		} else if table != nil || !d.Optional {
			b.unknown(ObjectTable, "index %q does not exist or its table is not granted to role %s", name, b.judge.role.Name)
		}
	}
}

// dropDependents judges CASCADE, which is understood if it can drop only foreign keys of tables that hide nothing.
func (b *binder) dropDependents(d *Define, relation *Relation) {
	if !d.DropsDependents {
		return
	}
	unknown := slices.ContainsFunc(b.schema.referringTables(relation), b.judge.hides)
	for _, table := range b.schema.withDescendants(relation) {
		unknown = unknown || table.HasDependents
		for _, name := range d.Rewrites {
			input := b.schema.columnIndex(table, name)
			unknown = unknown || slices.ContainsFunc(table.Columns, func(c Column) bool { return slices.Contains(c.GeneratedFrom, input) })
		}
	}
	if unknown {
		b.act(Other)
	}
}

func (s *Schema) referringTables(relation *Relation) []*Relation {
	var tables []*Relation
	for _, table := range s.kin(relation) {
		tables = append(tables, s.Referrers(table)...)
	}
	return tables
}

// indexedTable gives the table of the index that a name resolves to, or nil.
func (b *binder) indexedTable(name form.Name) *Relation {
	path := b.path
	if name.Schema != "" {
		path = []string{name.Schema}
	}
	for _, schema := range path {
		for _, table := range b.schema.catalog.Relations {
			if table.Schema == schema && slices.ContainsFunc(table.Indexes, func(index Index) bool { return index.Name == name.Name }) {
				return table
			}
		}
	}
	return nil
}

// refuseMerging refuses to give a parent a column that a child has hidden, since the server makes the two one.
func (b *binder) refuseMerging(parent *Relation, added []form.ColumnDefinition) {
	for _, child := range b.schema.withDescendants(parent)[1:] {
		for _, c := range added {
			if b.judge.hides(child) && b.schema.columnIndex(child, c.Name) >= 0 && b.schema.columnIndex(parent, c.Name) < 0 {
				b.refuse(SensitiveUse, "%s would merge with a column of a table that inherits from %s; choose another name", c.Name, parent.Name)
			}
		}
	}
}

func (b *binder) rewriteColumn(subject *item, name string) {
	// The column may be one that the same statement adds, or one that the server will not find.
	if index := b.schema.columnIndex(subject.relation, name); index >= 0 {
		b.keepUnderRules(subject.relation, name, b.trace(subject.relation).columns[index:index+1])
		b.store(origin{subject.relation, index}, form.Update)
	}
}

// keepUnderRules refuses to alter what a sensitive rule depends on. That would unmask it for every role, so reveal does not count.
func (b *binder) keepUnderRules(relation *Relation, what string, columns []column) {
	if hasSecret(columns) {
		b.refuse(SensitiveUse, "%s cannot be renamed, replaced or altered, since the masks of %s depend on it", what, b.judge.shortName(relation))
	}
}

func (b *binder) refuseUnlinking(table *Relation) {
	b.refuse(SensitiveUse, "a foreign key masks a column of %s, so its constraints cannot be dropped; its owner can give that column a sensitive rule first", b.judge.shortName(table))
}

// definingQuery binds the query of a new table or view, and gives the names of its columns.
func (b *binder) definingQuery(d *Define) []string {
	if d.Query == nil {
		return nil
	}
	// The binder treats the outermost query as one whose rows go to the client.
	b.depth++
	columns := b.renamed(b.query(d.Query, nil), d.Aliases)
	b.depth--
	for i := range columns {
		b.read(columns[i].value, inDefinition)
	}
	if isOpen(columns) {
		b.needApproval("the columns of this definition are not all known, so it needs a person's approval; name each of them")
	}
	return columnNames(columns)
}

// definedName gives the full name that the relation will have, which must be granted.
func (b *binder) definedName(d *Define, altered *Relation) form.Name {
	name := d.Creates
	switch {
	case altered != nil:
		name = form.Name{Schema: altered.Schema, Name: cmp.Or(name.Name, altered.Name)}
	case name.Name != "":
		name.Schema = b.creationSchema(name)
	}
	if d.Creates.Name == "" {
		return name
	}
	existing := b.schema.find(name, nil)
	if !b.judge.mayCreate(name.Schema, name.Name) || b.isSystemSchema(name.Schema) || existing != nil && !b.judge.granted[existing] {
		b.refuse(TableDenied, "role %s may create only tables and views whose names it is granted, and %s is not one", b.judge.role.Name, name)
	} else if existing != nil && existing.IsView() {
		b.keepUnderRules(existing, existing.Name, b.trace(existing).columns)
	}
	return name
}

func (b *binder) isSystemSchema(schema string) bool {
	return slices.Contains(b.schema.traits.ViewPath, schema) || !slices.Contains(b.schema.catalog.Schemas, schema)
}

func (b *binder) creationSchema(name form.Name) string {
	if name.Schema != "" {
		return name.Schema
	}
	for _, schema := range b.path {
		if !b.isSystemSchema(schema) {
			return schema
		}
	}
	return ""
}

// refuseChosenSecrets treats filling a column that a rule will match as storing into it:
// the mask of a chosen value tells which secrets equal that value.
func (b *binder) refuseChosenSecrets(table form.Name, columns []string) {
	for _, rule := range b.schema.rules {
		for _, name := range columns {
			if rule.Column.covers(b.schema.catalog.Database, table.Schema, table.Name, name) {
				b.needApproval("%s.%s would be sensitive, and cannot be filled without a person's approval", table.Name, name)
			}
		}
	}
}

// refer judges a tie to another table, and gives the columns that it brings.
func (b *binder) refer(reference Reference) []column {
	relation := b.owned(reference.Table, false)
	if relation == nil {
		return nil
	}
	columns := b.columnsOf(relation)
	for i := range columns {
		named := slices.ContainsFunc(reference.Columns, func(name string) bool { return b.schema.sameColumn(name, columns[i].name) })
		if reference.Whole || named || len(reference.Columns) == 0 && slices.Contains(relation.PrimaryKey, i) {
			b.read(columns[i].value, inDefinition)
		}
	}
	if !reference.Whole {
		return nil
	}
	return columns
}

package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

var actionOf = map[form.ChangeKind]Action{form.Insert: Insert, form.Update: Update, form.Delete: Delete}

// A change is one kind of write to one column, or to the rows of a table if the column is wholeRows.
type change struct {
	origin
	kind form.ChangeKind
}

const wholeRows = -1

// write binds INSERT, UPDATE, DELETE or MERGE, and gives the columns of RETURNING.
func (b *binder) write(w *form.Write, outer *scope) ([]column, *scope) {
	b.classify(w)
	target := b.table(w.Target)
	if !b.writable(target) {
		return nil, nil
	}

	var from fromClause
	others := b.from(w.From, outer, &from)
	sc := &scope{parent: outer, namespace: target.namespace().plus(others.namespace)}
	b.use(b.expr(w.Where, sc, "in WHERE"), "in WHERE")
	if w.Merge {
		// Rows that match nothing are read too, so the join condition bounds neither side.
		from.tables = append(from.tables, target)
		b.guardScans(&from, nil, sc)
		sc.namespace = others.plus(target.namespace())
		sc.items = slices.Clip(sc.items)
	} else if w.Changes[0].Kind != form.Insert {
		from.tables = append(from.tables, target)
		b.guardScans(&from, w.Where, sc)
	}

	for _, c := range w.Changes {
		switch {
		case c.Kind == form.Insert && !c.SeesOwnRow, c.WithoutTarget:
			b.change(c, target, others)
		case c.WithoutFrom, c.SeesOwnRow:
			b.change(c, target, &scope{parent: outer, namespace: target.namespace()})
		case c.Proposed != "":
			for _, name := range c.Columns {
				b.refuseComputed(origin{target.relation, b.schema.columnIndex(target.relation, name)})
			}
			upsert := &scope{parent: outer, namespace: sc.namespace}
			upsert.items = append([]*item{{name: c.Proposed, columns: target.columns}}, sc.items...)
			b.change(c, target, upsert)
		default:
			b.change(c, target, sc)
		}
	}

	// RETURNING also knows the row before and after the change.
	versions := []*item{{name: "old", columns: target.columns}, {name: "new", columns: target.columns}}
	sc.parent = &scope{parent: outer, namespace: namespace{items: versions}}
	return b.outputs(w.Returning, sc), sc
}

// refuseComputed is for an upsert that sets what a view computes. No server can, and MariaDB crashes.
func (b *binder) refuseComputed(set origin) {
	for at := set; at.column >= 0 && at.relation.Kind == View && !at.relation.System && !at.relation.Triggers; {
		if at = b.trace(at.relation).stored[at.column]; at.relation == nil {
			b.refuse(WriteDenied, "%s is computed by its view, so it cannot be set; set a column that is stored", set.name())
			return
		}
	}
}

// secretCounter gives a column, if any, that a counter fills and the role may not see.
func (j *Judge) secretCounter(table *Relation) *value {
	for i := range table.Columns {
		if c := &j.columns(table)[i]; table.Columns[i].Numbered && c.secret != nil {
			return &c.value
		}
	}
	return nil
}

func (b *binder) writable(target *item) bool {
	switch {
	case b.judge == nil:
		b.refuse(Unparsable, "it writes")
	case target == nil || target.relation == nil:
		b.refuse(WriteDenied, "only a table or view can be changed; name one, and qualify its column where several sources have it")
	case target.relation.System:
		b.refuseSystemChange(target.relation)
	}
	return b.refusal == nil
}

func (b *binder) refuseSystemChange(relation *Relation) {
	b.refuse(TableDenied, "%s is a system catalog, which no role may change", relation.QualifiedName())
}

// classify notes the permissions that a write needs.
func (b *binder) classify(w *form.Write) {
	b.changesIndirectly = b.changesIndirectly || b.depth > 1 || w.Uncounted
	for _, c := range w.Changes {
		if c.Kind != form.Nothing {
			b.act(actionOf[c.Kind])
		}
		if w.Where == nil && c.Proposed == "" && (c.Kind == form.Update || c.Kind == form.Delete) {
			b.act(Destructive)
		}
	}
	if len(b.actions) == 0 {
		// A MERGE that can do nothing still locks its target.
		b.act(Update)
	}
}

func (b *binder) change(c form.Change, target *item, sc *scope) {
	b.useAll(c.Uses, sc, "in a write's condition")
	if c.Kind == form.Nothing {
		return
	}
	b.changeRows(target.relation, c.Kind)
	if c.Rows == nil {
		return
	}
	values := b.query(c.Rows, sc)
	stored := b.storedColumns(c, target, values)
	for i := range values {
		b.read(values[i].value, "as a value to store")
	}
	for i, index := range stored {
		v := value{}
		if len(values) == len(stored) && !isOpen(values[:i+1]) {
			v = values[i].value
		}
		if to := target.columns[index].typ; v.typ != to && v.typ != b.literalType(form.String) {
			b.coerce(v.typ)
			b.coerce(to)
		}
		// Inserting NULL or DEFAULT is as good as leaving the column out.
		if c.Kind != form.Insert || !v.null {
			b.store(origin{target.relation, index}, c.Kind)
		}
	}
}

func (b *binder) storedColumns(c form.Change, target *item, values []column) []int {
	var stored []int
	for _, name := range c.Columns {
		index := b.schema.columnIndex(target.relation, name)
		if index < 0 || !b.spend(len(target.columns)+len(values)) {
			b.unknownColumn(form.Name{Name: name}, &scope{namespace: namespace{items: []*item{target}}})
			return nil
		}
		stored = append(stored, index)
	}
	if len(c.Columns) == 0 {
		open := isOpen(values)
		for i := range target.columns {
			if !target.columns[i].invisible && (len(stored) < len(values) || open) {
				stored = append(stored, i)
			}
		}
	}
	return stored
}

// once reports whether a change is new to the statement. Foreign keys can form cycles.
func (b *binder) once(at origin, kind form.ChangeKind) bool {
	if b.changed == nil {
		b.changed = map[change]bool{}
	}
	seen := b.changed[change{at, kind}]
	b.changed[change{at, kind}] = true
	return !seen && b.refusal == nil
}

// changeRows follows a write to the tables beneath a view, and a delete along foreign keys.
func (b *binder) changeRows(relation *Relation, kind form.ChangeKind) {
	if !b.once(origin{relation, wholeRows}, kind) {
		return
	}
	// An error about a row quotes all of it.
	b.secretive = b.secretive || b.judge.hides(relation)
	for _, beneath := range b.trace(relation).named {
		b.changeRows(beneath, kind)
	}
	for _, table := range b.schema.kin(relation) {
		if table.NoRollback {
			b.uncounted = "the table has no transactions, so a change that passes a limit could not be undone"
		}
		if table.Triggers {
			b.changesIndirectly, b.secretive = true, true
		}
		if table.PartitionOf == nil && table != relation {
			b.secretive = b.secretive || b.judge.hides(table)
		}
		// The client can learn or foresee the number, and MySQL's follows the highest one stored.
		if counter := b.judge.secretCounter(table); counter != nil && kind == form.Insert {
			b.needApproval("a new row would store a known number into %s, which is sensitive, so it needs a person's approval", b.secretName(*counter))
		}
		if kind != form.Delete {
			continue
		}
		for _, r := range b.schema.referrers[table] {
			b.follow(r, r.key.OnDelete, form.Delete)
		}
	}
}

// store judges writing one column.
func (b *binder) store(at origin, kind form.ChangeKind) {
	if !b.once(at, kind) {
		return
	}
	if v := b.columnsOf(at.relation)[at.column].value; v.secret != nil {
		b.needApproval("%s is sensitive, and cannot be written without a person's approval", b.secretName(v))
	}
	if t := b.trace(at.relation); t.stored != nil && t.stored[at.column].relation != nil {
		b.store(t.stored[at.column], kind)
	}
	for _, table := range b.schema.kin(at.relation) {
		if index := b.schema.columnIndex(table, at.name()); index >= 0 {
			b.storeUnderConstraints(origin{table, index}, kind)
		}
	}
}

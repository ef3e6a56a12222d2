package postgres

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// A catalogLoader has a method for the rows of each query. The queries share a snapshot, and come in an order
// that loads each object before any that refers to it. Only a temporary object can be missing,
// or one that was made meanwhile in a load that is then thrown away.
type catalogLoader struct {
	catalog   *policy.Catalog
	relations map[uint32]*policy.Relation
	functions map[uint32]*policy.Function
	types     map[policy.TypeID]*loadedType
}

func newCatalogLoader(catalog *policy.Catalog) *catalogLoader {
	return &catalogLoader{
		catalog:   catalog,
		relations: map[uint32]*policy.Relation{}, functions: map[uint32]*policy.Function{}, types: map[policy.TypeID]*loadedType{},
	}
}

type loadedType struct {
	policy.Type
	class policy.Class
	enum  []string
}

var (
	catalogProvenances = map[string]policy.Provenance{"built in": policy.BuiltIn, "extension": policy.FromExtension}
	catalogClasses     = map[string]policy.Class{
		"text": policy.ClassText, "varchar": policy.ClassText, "bpchar": policy.ClassText, "name": policy.ClassText, "citext": policy.ClassText,
		"uuid": policy.ClassUUID, "int2": policy.ClassInt16, "int4": policy.ClassInt32, "int8": policy.ClassInt64,
	}
	catalogKinds = map[string]policy.RelationKind{
		"r": policy.Table, "p": policy.PartitionedTable, "f": policy.ForeignTable,
		"v": policy.View, "m": policy.MaterializedView, "S": policy.Sequence,
	}
	catalogKeyActions = map[string]policy.KeyAction{
		"a": policy.NoAction, "r": policy.Restrict, "c": policy.Cascade, "n": policy.SetNull, "d": policy.SetDefault,
	}
)

func (l *catalogLoader) session(r *catalogRow) {
	l.catalog.Database, l.catalog.User, l.catalog.Encoding = r.text(), r.text(), r.text()
}

func (l *catalogLoader) function(r *catalogRow) {
	id := r.oid()
	f := &policy.Function{
		Schema: r.text(), Name: r.text(), Provenance: catalogProvenances[r.text()],
		Optional: r.number(), Variadic: r.flag(), Result: r.typeID(),
	}
	for _, param := range r.numbers() {
		f.Params = append(f.Params, policy.TypeID(param))
	}
	l.functions[id] = f
	l.catalog.Functions = append(l.catalog.Functions, f)
}

func (l *catalogLoader) output(r *catalogRow) {
	if f := l.functions[r.oid()]; f != nil {
		f.Columns = append(f.Columns, policy.Column{Name: cmp.Or(r.text(), "column"+strconv.Itoa(len(f.Columns)+1)), TypeID: r.typeID()})
	}
}

func (l *catalogLoader) operator(r *catalogRow) {
	op := &policy.Operator{Schema: r.text(), Name: r.text(), Left: r.typeID(), Right: r.typeID(), Function: l.functions[r.oid()]}
	if op.Function == nil {
		return
	}
	if builtIn := r.flag(); !builtIn && op.Function.Provenance == policy.BuiltIn {
		op.Function = loadBorrowed(op.Function, r.flag())
	}
	l.catalog.Operators = append(l.catalog.Operators, op)
}

// loadBorrowed gives a built-in function that a user's operator or cast calls. The allow-list knows built-ins
// only by their own names, so one that could read or change anything counts as the user's.
func loadBorrowed(f *policy.Function, immutable bool) *policy.Function {
	if immutable {
		return f
	}
	borrowed := *f
	borrowed.Provenance = policy.UserDefined
	return &borrowed
}

func (l *catalogLoader) cast(r *catalogRow) {
	c := &policy.Cast{From: r.typeID(), To: r.typeID(), Implicit: r.flag(), OnAssignment: r.flag(), Function: l.functions[r.oid()]}
	if l.types[c.From] == nil || l.types[c.To] == nil {
		return
	}
	if builtIn := r.flag(); !builtIn && c.Function != nil && c.Function.Provenance == policy.BuiltIn {
		c.Function = loadBorrowed(c.Function, r.flag())
	}
	l.catalog.Casts = append(l.catalog.Casts, c)
}

func (l *catalogLoader) dataType(r *catalogRow) {
	t := &loadedType{Type: policy.Type{
		ID: r.typeID(), Schema: r.text(), Name: r.text(), Provenance: catalogProvenances[r.text()],
		Base: r.typeID(), Element: r.typeID(), Array: r.typeID(),
	}}
	kind := r.text()
	t.Pseudo, t.Composite, t.Range = kind == "p", kind == "c", kind == "r" || kind == "m"
	if kind == "b" && t.Provenance != policy.UserDefined {
		t.class = catalogClasses[t.Name]
	}
	l.types[t.ID] = t
	l.catalog.Types = append(l.catalog.Types, &t.Type)
}

func (l *catalogLoader) enumValue(r *catalogRow) {
	if t := l.types[r.typeID()]; t != nil {
		t.enum = append(t.enum, r.text())
	}
}

func (l *catalogLoader) typeCheck(r *catalogRow) {
	if t, f := l.types[r.typeID()], l.functions[r.oid()]; t != nil && f != nil {
		t.Checks = append(t.Checks, f)
	}
}

// relation also takes composite types, which are relations only so that they have columns.
func (l *catalogLoader) relation(r *catalogRow) {
	relation := &policy.Relation{
		ID: r.oid(), Schema: r.text(), Name: r.text(), Kind: catalogKinds[r.text()], System: r.flag(),
		Rows: float64(r.number()), RowType: r.typeID(), Triggers: r.flag(), Comment: r.text(), Definition: r.text(),
	}
	relation.Columns = make([]policy.Column, 0, r.number())
	relation.Locked = relation.IsView() && !relation.System && relation.Definition == ""
	l.catalog.Incomplete = l.catalog.Incomplete || relation.Locked
	l.relations[relation.ID] = relation
	if relation.Kind != "" {
		l.catalog.Relations = append(l.catalog.Relations, relation)
	}
}

func (l *catalogLoader) column(r *catalogRow) {
	relation := l.relations[r.oid()]
	if relation == nil {
		return
	}
	c := policy.Column{
		Position: r.number(), Name: r.text(), TypeID: r.typeID(), Type: r.text(), Nullable: r.flag(),
		Default: r.text(), Comment: r.text(),
	}
	c.Numbered = strings.Contains(c.Default, "nextval(") || strings.HasSuffix(c.Default, " as identity")
	for t := l.types[c.TypeID]; t != nil; t = l.types[t.Base] {
		c.Class, c.Enum = t.class, t.enum
	}
	relation.Columns = append(relation.Columns, c)
	if rowType := l.types[relation.RowType]; rowType != nil {
		rowType.Fields = relation.Columns
	}
}

func (l *catalogLoader) generated(r *catalogRow) {
	relation := l.relations[r.oid()]
	if relation == nil {
		return
	}
	for _, i := range columnsAt(relation, r.numbers()) {
		c := &relation.Columns[i]
		l.catalog.Incomplete = l.catalog.Incomplete || c.Default == ""
		c.Generated, c.GeneratedFrom = true, r.variables(relation)
	}
}

func (l *catalogLoader) parent(r *catalogRow) {
	child, parent := l.relations[r.oid()], l.relations[r.oid()]
	if child == nil || parent == nil {
		return
	}
	if parent.Kind != policy.PartitionedTable {
		child.Inherits = append(child.Inherits, parent)
		return
	}
	// The child's rows so far include those of the partitions already attached to it.
	child.PartitionOf = parent
	for ; parent != nil; parent = parent.PartitionOf {
		parent.Rows += child.Rows
	}
}

func (l *catalogLoader) sequenceOwner(r *catalogRow) {
	if sequence, table := l.relations[r.oid()], l.relations[r.oid()]; sequence != nil && table != nil {
		for _, column := range columnsAt(table, r.numbers()) {
			sequence.Owner = policy.TableColumn{Table: table, Column: column}
		}
	}
}

func (l *catalogLoader) dependents(r *catalogRow) {
	if relation := l.relations[r.oid()]; relation != nil {
		relation.HasDependents = true
	}
}

func (l *catalogLoader) partitionKey(r *catalogRow) {
	if relation := l.relations[r.oid()]; relation != nil {
		relation.PartitionKey = append(columnsAt(relation, r.numbers()), r.variables(relation)...)
	}
}

func (l *catalogLoader) foreignKey(r *catalogRow) {
	relation, target := l.relations[r.oid()], l.relations[r.oid()]
	if relation == nil || target == nil {
		return
	}
	relation.ForeignKeys = append(relation.ForeignKeys, policy.ForeignKey{
		Name: r.text(), Columns: columnsAt(relation, r.numbers()), Target: target, TargetColumns: columnsAt(target, r.numbers()),
		OnDelete: catalogKeyActions[r.text()], OnUpdate: catalogKeyActions[r.text()],
	})
}

func (l *catalogLoader) check(r *catalogRow) {
	if relation := l.relations[r.oid()]; relation != nil {
		columns := r.variables(relation)
		loadCheck(relation, columns, columns)
	}
}

func loadCheck(relation *policy.Relation, columns, tells []int) {
	if len(tells) > 0 {
		relation.Checks = append(relation.Checks, policy.Check{Columns: columns, Tells: tells})
	}
}

func (l *catalogLoader) index(r *catalogRow) {
	relation := l.relations[r.oid()]
	if relation == nil {
		return
	}
	index := policy.Index{Name: r.text(), Method: r.text(), Unique: r.flag(), Partial: r.flag()}
	primary, immediate, valid, excludes, positions := r.flag(), r.flag(), r.flag(), r.flag(), r.numbers()
	columns, computed, filtered := columnsAt(relation, positions), r.variables(relation), r.variables(relation)
	if printed := r.text(); json.Unmarshal([]byte(printed), &index.Keys) != nil {
		index.Keys = relation.ColumnNames(columns)
		l.catalog.Incomplete = l.catalog.Incomplete || len(columns) < len(positions)
	}

	// An expression can fail on a value. A duplicate tells only that values are equal, and that the rows are in the index.
	all := slices.Concat(columns, computed, filtered)
	loadCheck(relation, computed, computed)
	switch {
	case excludes:
		loadCheck(relation, all, all)
	case index.Unique:
		loadCheck(relation, all, filtered)
	default:
		loadCheck(relation, filtered, filtered)
	}

	if len(index.Keys) == 0 {
		return
	}
	// One that is still being built, or failed to be, holds only some rows.
	index.Partial = index.Partial || !valid
	relation.Indexes = append(relation.Indexes, index)
	if primary {
		relation.PrimaryKey, relation.KeyDeferrable = columns, !immediate
	} else if index.Unique && !index.Partial && len(columns) == len(positions) {
		relation.UniqueKeys = append(relation.UniqueKeys, columns)
	}
}

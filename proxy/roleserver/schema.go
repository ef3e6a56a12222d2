package roleserver

import (
	"crypto/rand"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

// shortTypes are equal to PostgreSQL's long names in a statement, and cost an agent fewer tokens.
var shortTypes = strings.NewReplacer(
	"character varying", "varchar", "timestamp with time zone", "timestamptz", " without time zone", "",
)

// literalCast matches a default that PostgreSQL prints as a string with its column's type after it.
var literalCast = regexp.MustCompile(`^('[^']*')::[\w ."]+$`)

// A schemaBuilder copies from a catalog what one role may know of it.
type schemaBuilder struct {
	judge *policy.Judge
	// partitions has an entry for each relation that is listed: the number of partitions folded into it.
	partitions map[*policy.Relation]int
	// onPath has the relation that each bare name means.
	onPath map[string]*policy.Relation
	// hiddenTypes are the row types of ungranted tables, which bear their names.
	hiddenTypes map[policy.TypeID]bool
	typeNames   map[uint32]string
	// shownTypes has what is shown for each type as the server prints it.
	shownTypes map[string]string
	// arrays has the array type of each type that has one.
	arrays map[policy.TypeID]policy.TypeID
}

func grantedSchema(judge *policy.Judge) *roleapi.Schema {
	b := &schemaBuilder{
		judge: judge, partitions: foldPartitions(judge.Relations()), onPath: relationsOnPath(judge.Catalog()),
		hiddenTypes: map[policy.TypeID]bool{}, typeNames: map[uint32]string{}, shownTypes: map[string]string{}, arrays: map[policy.TypeID]policy.TypeID{},
	}
	b.sortTypes()
	schema := &roleapi.Schema{Version: rand.Text(), TypeNames: b.typeNames, Tables: make([]roleapi.Table, 0, len(b.partitions))}
	for _, relation := range judge.Relations() {
		if _, listed := b.partitions[relation]; listed {
			schema.Tables = append(schema.Tables, b.table(relation))
		}
	}
	return schema
}

func foldPartitions(granted []*policy.Relation) map[*policy.Relation]int {
	listed := map[*policy.Relation]int{}
	for _, relation := range granted {
		listed[relation] = 0
	}
	for _, relation := range granted {
		top := relation
		for parent := relation.PartitionOf; parent != nil; parent = parent.PartitionOf {
			if _, found := listed[parent]; found {
				top = parent
			}
		}
		if top != relation {
			delete(listed, relation)
			listed[top]++
		}
	}
	return listed
}

func relationsOnPath(catalog *policy.Catalog) map[string]*policy.Relation {
	meant := map[string]*policy.Relation{}
	for _, schema := range slices.Backward(catalog.SearchPath) {
		for _, relation := range catalog.Relations {
			if relation.Schema == schema {
				meant[relation.Name] = relation
			}
		}
	}
	return meant
}

// sortTypes finds the types that anyone may know of, and those that the role may not.
func (b *schemaBuilder) sortTypes() {
	for _, relation := range b.judge.Catalog().Relations {
		if _, listed := b.partitions[relation]; !listed && relation.RowType != 0 {
			b.hiddenTypes[relation.RowType] = true
		}
	}
	for _, t := range b.judge.Catalog().Types {
		b.arrays[t.ID] = t.Array
		if b.hiddenTypes[t.Element] {
			b.hiddenTypes[t.ID] = true
		} else if t.Provenance != policy.UserDefined && !t.Composite {
			b.nameType(t.ID, t.Name)
		}
	}
}

func (b *schemaBuilder) table(relation *policy.Relation) roleapi.Table {
	table := roleapi.Table{
		Name: nameOf(relation), OnPath: b.onPath[relation.Name] == relation, Comment: relation.Comment, Rows: int64(math.Round(relation.Rows)),
		Partitions: b.partitions[relation], PrimaryKey: relation.ColumnNames(relation.PrimaryKey),
		Columns: roleapi.NewColumns(len(relation.Columns), func(i int) roleapi.Column { return b.column(relation, i) }),
	}
	if relation.Kind != policy.Table {
		table.Kind = string(relation.Kind)
	}
	if relation.Kind == policy.View {
		table.Rows = -1
	}
	for i := range relation.Columns {
		b.learnType(&relation.Columns[i])
	}
	for _, key := range relation.ForeignKeys {
		if _, listed := b.partitions[key.Target]; listed {
			table.ForeignKeys = append(table.ForeignKeys, roleapi.ForeignKey{
				Columns: relation.ColumnNames(key.Columns), Target: nameOf(key.Target), TargetColumns: key.Target.ColumnNames(key.TargetColumns),
			})
		}
	}
	for _, index := range relation.Indexes {
		table.Indexes = append(table.Indexes, indexOf(relation, index))
	}
	return table
}

// column runs after the schema has been built, and in any goroutine, so it changes nothing of the builder's.
func (b *schemaBuilder) column(relation *policy.Relation, index int) roleapi.Column {
	from, mask := &relation.Columns[index], b.judge.MaskOf(relation, index)
	column := roleapi.Column{
		Name: from.Name, Type: b.shownTypes[from.Type], NotNull: !from.Nullable, Generated: from.Generated, Comment: from.Comment, Mask: string(mask),
	}
	if mask != "" {
		return column
	}
	column.Enum, column.Default = from.Enum, from.Default
	// A sequence is named after its first table, which may be another one.
	if strings.Contains(from.Default, "nextval(") {
		column.Default = "nextval(…)"
	} else if strings.HasPrefix(from.Default, "'") {
		column.Default = literalCast.ReplaceAllString(from.Default, "$1")
	}
	return column
}

func (b *schemaBuilder) learnType(column *policy.Column) {
	if _, known := b.shownTypes[column.Type]; !known {
		b.shownTypes[column.Type] = b.showType(column)
	}
}

func (b *schemaBuilder) showType(column *policy.Column) string {
	if b.hiddenTypes[column.TypeID] {
		return "record"
	}
	name := column.Type
	// MySQL's type lists the values, which are the column's secrets if it is masked.
	if kind, _, found := strings.Cut(name, "("); found && (kind == "enum" || kind == "set") {
		return kind
	}
	name = shortTypes.Replace(name)
	b.nameType(column.TypeID, name)
	return name
}

// nameType also names the type's array. A type keeps the first name that it gets.
func (b *schemaBuilder) nameType(id policy.TypeID, name string) {
	if id == 0 || b.typeNames[uint32(id)] != "" {
		return
	}
	b.typeNames[uint32(id)] = name
	if array := b.arrays[id]; array != 0 {
		b.typeNames[uint32(array)] = name + "[]"
	}
}

func indexOf(relation *policy.Relation, from policy.Index) roleapi.Index {
	index := roleapi.Index{Name: from.Name, Unique: from.Unique, Partial: from.Partial, Columns: make([]string, len(from.Keys))}
	for i, key := range from.Keys {
		if slices.ContainsFunc(relation.Columns, func(column policy.Column) bool { return column.Name == key }) {
			index.Columns[i] = key
		}
	}
	return index
}

func nameOf(relation *policy.Relation) roleapi.Name {
	return roleapi.Name{Schema: relation.Schema, Relation: relation.Name}
}

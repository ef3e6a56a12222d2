package mysql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
	"github.com/sqlward/sqlward/proxy/engine"
)

// A catalogLoader builds a catalog from the rows of catalogServerQueries, and then from the others in any order.
type catalogLoader struct {
	catalog       *policy.Catalog
	tables        map[engine.Name]*catalogTable
	transactional map[string]bool
}

// A catalogTable is a relation, with what can be tied to its columns only once they are all known and in order.
type catalogTable struct {
	// The relation has no name until the list of tables has it, which one that was made meanwhile never does.
	*policy.Relation
	// computed gives the expression of each column that is generated, or has one as its default.
	computed     map[string]string
	indexKeys    []catalogIndexKey
	foreign      []catalogForeignColumn
	actions      map[string]keyActions
	checks       []string
	partitioning []string
}

func newCatalogLoader(mariadb bool) *catalogLoader {
	return &catalogLoader{catalog: &policy.Catalog{MariaDB: mariadb}, tables: map[engine.Name]*catalogTable{}, transactional: map[string]bool{}}
}

func (l *catalogLoader) key(schema, name string) engine.Name {
	if l.catalog.CaseBlind {
		return engine.Name{Schema: strings.ToLower(schema), Name: strings.ToLower(name)}
	}
	return engine.Name{Schema: schema, Name: name}
}

// table gives the table that a row is about.
func (l *catalogLoader) table(row textRow) *catalogTable {
	key := l.key(row[0], row[1])
	table := l.tables[key]
	if table == nil {
		table = &catalogTable{Relation: &policy.Relation{}, computed: map[string]string{}, actions: map[string]keyActions{}}
		l.tables[key] = table
	}
	return table
}

// listed is table, for a row of the list of tables.
func (l *catalogLoader) listed(row textRow) *catalogTable {
	table := l.table(row)
	table.Schema, table.Name, table.Kind = row[0], row[1], policy.Table
	return table
}

func (l *catalogLoader) addSchema(row textRow) {
	l.catalog.Schemas = append(l.catalog.Schemas, row[0])
	l.catalog.CaseBlind = row[1] != "0"
}

func (l *catalogLoader) addEngine(row textRow) { l.transactional[row[1]] = row[2] == "YES" }

// catalogForeignEngines keep their rows somewhere else.
var catalogForeignEngines = []string{"FEDERATED", "CONNECT", "SPIDER", "SPHINX"}

func (l *catalogLoader) addTable(row textRow) {
	table, kind, storage := l.listed(row), row[2], row[3]
	if kind == "VIEW" {
		table.Kind = policy.View
		return
	}
	table.Comment, table.NoRollback = row[4], !l.transactional[storage]
	table.Rows, _ = strconv.ParseFloat(row[5], 64) // NULL where the engine has no estimate
	if kind == "SEQUENCE" {
		table.Kind = policy.Sequence
	} else if slices.Contains(catalogForeignEngines, storage) {
		// The comment of such a table can hold a password.
		table.Kind, table.Comment = policy.ForeignTable, ""
	}
}

func (l *catalogLoader) addSystemTable(row textRow) { l.listed(row).System = true }

var catalogClasses = map[string]policy.Class{
	"char": policy.ClassText, "varchar": policy.ClassText,
	"tinytext": policy.ClassText, "text": policy.ClassText, "mediumtext": policy.ClassText, "longtext": policy.ClassText,
	"tinyint": policy.ClassInt8, "smallint": policy.ClassInt16, "mediumint": policy.ClassInt24,
	"int": policy.ClassInt32, "bigint": policy.ClassInt64, "uuid": policy.ClassUUID,
}

func (l *catalogLoader) addColumn(row textRow) {
	table, dataType, extra, generator := l.table(row), row[4], row[8], row[9]
	column := policy.Column{
		Name: row[2], Position: numberOf(row[3]), Type: row[5], Class: catalogClasses[dataType],
		Nullable: row[6] == "YES", Default: cmp.Or(generator, row[7]), Comment: row[10],
		Generated: generator != "", Invisible: strings.Contains(extra, "INVISIBLE"),
	}
	if l.catalog.MariaDB && column.Default == "NULL" {
		column.Default = ""
	}
	// A default can copy other columns, as a generated column does. MariaDB prints every default as an expression.
	if column.Default != "" && (column.Generated || l.catalog.MariaDB || strings.Contains(extra, "DEFAULT_GENERATED")) {
		table.computed[column.Name] = column.Default
	}
	column.Numbered = strings.Contains(column.Default, "nextval(")
	if strings.Contains(extra, "auto_increment") {
		column.Default, column.Numbered = "AUTO_INCREMENT", true
	}
	if dataType == "enum" {
		column.Enum = catalogEnumLabels(column.Type)
	}
	table.Columns = append(table.Columns, column)
}

var catalogUnescaper = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

// catalogEnumLabels reads a type such as enum('s','m').
func catalogEnumLabels(columnType string) []string {
	var labels []string
	for start := len("enum("); lexical.ByteAt(columnType, start) == '\''; {
		end, closed := lexical.SkipQuoted(columnType, start, true)
		if !closed {
			break
		}
		labels = append(labels, catalogUnescaper.Replace(columnType[start+1:end-1]))
		start = end + 1
	}
	return labels
}

func numberOf(text string) int {
	number, _ := strconv.Atoi(text) // the server's own number
	return number
}

func (l *catalogLoader) addView(row textRow) { l.table(row).Definition = row[2] }

func (l *catalogLoader) addTrigger(row textRow) { l.table(row).Triggers = true }

func (l *catalogLoader) addFunction(row textRow) {
	l.catalog.Functions = append(l.catalog.Functions, &policy.Function{Schema: row[0], Name: row[1]})
}

func (l *catalogLoader) finish(defaultDatabase string) *policy.Catalog {
	for _, table := range l.tables {
		if table.Name == "" {
			table.Columns = nil // so that no foreign key leads to it
			continue
		}
		slices.SortFunc(table.Columns, func(a, b policy.Column) int { return a.Position - b.Position })
		l.catalog.Relations = append(l.catalog.Relations, table.Relation)
	}
	for _, table := range l.tables {
		table.tieIndexes()
		table.tieExpressions()
		table.tieForeignKeys()
	}
	slices.Sort(l.catalog.Schemas)
	engine.SortRelations(l.catalog)
	if defaultDatabase != "" {
		l.catalog.SearchPath = []string{l.spelling(defaultDatabase)}
	}
	return l.catalog
}

// spelling gives a database's name as the server has it.
func (l *catalogLoader) spelling(database string) string {
	if i := slices.IndexFunc(l.catalog.Schemas, func(s string) bool { return l.key(s, "") == l.key(database, "") }); i >= 0 {
		return l.catalog.Schemas[i]
	}
	return database
}

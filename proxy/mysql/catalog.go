package mysql

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/sqlward/sqlward/policy"
)

// LoadCatalog reads all that the account can see of a server, with its databases as schemas.
// The connection must use utf8mb4, and an sql_mode without ANSI_QUOTES.
func LoadCatalog(ctx context.Context, conn *client.Conn, defaultDatabase string) (*policy.Catalog, error) {
	return loadCatalog(ctx, conn, defaultDatabase, nil)
}

// loadCatalog takes the rows of catalogQueries, if they have just been read.
func loadCatalog(ctx context.Context, conn *client.Conn, defaultDatabase string, rows catalogRows) (*policy.Catalog, error) {
	l := &catalogLoader{catalog: &policy.Catalog{}, tables: map[[2]string]*catalogTable{}, transactional: map[string]bool{}}
	var system catalogRows
	err := readCatalog(ctx, conn, func(r catalogReader) (err error) {
		if l.catalog.MariaDB = r.mariadb; rows == nil {
			rows, err = r.rows(catalogQueries)
		}
		if err == nil {
			system, err = r.rows(catalogSystemQueries)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	l.add(catalogQueries, rows)
	l.add(catalogSystemQueries, system)
	if defaultDatabase != "" {
		if i := slices.IndexFunc(l.catalog.Schemas, func(s string) bool { return l.key(s, "") == l.key(defaultDatabase, "") }); i >= 0 {
			defaultDatabase = l.catalog.Schemas[i]
		}
		l.catalog.SearchPath = []string{defaultDatabase}
	}
	l.finish()
	return l.catalog, nil
}

// A catalogLoader builds a catalog from rows in any order. It passes over those of a table that was made while it read.
type catalogLoader struct {
	catalog       *policy.Catalog
	tables        map[[2]string]*catalogTable
	transactional map[string]bool
}

// A catalogTable is a relation, with what can be tied to its columns only once they are all known and in order.
type catalogTable struct {
	*policy.Relation
	// computed gives the expression of each column that is generated, or has one as its default.
	computed     map[string]string
	indexKeys    []catalogIndexKey
	foreign      []catalogForeignColumn
	actions      map[string][2]policy.KeyAction
	checks       []string
	partitioning []string
}

func (l *catalogLoader) add(queries []catalogQuery, rows catalogRows) {
	for i, query := range queries {
		for _, row := range rows[i] {
			query.add(l, row)
		}
	}
}

func (l *catalogLoader) key(schema, name string) [2]string {
	if l.catalog.CaseBlind {
		return [2]string{strings.ToLower(schema), strings.ToLower(name)}
	}
	return [2]string{schema, name}
}

// table gives the table that a row is about, or one that is thrown away.
func (l *catalogLoader) table(row catalogRow) *catalogTable {
	if table := l.tables[l.key(row[0], row[1])]; table != nil {
		return table
	}
	return newCatalogTable(row)
}

func newCatalogTable(row catalogRow) *catalogTable {
	return &catalogTable{
		Relation: &policy.Relation{Schema: row[0], Name: row[1], Kind: policy.Table},
		computed: map[string]string{}, actions: map[string][2]policy.KeyAction{},
	}
}

func (l *catalogLoader) addSchema(row catalogRow) {
	l.catalog.Schemas = append(l.catalog.Schemas, row[0])
	l.catalog.CaseBlind = row[1] != "0"
}

func (l *catalogLoader) addEngine(row catalogRow) { l.transactional[row[1]] = row[2] == "YES" }

// catalogForeignEngines keep their rows somewhere else.
var catalogForeignEngines = []string{"FEDERATED", "CONNECT", "SPIDER", "SPHINX"}

func (l *catalogLoader) addTable(row catalogRow) {
	table, kind, engine := newCatalogTable(row), row[2], row[3]
	l.tables[l.key(row[0], row[1])] = table
	if kind == "VIEW" {
		table.Kind = policy.View
		return
	}
	table.Comment, table.NoRollback = row[4], !l.transactional[engine]
	table.Rows, _ = strconv.ParseFloat(row[5], 64) // NULL where the engine has no estimate
	if kind == "SEQUENCE" {
		table.Kind = policy.Sequence
	} else if slices.Contains(catalogForeignEngines, engine) {
		// The comment of such a table can hold a password.
		table.Kind, table.Comment = policy.ForeignTable, ""
	}
}

func (l *catalogLoader) addSystemTable(row catalogRow) {
	table := newCatalogTable(row)
	table.System = true
	l.tables[l.key(row[0], row[1])] = table
}

var catalogClasses = map[string]policy.Class{
	"char": policy.ClassText, "varchar": policy.ClassText,
	"tinytext": policy.ClassText, "text": policy.ClassText, "mediumtext": policy.ClassText, "longtext": policy.ClassText,
	"tinyint": policy.ClassInt8, "smallint": policy.ClassInt16, "mediumint": policy.ClassInt24,
	"int": policy.ClassInt32, "bigint": policy.ClassInt64, "uuid": policy.ClassUUID,
}

func (l *catalogLoader) addColumn(row catalogRow) {
	table, dataType, extra, generator := l.table(row), row[4], row[8], row[9]
	column := policy.Column{
		Name: row[2], Position: catalogNumber(row[3]), Type: row[5], Class: catalogClasses[dataType],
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
	for start := len("enum("); policy.ByteAt(columnType, start) == '\''; {
		end, closed := policy.SkipQuoted(columnType, start, true)
		if !closed {
			break
		}
		labels = append(labels, catalogUnescaper.Replace(columnType[start+1:end-1]))
		start = end + 1
	}
	return labels
}

func catalogNumber(text string) int {
	number, _ := strconv.Atoi(text) // the server's own number
	return number
}

func (l *catalogLoader) addView(row catalogRow) { l.table(row).Definition = row[2] }

func (l *catalogLoader) addTrigger(row catalogRow) { l.table(row).Triggers = true }

func (l *catalogLoader) addFunction(row catalogRow) {
	l.catalog.Functions = append(l.catalog.Functions, &policy.Function{Schema: row[0], Name: row[1]})
}

func (l *catalogLoader) finish() {
	for _, table := range l.tables {
		slices.SortFunc(table.Columns, func(a, b policy.Column) int { return a.Position - b.Position })
		l.catalog.Relations = append(l.catalog.Relations, table.Relation)
	}
	for _, table := range l.tables {
		table.tieIndexes()
		table.tieExpressions()
		table.tieForeignKeys()
	}
	slices.Sort(l.catalog.Schemas)
	slices.SortFunc(l.catalog.Relations, func(a, b *policy.Relation) int {
		return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
	})
}

package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// loadCatalog reads one consistent snapshot of the database's schema.
// It leaves out the definitions that the server could print only after waiting for a lock, and marks the catalog incomplete.
func (i *inspector) loadCatalog(ctx context.Context) (*policy.Catalog, error) {
	l := newCatalogLoader(&policy.Catalog{})
	err := readAll(ctx, i.conn, append([]catalogQuery{
		{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", nil},
		{catalogPathSQL, func(r *catalogRow) { l.catalog.SearchPath = append(l.catalog.SearchPath, r.text()) }},
		{catalogSettingsSQL, nil},
	}, l.queries()...))
	if err != nil {
		return nil, fmt.Errorf("load the catalog: %w", err)
	}
	engine.SortRelations(l.catalog)
	return l.catalog, nil
}

func (l *catalogLoader) queries() []catalogQuery {
	return []catalogQuery{
		{catalogSessionSQL, l.session},
		{catalogSchemasSQL, func(r *catalogRow) { l.catalog.Schemas = append(l.catalog.Schemas, r.text()) }},
		{catalogFunctionsSQL, l.function},
		{catalogOutputsSQL, l.output},
		{catalogOperatorsSQL, l.operator},
		{catalogTypesSQL, l.dataType},
		{catalogEnumsSQL, l.enumValue},
		{catalogTypeChecksSQL, l.typeCheck},
		{catalogCastsSQL, l.cast},
		{catalogRelationsSQL, l.relation},
		{catalogColumnsSQL, l.column},
		{catalogGeneratedSQL, l.generated},
		{catalogParentsSQL, l.parent},
		{catalogPartitionKeysSQL, l.partitionKey},
		{catalogForeignKeysSQL, l.foreignKey},
		{catalogChecksSQL, l.check},
		{catalogIndexesSQL, l.index},
		{catalogOwnersSQL, l.sequenceOwner},
		{catalogDependentsSQL, l.dependents},
	}
}

type catalogQuery struct {
	sql string
	// each takes every row. It is nil for a statement that returns none.
	each func(*catalogRow)
}

// readAll sends the queries as one message, which makes them one transaction that ends by itself.
func readAll(ctx context.Context, conn *pgconn.PgConn, queries []catalogQuery) error {
	texts := make([]string, len(queries))
	for i, query := range queries {
		texts[i] = query.sql
	}
	results := conn.Exec(ctx, strings.Join(texts, ";\n"))
	queries = slices.DeleteFunc(queries, func(query catalogQuery) bool { return query.each == nil })
	row := &catalogRow{texts: engine.Texts{}}
	for results.NextResult() {
		result := results.ResultReader()
		if len(result.FieldDescriptions()) > 0 {
			for result.NextRow() {
				row.cells = result.Values()
				queries[0].each(row)
			}
			queries = queries[1:]
		}
		if _, err := result.Close(); err != nil {
			break // closing the results gives the same error
		}
	}
	return results.Close()
}

// A catalogRow hands out its cells from left to right. NULL reads as the zero value.
type catalogRow struct {
	cells [][]byte
	texts engine.Texts
}

func (r *catalogRow) next() []byte {
	cell := r.cells[0]
	r.cells = r.cells[1:]
	return cell
}

func (r *catalogRow) text() string { return r.texts.Of(r.next()) }

func (r *catalogRow) flag() bool { return string(r.next()) == "t" }

func (r *catalogRow) number() int {
	n, _ := strconv.Atoi(string(r.next()))
	return n
}

func (r *catalogRow) oid() uint32 { return uint32(r.number()) }

func (r *catalogRow) typeID() policy.TypeID { return policy.TypeID(r.number()) }

// numbers reads an array or a vector.
func (r *catalogRow) numbers() []int {
	var numbers []int
	for field := range strings.FieldsFuncSeq(r.text(), func(c rune) bool { return strings.ContainsRune("{}, ", c) }) {
		n, _ := strconv.Atoi(field)
		numbers = append(numbers, n)
	}
	return numbers
}

var catalogVariable = regexp.MustCompile(`:varattno (\d+)`)

// variables gives the columns that a stored expression reads. Unlike printing it, this locks no table.
func (r *catalogRow) variables(relation *policy.Relation) []int {
	var columns []int
	for _, match := range catalogVariable.FindAllStringSubmatch(r.text(), -1) {
		position, _ := strconv.Atoi(match[1])
		for i := range relation.Columns {
			// Position 0 is the whole row.
			if (position == 0 || relation.Columns[i].Position == position) && !slices.Contains(columns, i) {
				columns = append(columns, i)
			}
		}
	}
	return columns
}

// columnsAt turns the server's positions into indexes, and leaves out those that are no column's.
func columnsAt(relation *policy.Relation, positions []int) []int {
	var columns []int
	for _, position := range positions {
		if i := slices.IndexFunc(relation.Columns, func(c policy.Column) bool { return c.Position == position }); i >= 0 {
			columns = append(columns, i)
		}
	}
	return columns
}

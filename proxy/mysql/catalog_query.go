package mysql

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// catalogSystemSchemas are the server's own databases.
const catalogSystemSchemas = `('information_schema', 'mysql', 'performance_schema', 'sys')`

// A catalogQuery reads one part of the catalog. Each of its rows starts with a database, and most go on with a table.
type catalogQuery struct {
	// mariadb is empty where the text is the same.
	mysql, mariadb string
	// add takes one row into the catalog.
	add func(*catalogLoader, catalogRow)
	// estimate is the column, if any, that holds a number of rows.
	estimate int
	// opensTables marks a query for which MariaDB opens every table in its engine. It must end with its WHERE clause.
	opensTables bool
}

// catalogQueries are in the order in which their rows depend on each other. Each reads a single view where it can,
// since MariaDB opens every table again for each view in a join.
var catalogQueries = []catalogQuery{
	{add: (*catalogLoader).addSchema, mysql: `
		SELECT schema_name, @@lower_case_table_names FROM information_schema.schemata
		WHERE schema_name NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addEngine, mysql: `
		SELECT '', engine, transactions FROM information_schema.engines`},
	{add: (*catalogLoader).addTable, opensTables: true, estimate: 5, mysql: `
		SELECT table_schema, table_name, table_type, engine, table_comment, table_rows FROM information_schema.tables
		WHERE table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addColumn, mysql: catalogColumns + `NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addView, mysql: `
		SELECT table_schema, table_name, view_definition FROM information_schema.views
		WHERE table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addIndexKey, opensTables: true, mysql: `
		SELECT table_schema, table_name, index_name, seq_in_index, column_name, non_unique, index_type, is_visible = 'YES', expression
		FROM information_schema.statistics WHERE table_schema NOT IN ` + catalogSystemSchemas, mariadb: `
		SELECT table_schema, table_name, index_name, seq_in_index, column_name, non_unique, index_type, ignored = 'NO', NULL
		FROM information_schema.statistics WHERE table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addForeignColumn, opensTables: true, mysql: `
		SELECT table_schema, table_name, constraint_name, ordinal_position, column_name,
			referenced_table_schema, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage
		WHERE referenced_table_name IS NOT NULL AND table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addForeignActions, opensTables: true, mysql: `
		SELECT constraint_schema, table_name, constraint_name, delete_rule, update_rule
		FROM information_schema.referential_constraints WHERE constraint_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addCheck, opensTables: true, mysql: `
		SELECT t.table_schema, t.table_name, c.check_clause
		FROM information_schema.check_constraints c
		JOIN information_schema.table_constraints t USING (constraint_schema, constraint_name)
		WHERE t.constraint_type = 'CHECK' AND t.table_schema NOT IN ` + catalogSystemSchemas, mariadb: `
		SELECT constraint_schema, table_name, check_clause FROM information_schema.check_constraints
		WHERE constraint_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addPartitionKey, opensTables: true, mysql: `
		SELECT DISTINCT table_schema, table_name, partition_expression, subpartition_expression, subpartition_method
		FROM information_schema.partitions WHERE partition_name IS NOT NULL AND table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addTrigger, mysql: `
		SELECT event_object_schema, event_object_table FROM information_schema.triggers
		WHERE event_object_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addFunction, mysql: `
		SELECT routine_schema, routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'`},
}

const catalogColumns = `
	SELECT table_schema, table_name, column_name, ordinal_position, data_type, column_type, is_nullable,
		column_default, extra, generation_expression, column_comment
	FROM information_schema.columns WHERE table_schema `

// catalogSystemQueries read the server's own tables, which change only with its version.
var catalogSystemQueries = []catalogQuery{
	{add: (*catalogLoader).addSystemTable, mysql: `
		SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addColumn, mysql: catalogColumns + `IN ` + catalogSystemSchemas},
}

// A catalogRow is a row as text. NULL is empty.
type catalogRow []string

// A catalogReader runs queries on one connection.
type catalogReader struct {
	conn    *client.Conn
	mariadb bool
}

// readCatalog runs a job on a session that gives whole and current answers. The end of ctx breaks the connection.
func readCatalog(ctx context.Context, conn *client.Conn, job func(catalogReader) error) error {
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	r := catalogReader{conn: conn, mariadb: protocol.IsMariaDB(conn.GetServerVersion())}
	settings := "SET sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1"
	if !r.mariadb {
		// By default MySQL answers with estimates that are up to a day old.
		settings += ", information_schema_stats_expiry = 0"
	}
	_, err := conn.Execute(settings)
	if err == nil {
		err = job(r)
	}
	if err != nil {
		return fmt.Errorf("reading the catalog: %w", err)
	}
	return nil
}

func (r catalogReader) textOf(query catalogQuery) string {
	if r.mariadb && query.mariadb != "" {
		return query.mariadb
	}
	return query.mysql
}

// each visits the rows of a query. A row is valid until visit returns, and its strings for good.
func (r catalogReader) each(query catalogQuery, visit func(catalogRow)) error {
	result, err := r.conn.Execute(r.textOf(query))
	if err != nil {
		return err
	}
	defer result.Close()
	row := make(catalogRow, result.ColumnNumber())
	for i := range result.RowNumber() {
		for column := range row {
			cell, err := result.GetString(i, column)
			if err != nil {
				return err
			}
			row[column] = strings.Clone(cell) // the client reuses its buffer
		}
		visit(row)
	}
	return nil
}

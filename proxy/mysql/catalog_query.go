package mysql

// catalogSystemSchemas are the server's own databases.
const catalogSystemSchemas = `('information_schema', 'mysql', 'performance_schema', 'sys')`

// A catalogQuery reads one part of the catalog, and ends with its WHERE clause. Each of its rows starts with a database,
// and most go on with a table. It reads a single view where it can, since MariaDB opens every table again for each view in a join.
type catalogQuery struct {
	// mariadb is empty where the text is the same.
	mysql, mariadb string
	// about is set for catalogTableQueries.
	about tableColumns
	// add takes one row into the catalog.
	add func(*catalogLoader, textRow)
	// estimate is the column, if any, that holds a number of rows.
	estimate int
}

func (q catalogQuery) text(mariadb bool) string {
	if mariadb && q.mariadb != "" {
		return q.mariadb
	}
	return q.mysql
}

// tableColumns are those of a view that say which table a row is about.
type tableColumns struct{ database, table string }

var (
	ofTable      = tableColumns{"table_schema", "table_name"}
	ofConstraint = tableColumns{"constraint_schema", "table_name"}
	ofTrigger    = tableColumns{"event_object_schema", "event_object_table"}
)

const (
	catalogColumnsSQL = `
		SELECT table_schema, table_name, column_name, ordinal_position, data_type, column_type, is_nullable,
			column_default, extra, generation_expression, column_comment
		FROM information_schema.columns WHERE table_schema `

	catalogViewsSQL = `
		SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE table_schema NOT IN ` + catalogSystemSchemas
)

// catalogServerQueries are about no table. They come first, since they say how to take the rows of the others.
var catalogServerQueries = []catalogQuery{
	{add: (*catalogLoader).addSchema, mysql: `
		SELECT schema_name, @@lower_case_table_names FROM information_schema.schemata
		WHERE schema_name NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addEngine, mysql: `
		SELECT '', engine, transactions FROM information_schema.engines`},
	{add: (*catalogLoader).addFunction, mysql: `
		SELECT routine_schema, routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'`},
}

var catalogTableQueries = []catalogQuery{
	{add: (*catalogLoader).addTable, about: ofTable, estimate: 5, mysql: `
		SELECT table_schema, table_name, table_type, engine, table_comment, table_rows FROM information_schema.tables
		WHERE table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addIndexKey, about: ofTable, mysql: `
		SELECT table_schema, table_name, index_name, seq_in_index, column_name, non_unique, index_type, is_visible = 'YES', expression
		FROM information_schema.statistics WHERE table_schema NOT IN ` + catalogSystemSchemas, mariadb: `
		SELECT table_schema, table_name, index_name, seq_in_index, column_name, non_unique, index_type, ignored = 'NO', NULL
		FROM information_schema.statistics WHERE table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addForeignColumn, about: ofTable, mysql: `
		SELECT table_schema, table_name, constraint_name, ordinal_position, column_name,
			referenced_table_schema, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage
		WHERE referenced_table_name IS NOT NULL AND table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addForeignActions, about: ofConstraint, mysql: `
		SELECT constraint_schema, table_name, constraint_name, delete_rule, update_rule
		FROM information_schema.referential_constraints WHERE constraint_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addCheck, about: ofConstraint, mysql: `
		SELECT t.table_schema, t.table_name, c.check_clause
		FROM information_schema.check_constraints c
		JOIN information_schema.table_constraints t USING (constraint_schema, constraint_name)
		WHERE t.constraint_type = 'CHECK' AND t.table_schema NOT IN ` + catalogSystemSchemas, mariadb: `
		SELECT constraint_schema, table_name, check_clause FROM information_schema.check_constraints
		WHERE constraint_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addPartitionKey, about: ofTable, mysql: `
		SELECT DISTINCT table_schema, table_name, partition_expression, subpartition_expression, subpartition_method
		FROM information_schema.partitions WHERE partition_name IS NOT NULL AND table_schema NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addColumn, about: ofTable, mysql: catalogColumnsSQL + `NOT IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addView, about: ofTable, mysql: catalogViewsSQL},
	{add: (*catalogLoader).addTrigger, about: ofTrigger, mysql: `
		SELECT event_object_schema, event_object_table FROM information_schema.triggers
		WHERE event_object_schema NOT IN ` + catalogSystemSchemas},
}

// catalogSystemQueries read the server's own tables, which change only with its version.
var catalogSystemQueries = []catalogQuery{
	{add: (*catalogLoader).addSystemTable, mysql: `
		SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema IN ` + catalogSystemSchemas},
	{add: (*catalogLoader).addColumn, mysql: catalogColumnsSQL + `IN ` + catalogSystemSchemas},
}

package mcp

import (
	"context"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// A tool is one thing that an agent can call. Every word of it is sent to the agent in every conversation.
type tool struct {
	name, description string
	parameters        []parameter
	writes, destroys  bool
	run               func(context.Context, *call) ([]byte, error)
}

var queryTool = &tool{
	name: "query",
	description: "Run one read-only SQL statement. Values are exact, as the database's own text. " +
		"If truncated is true, rows were left out (row limit or 256 KiB): aggregate, narrow or page. No state carries over between calls.",
	parameters: []parameter{sqlParameter, paramsParameter, connectionParameter, databaseParameter},
	run:        query,
}

var tools = []*tool{
	{
		name:        "list_connections",
		description: "List the shared connections with their engines and modes, and this role's limits.",
		run:         listConnections,
	},
	{
		name:        "list_databases",
		description: "List a connection's granted databases. The first is the default.",
		parameters:  []parameter{connectionParameter},
		run:         listDatabases,
	},
	{
		name:        "list_tables",
		description: "List granted tables and views, with row estimates and comments. Names are as SQL needs them.",
		parameters:  []parameter{columnsParameter, schemaParameter, offsetParameter, connectionParameter, databaseParameter},
		run:         listTables,
	},
	{
		name:        "search_schema",
		description: "Find tables and columns by name or comment, best first. Forgives typos.",
		parameters:  []parameter{textParameter, connectionParameter, databaseParameter},
		run:         searchSchema,
	},
	{
		name:        "describe_table",
		description: "Show columns, types, enum values, masks, indexes, and foreign keys both ways.",
		parameters:  []parameter{tableParameter("A name, or several with commas", required), connectionParameter, databaseParameter},
		run:         describeTable,
	},
	queryTool,
	{
		name:        "explain",
		description: "Show a read's plan, its slowest step and a hint, without running it.",
		parameters:  []parameter{sqlParameter, paramsParameter, analyzeParameter, connectionParameter, databaseParameter},
		run:         explain,
	},
	{
		name:        "sessions",
		description: "Show what is running on the database server, longest first, with literals hidden.",
		parameters:  []parameter{offsetParameter, connectionParameter},
		run:         listSessions,
	},
	{
		name:        "infer_relationships",
		description: "List how tables join: declared foreign keys, and guesses from names and types.",
		parameters:  []parameter{tableParameter("Only joins of this table", optional), offsetParameter, connectionParameter, databaseParameter},
		run:         inferRelationships,
	},
	{
		name: "copy_data",
		description: "Insert a query's rows into an existing table, all or nothing. Name the query's columns after the table's. " +
			"May wait for a person; refuses a truncated result or a masked column.",
		parameters: []parameter{
			sqlParameter, paramsParameter, tableParameter("The table to insert into", required),
			connectionParameter, databaseParameter, toConnectionParameter, toDatabaseParameter,
		},
		writes: true,
		run:    copyData,
	},
	{
		name:        "propose_change",
		description: "Send one write or DDL statement. It commits at once if the role may, or else waits for a person. Gives an id and a status, never rows.",
		parameters:  []parameter{sqlParameter, paramsParameter, reasonParameter, connectionParameter, databaseParameter},
		writes:      true,
		destroys:    true,
		run:         proposeChange,
	},
	{
		name:        "check_proposal",
		description: "Get a proposal's status: waiting, committed, rejected, expired, failed or unknown.",
		parameters:  []parameter{idParameter},
		run:         checkProposal,
	},
}

func (t *tool) definition() mcpgo.Tool {
	schema := mcpgo.ToolInputSchema{Type: "object", Properties: map[string]any{}}
	for _, p := range t.parameters {
		schema.Properties[p.name] = p.schema
		if p.need == required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	annotations := mcpgo.ToolAnnotation{ReadOnlyHint: new(!t.writes), DestructiveHint: new(t.destroys), OpenWorldHint: new(false)}
	return mcpgo.Tool{Name: t.name, Description: t.description, InputSchema: schema, Annotations: annotations}
}

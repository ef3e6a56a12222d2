package main

import (
	"fmt"
	"slices"
	"strings"
)

// A section is one table of the report.
type section struct {
	name, title string
	fixture
	// rival is the route that the table's ratios are to.
	rival string
	loads []load
}

func sections() []section {
	return []section{
		{"wire", "reads", fixture{engine: postgres}, pgbouncer.name, postgresReads()},
		{"wire", "reads", fixture{engine: mysql}, haproxy.name, mysqlReads()},
		{"mcp", "MCP", fixture{engine: postgres}, toolbox.name, mcpLoads()},
		{"memory", "memory", fixture{engine: postgres}, "", memoryLoads(postgres)},
		{"memory", "memory", fixture{engine: mysql}, "", memoryLoads(mysql)},
		{"wide", "other work", fixture{engine: postgres}, pgbouncer.name, wideLoads(postgres)},
		{"wide", "other work", fixture{engine: mysql}, haproxy.name, wideLoads(mysql)},
		{"people", "commands", fixture{engine: postgres}, "", append(recordLoads(), dryRun)},
		{"people", "commands", fixture{engine: mysql}, "", []load{dryRun}},
		{"tables", "5,000 tables of 30 columns", fixture{postgres, true}, "", slices.Concat(tableLoads(), otherToolLoads())},
		{"tables", "5,000 tables of 30 columns", fixture{mysql, true}, "", tableLoads()},
	}
}

// describe names a load outside its table.
func (sec section) describe(l load) string {
	if sec.crowded {
		return sec.engine.title + ", 5,000 tables: " + l.about
	}
	return sec.engine.title + ": " + l.about
}

// index lists the names that the flags can pick.
func index(all []section) string {
	var lines []string
	for _, sec := range all {
		words := []string{fmt.Sprintf("  %-8s %-9s", sec.name, sec.engine.name)}
		for _, l := range sec.loads {
			words = append(words, l.name)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

func postgresReads() []load {
	all, plain := []route{direct, relay, pgbouncer, pgpool}, []route{direct, relay, pgbouncer}
	keepUp, halfTheCPU := goal{rate, 0.95, pgbouncer.name}, goal{cpu, 0.5, pgpool.name}
	return []load{
		{name: "point-1", about: "point read, 1 client", peers: all, goals: []goal{keepUp, halfTheCPU},
			work: generated{query: pointRead, clients: 1}},
		{name: "point-8", about: "point read", peers: all, goals: []goal{keepUp, halfTheCPU},
			work: generated{query: pointRead, clients: 8}},
		{name: "point-8-prepared", about: "point read, prepared", peers: all, goals: []goal{keepUp},
			work: generated{query: pointRead, clients: 8, prepared: true}},
		{name: "join-8", about: "CTE and join", peers: all, goals: []goal{keepUp, halfTheCPU},
			work: generated{query: joinRead, clients: 8}},
		{name: "bulk-redact", about: "10,000 rows, redacted", peers: plain, goals: []goal{{rate, 1.1, pgbouncer.name}},
			work: generated{query: rangeRead(10_000, redacted), clients: 8}},
		{name: "bulk-pseudonym", about: "10,000 rows, pseudonyms", peers: plain, goals: []goal{{rate, 0.7, pgbouncer.name}},
			work: generated{query: rangeRead(10_000, pseudonymous), clients: 8}},
		{name: "shapes", about: "a new shape each time", peers: []route{direct, pgbouncer, pgpool}, goals: []goal{{rate, 1, pgpool.name}},
			work: generated{query: newShape, clients: 8}},
	}
}

func mysqlReads() []load {
	peers, goals := []route{direct, relay, haproxy}, []goal{{rate, 0.95, haproxy.name}}
	return []load{
		{name: "point-8", about: "point read", peers: peers, goals: goals,
			work: generated{query: pointRead, clients: 8}},
		{name: "point-8-prepared", about: "point read, prepared", peers: peers, goals: goals,
			work: generated{query: pointRead, clients: 8, prepared: true}},
		{name: "bulk-redact", about: "10,000 rows, redacted", peers: peers, goals: goals,
			work: generated{query: rangeRead(10_000, redacted), clients: 8}},
	}
}

func mcpLoads() []load {
	peers, twice := []route{toolbox}, []goal{{rate, 2, toolbox.name}}
	return []load{
		{name: "mcp-point", about: "MCP point read", peers: peers, goals: twice,
			work: toolTraffic{query: pointRead, clients: 8}},
		{name: "mcp-rows", about: "MCP 1,000 rows", peers: peers, goals: twice,
			work: toolTraffic{query: rangeRead(1000, redacted), clients: 8}},
		{name: "mcp-start", about: "MCP start to first reply", peers: peers, goals: []goal{{elapsed, 0.5, toolbox.name}},
			work: stdioStart{}},
	}
}

func memoryLoads(e *engine) []load {
	peers := []route{e.pooler}
	return []load{
		{name: "idle", about: "idle", once: true, peers: peers, goals: []goal{{metric: memory, bound: 40e6}},
			work: idleMemory{}},
		{name: "idle-from-disk", about: "idle, with the binary read from disk", once: true, goals: []goal{{metric: memory, bound: 40e6}},
			work: idleMemory{fromDisk: true}},
		{name: "idle-connection", about: "each of 500 idle connections", once: true, peers: peers, goals: []goal{{metric: growth, bound: 64e3}},
			work: connectionMemory(500)},
		{name: "stream", about: "while 1 GB streams", once: true, goals: []goal{{metric: growth, bound: 10e6}},
			work: streamMemory(gigabyte)},
	}
}

func wideLoads(e *engine) []load {
	bulk := rangeRead(10_000, redacted)
	loads := []load{
		{name: "long", about: "100 kB statement of a new shape", work: driven{query: longList(), clients: 8}},
		{name: "planned", about: "point read that needs a plan", work: driven{query: plannedRead, clients: 8}},
		{name: "write", about: "update of one row", work: driven{query: pointWrite, clients: 8, access: access{role: writer}}},
		{name: "login", about: "login and point read", peers: []route{direct}, work: logins{query: pointRead, clients: 8}},
		{name: "tls", about: "point read over TLS", work: driven{query: pointRead, clients: 8, access: access{tls: true}}},
		{name: "binary", about: "10,000 rows in binary", work: driven{query: bulk, clients: 8, prepared: true}},
		{name: "clients-500", about: "point read, 500 clients", work: driven{query: pointRead, clients: 500}},
	}
	if e == postgres {
		cursor := rangeRead(1000, redacted).within("BEGIN;DECLARE c CURSOR FOR *;" + strings.Repeat("FETCH 100 FROM c;", 10) + "COMMIT")
		loads = slices.Concat(loads, []load{
			{name: "cursor", about: "cursor, 10 fetches of 100 rows", work: driven{query: cursor, clients: 8}},
			{name: "copy", about: "10,000 rows by COPY", work: driven{query: bulk.within("COPY (*) TO STDOUT"), clients: 8}},
		})
	} else {
		loads = append(loads, load{name: "shapes", about: "a new shape each time", work: driven{query: newShape, clients: 8}})
	}
	for i := range loads {
		loads[i].peers = append(loads[i].peers, e.pooler)
	}
	return loads
}

var dryRun = load{name: "dry-run", about: "dry run of 1,000 rows", work: command{prepareDryRun, "rolled back"}}

func recordLoads() []load {
	return []load{
		{name: "verify", about: "`audit verify`, a million records", once: true, work: command{prepareVerify, "intact"}},
		{name: "console", about: "Activity page, a million new records", once: true, work: activityPage{}},
	}
}

func tableLoads() []load {
	quick := goal{metric: elapsed, bound: 0.020}
	return []load{
		{name: "ready", about: "start to first row", goals: []goal{{metric: elapsed, bound: 2}}, work: readiness{}},
		// Turns differ by a few percent, so this is what "no slower" can mean.
		{name: "crowded", about: "point read", peers: []route{fewTables}, goals: []goal{{rate, 0.95, fewTables.name}},
			work: generated{query: pointRead, clients: 8}},
		{name: "init", about: "`sqlward init`", once: true, work: command{prepareInit, "Wrote"}},
		{name: "doctor", about: "`sqlward doctor`", once: true, work: command{prepareDoctor, "Least grants"}},
		toolLoad("list_tables", `{}`, quick),
		toolLoad("search_schema", `{"text": ":noun totals"}`, quick),
		toolLoad("describe_table", `{"table": ":table"}`, quick),
		toolLoad("infer_relationships", `{"table": ":table"}`, quick),
	}
}

func otherToolLoads() []load {
	return []load{
		toolLoad("list_connections", `{}`),
		toolLoad("list_databases", `{}`),
		toolLoad("query", `{"sql": "SELECT * FROM :table"}`),
		toolLoad("explain", `{"sql": "SELECT * FROM :table"}`),
		toolLoad("sessions", `{}`),
		toolLoad("copy_data", `{"sql": "SELECT id FROM stock WHERE id <= 1000", "table": ":table"}`),
		toolLoad("propose_change", `{"sql": "DELETE FROM :table WHERE id = 1"}`),
		toolLoad("check_proposal", `{"id": ":proposal"}`),
	}
}

func toolLoad(tool, arguments string, goals ...goal) load {
	return load{name: tool, about: "`" + tool + "`", once: true, goals: goals, work: toolUse{tool, arguments}}
}

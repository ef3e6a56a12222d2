package mysql

import (
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// deniedStatements can never run, whoever approves them. Each has what to do instead, under its first word.
var deniedStatements = map[string]string{
	"prepare":    usePrepared,
	"execute":    usePrepared,
	"deallocate": usePrepared,
	"handler":    "use SELECT",
	"checksum":   "use SELECT",
	"do":         "use SELECT",
	"load":       "use INSERT",
	"lock":       "use a transaction with SELECT … FOR UPDATE",
	"unlock":     "use a transaction with SELECT … FOR UPDATE",
	"xa":         "use BEGIN and COMMIT",
}

const usePrepared = "send the statement itself, or let the driver prepare it"

func (t *translator) statement(c cursor) policy.Statement {
	whole := c
	head := lexical.Lower(c.next())
	if instead := deniedStatements[head]; instead != "" {
		t.refuse(policy.StatementDenied, "%s is not allowed; %s", strings.ToUpper(head), instead)
		return nil
	}
	switch head {
	case "begin", "start", "commit", "rollback", "savepoint", "release":
		return t.transaction(whole)
	case "use":
		name := c.name()
		return t.control(c, name != "", policy.Step{Op: policy.OpSearchPath, Name: name}, "USE database")
	case "kill":
		query := c.take("query")
		id, err := strconv.ParseUint(c.next(), 10, 32)
		return t.control(c, query && err == nil, policy.Step{Op: policy.OpKillQuery, Name: strconv.FormatUint(id, 10)}, "KILL QUERY with a connection's number")
	case "set":
		return t.set(whole)
	case "show":
		return t.show(whole)
	case "help":
		return &policy.List{Of: policy.Features}
	case "explain", "describe", "desc":
		return t.explain(c)
	case "analyze":
		// Before anything but a table, it is MariaDB's EXPLAIN ANALYZE.
		if !c.takeAny("table", "tables", "local", "no_write_to_binlog") {
			return t.explain(whole)
		}
	}
	return t.parsed(t.parse(whole, policy.Unparsable), head)
}

// control ends a statement that must have one exact form.
func (t *translator) control(c cursor, valid bool, step policy.Step, form string) *policy.Control {
	if !valid || !c.done() {
		t.refuse(policy.StatementDenied, "this form of the statement is not allowed; use %s", form)
	}
	return &policy.Control{Step: step}
}

func (t *translator) parsed(tree ast.StmtNode, head string) policy.Statement {
	switch s := tree.(type) {
	case nil:
		return nil
	case *ast.SelectStmt, *ast.SetOprStmt:
		return &policy.Run{Query: t.query(s)}
	case *ast.InsertStmt:
		return &policy.Run{Query: t.insert(s)}
	case *ast.UpdateStmt:
		return &policy.Run{Query: t.update(s)}
	case *ast.DeleteStmt:
		return &policy.Run{Query: t.delete(s)}
	}
	return t.definition(tree, head)
}

var planFormats = map[string]policy.PlanFormat{"traditional": policy.PlanTable, "json": policy.PlanJSON, "tree": policy.PlanText}

// explain reads what follows EXPLAIN.
func (t *translator) explain(c cursor) policy.Statement {
	described := c
	e := &policy.Explain{Format: policy.PlanTable, Analyze: c.take("analyze")}
	c.takeAny("extended", "partitions")
	if c.take("format", "=") {
		if e.Format = planFormats[lexical.Lower(strings.Trim(c.next(), "'\"`"))]; e.Format == "" {
			t.refuse(policy.StatementDenied, "a plan can be given with FORMAT=TRADITIONAL, JSON or TREE")
		}
	}
	if ahead := c; !ahead.takeAny("select", "with", "(", "table", "values", "insert", "replace", "update", "delete") {
		return t.describe(described)
	}
	e.Inner, e.Statement = c.rest(), t.parsed(t.parse(c, policy.Unparsable), "")
	return e
}

func (t *translator) describe(c cursor) policy.Statement {
	table := readTableName(&c)
	c.next() // a column, or a pattern for columns
	if table.Name == "" || !c.done() {
		t.refuse(policy.StatementDenied, "EXPLAIN and DESCRIBE take a table, a query or a write, and no option but ANALYZE and FORMAT")
	}
	return &policy.List{Of: policy.Structure, Name: table}
}

func (t *translator) transaction(c cursor) *policy.Control {
	const forms = "BEGIN, START TRANSACTION, COMMIT or ROLLBACK [AND CHAIN], or a savepoint"
	var step policy.Step
	valid := true
	switch {
	case c.take("start", "transaction"):
		return t.startTransaction(c)
	case c.take("begin"):
		c.take("work")
		step.Op = policy.OpBegin
	case c.take("savepoint"), c.take("release", "savepoint"):
		step.Op, valid = policy.OpSavepoint, c.name() != ""
	case c.take("rollback", "to"), c.take("rollback", "work", "to"):
		c.take("savepoint")
		step.Op, valid = policy.OpRollbackTo, c.name() != ""
	case c.take("commit"):
		step.Op = ending(&c, policy.OpCommit, policy.OpCommitChain)
	case c.take("rollback"):
		step.Op = ending(&c, policy.OpRollback, policy.OpRollbackChain)
	}
	return t.control(c, valid, step, forms)
}

func ending(c *cursor, op, chained policy.Op) policy.Op {
	c.take("work")
	if c.take("and", "chain") {
		op = chained
	} else {
		c.take("and", "no", "chain")
	}
	c.take("no", "release")
	return op
}

func (t *translator) startTransaction(c cursor) *policy.Control {
	step := policy.Step{Op: policy.OpBegin}
	var settings []policy.Assignment
	for more := true; more; more = c.take(",") {
		switch {
		case c.take("read", "only"):
			step.Op = policy.OpBeginReadOnly
		case c.take("read", "write"):
			settings = []policy.Assignment{{Name: readOnlySetting, Value: "off"}}
		default:
			c.take("with", "consistent", "snapshot")
		}
	}
	control := t.control(c, settings == nil || step.Op == policy.OpBegin, step, "START TRANSACTION [READ ONLY]")
	control.Settings = settings
	return control
}

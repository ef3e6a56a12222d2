package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// mysqlAccess spells out the type column of EXPLAIN.
var mysqlAccess = map[string]string{
	"ALL": "Table scan", "index": "Index scan", "range": "Index range scan", "ref": "Index lookup",
	"eq_ref": "Single-row index lookup", "const": "Single-row index lookup", "": "No table read",
}

// The parts of a line of EXPLAIN ANALYZE.
var (
	treeLine     = regexp.MustCompile(`^( *)-> (.*?)(?: +\((?:cost=|rows=|actual |never executed).*)?$`)
	treeEstimate = regexp.MustCompile(`\((?:cost=\S+ )?rows=([^\s)]+)\)`)
	treeActual   = regexp.MustCompile(`\(actual time=\S+?\.\.(\S+) rows=(\S+) loops=([^\s)]+)\)`)
	treeScan     = regexp.MustCompile(`^(?:Table|Index|Covering index) scan on (\S+)`)
)

// tableAlias finds `FROM orders o` and its like. It serves only a hint, so a wrong match does no harm.
var tableAlias = regexp.MustCompile("(?i)\\b(?:from|join)\\s+(?:`?\\w+`?\\.)?`?(\\w+)`?\\s+(?:as\\s+)?`?(\\w+)")

const treeIndent = 4

func planMySQL(ctx context.Context, c *call) (plan, error) {
	if !c.Analyze {
		return c.estimatedMySQLPlan(ctx)
	}
	result, err := c.explained(ctx, "EXPLAIN ANALYZE")
	if failure, ok := errors.AsType[*serverError](err); ok && failure.code == fmt.Sprint("error ", mysql.ER_PARSE_ERROR) {
		return c.timedMySQLPlan(ctx)
	}
	if err != nil {
		return plan{}, err
	}
	var p plan
	for _, cells := range result.rows {
		p.steps = append(p.steps, treeSteps(string(cells[0]), tableOfAlias(c.SQL))...)
	}
	if len(p.steps) > 0 {
		p.milliseconds = new(p.steps[0].work())
	}
	return p, nil
}

// estimatedMySQLPlan reads the tabular EXPLAIN, which is the one form that MySQL and MariaDB share.
func (c *call) estimatedMySQLPlan(ctx context.Context) (plan, error) {
	result, err := c.explained(ctx, "EXPLAIN FORMAT=TRADITIONAL")
	if err != nil {
		return plan{}, err
	}
	var p plan
	tableOf := tableOfAlias(c.SQL)
	for _, cells := range result.rows {
		row := map[string]string{}
		for i, column := range result.columns {
			row[column.name] = string(cells[i])
		}
		table, rows := tableOf(row["table"]), decimal(row["rows"])
		s := step{
			action: stepAction(cmp.Or(mysqlAccess[row["type"]], row["type"]), table, row["key"]), detail: row["Extra"],
			sorts: strings.Contains(row["Extra"], "filesort"), rows: rows, cost: rows,
		}
		if row["type"] == "ALL" || row["type"] == "index" {
			s.scanned = table
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

// timedMySQLPlan stands in for EXPLAIN ANALYZE, which MariaDB lacks: it times the statement as a whole.
func (c *call) timedMySQLPlan(ctx context.Context) (plan, error) {
	p, err := c.estimatedMySQLPlan(ctx)
	if err != nil {
		return plan{}, err
	}
	started := time.Now()
	if err := c.read(ctx, c.SQL, &grid{}); err != nil && !leftRowsOut(err) {
		return plan{}, err
	}
	p.milliseconds = new(float64(time.Since(started).Microseconds()) / 1000)
	return p, nil
}

func treeSteps(tree string, tableOf func(alias string) string) []step {
	var steps []step
	for line := range strings.SplitSeq(tree, "\n") {
		parts := treeLine.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		s := step{depth: len(parts[1]) / treeIndent, action: shorten(parts[2], maxStepDetail), sorts: strings.HasPrefix(parts[2], "Sort")}
		if estimate := treeEstimate.FindStringSubmatch(line); estimate != nil {
			s.rows = decimal(estimate[1])
		}
		if actual := treeActual.FindStringSubmatch(line); actual != nil {
			s.actual = &measurement{milliseconds: decimal(actual[1]), rows: decimal(actual[2]), loops: decimal(actual[3])}
		}
		if scan := treeScan.FindStringSubmatch(parts[2]); scan != nil {
			s.scanned = tableOf(scan[1])
		}
		steps = append(steps, s)
	}
	return steps
}

// tableOfAlias undoes the aliases of a statement, since MySQL's plans name tables by those.
func tableOfAlias(sql string) func(alias string) string {
	tables := map[string]string{}
	for _, match := range tableAlias.FindAllStringSubmatch(sql, -1) {
		tables[match[2]] = match[1]
	}
	return func(alias string) string { return cmp.Or(tables[alias], alias) }
}

// decimal reads a number of a plan. One that is missing counts as zero.
func decimal(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

const (
	maxPlanSteps  = 80
	maxStepDetail = 100
	// Below this many rows, no way of reading them is worth a hint.
	manyRows = 5000
	// An estimate is wrong if it is off by this factor.
	badEstimate = 100
)

// A plan is what either engine's EXPLAIN says, in outline.
type plan struct {
	steps []step
	// milliseconds is set if the statement ran.
	milliseconds *float64
}

// A step is one node of a plan, after its parent.
type step struct {
	depth int
	// action reads like "Index Scan on orders using orders_pkey", and detail is its condition, if the proxy shows that.
	action, detail string
	// scanned is the table that the step reads in full.
	scanned string
	sorts   bool
	// rows is the estimate for one loop.
	rows float64
	// cost includes that of the steps below.
	cost   float64
	actual *measurement
}

// A measurement is of one loop, and includes the steps below.
type measurement struct{ rows, milliseconds, loops float64 }

type explainAnswer struct {
	Plan         []string `json:"plan"`
	Milliseconds *float64 `json:"ms,omitempty"`
	Slowest      string   `json:"slowest,omitempty"`
	Hint         string   `json:"hint"`
}

func explain(ctx context.Context, c *call) ([]byte, error) {
	p, err := dialectOf(c.connection.Engine).plan(ctx, c)
	if err != nil {
		return nil, err
	}
	answer := explainAnswer{Milliseconds: p.milliseconds, Hint: c.hint(ctx, p)}
	for _, s := range p.steps[:min(len(p.steps), maxPlanSteps)] {
		answer.Plan = append(answer.Plan, strings.Repeat(" ", s.depth)+s.line())
	}
	if left := len(p.steps) - maxPlanSteps; left > 0 {
		answer.Plan = append(answer.Plan, fmt.Sprintf("… %d more steps", left))
	}
	if len(p.steps) > 0 {
		answer.Slowest = p.slowest().action
	}
	return roleapi.Encode(answer)
}

// explained runs the call's statement behind an EXPLAIN prefix.
func (c *call) explained(ctx context.Context, prefix string) (*grid, error) {
	rows := &grid{}
	err := c.read(ctx, prefix+" "+c.SQL, rows)
	return rows, err
}

func (s step) line() string {
	line := s.action
	if s.detail != "" {
		line += " " + shorten(s.detail, maxStepDetail)
	}
	if s.rows > 0 {
		line += " rows=" + number(s.rows)
	}
	if a := s.actual; a != nil {
		line += " actual=" + number(a.rows) + " ms=" + number(a.milliseconds*a.loops)
		if a.loops != 1 {
			line += " loops=" + number(a.loops)
		}
	}
	return line
}

// work is the measured time if there is one, or else the estimated cost.
func (s step) work() float64 {
	if s.actual != nil {
		return s.actual.milliseconds * s.actual.loops
	}
	return s.cost
}

// slowest is the step with the most work of its own.
func (p plan) slowest() step {
	own := make([]float64, len(p.steps))
	var ancestors []int
	for i, s := range p.steps {
		own[i] = s.work()
		for len(ancestors) > 0 && p.steps[ancestors[len(ancestors)-1]].depth >= s.depth {
			ancestors = ancestors[:len(ancestors)-1]
		}
		if len(ancestors) > 0 {
			own[ancestors[len(ancestors)-1]] -= s.work()
		}
		ancestors = append(ancestors, i)
	}
	return p.steps[slices.Index(own, slices.Max(own))]
}

// hint gives the one thing most worth changing.
func (c *call) hint(ctx context.Context, p plan) string {
	if scanned, found := c.largestScan(ctx, p); found && scanned.Rows >= min(manyRows, c.role.Limits.ScanRows) {
		return c.scanHint(scanned)
	}
	for _, s := range p.steps {
		if a := s.actual; a != nil && s.rows > 0 && a.rows >= manyRows && a.rows > s.rows*badEstimate {
			return fmt.Sprintf("%s gave %s rows where %s were expected, so the plan may be a poor one; the table's statistics may be stale.",
				s.action, number(a.rows), number(s.rows))
		}
		if s.sorts && s.rows >= manyRows {
			return fmt.Sprintf("About %s rows are sorted; filter or aggregate first, or order by an indexed column.", number(s.rows))
		}
	}
	return "Nothing stands out: no large table is read in full."
}

// largestScan looks sizes up in the schema, since a plan counts only the rows that pass the filter.
func (c *call) largestScan(ctx context.Context, p plan) (largest table, found bool) {
	database, err := c.openDatabase(ctx, c.connection, c.Database)
	if err != nil {
		return table{}, false
	}
	scanned := map[string]bool{}
	for _, s := range p.steps {
		scanned[s.scanned] = true
	}
	tables := database.matching(func(t table) bool { return scanned[t.Relation] })
	if len(tables) == 0 {
		return table{}, false
	}
	return slices.MaxFunc(tables, func(a, b table) int { return cmp.Compare(a.Rows, b.Rows) }), true
}

func (c *call) scanHint(t table) string {
	hint := fmt.Sprintf("%s (about %d rows) is scanned", t.sqlName(), t.Rows)
	if limit := c.role.Limits.ScanRows; t.Rows > limit {
		hint += fmt.Sprintf(", and query refuses to scan more than %d", limit)
	}
	if indexed := t.indexedColumns(); len(indexed) > 0 {
		return hint + "; filter on an indexed column: " + strings.Join(indexed, ", ") + "."
	}
	return hint + "; it has no index that a filter could use."
}

// indexedColumns are the unmasked columns that an index starts with.
func (t table) indexedColumns() []string {
	leading := map[string]bool{}
	if len(t.PrimaryKey) > 0 {
		leading[t.PrimaryKey[0]] = true
	}
	for _, index := range t.Indexes {
		if len(index.Columns) > 0 {
			leading[index.Columns[0]] = true
		}
	}
	var names []string
	for column := range t.Columns.All() {
		if leading[column.Name] && column.Mask == "" {
			names = append(names, t.database.dialect.name(column.Name))
		}
	}
	return names
}

// number keeps two decimals at most.
func number(value float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', 2, 64), "0"), ".")
}

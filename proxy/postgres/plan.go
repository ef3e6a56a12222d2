package postgres

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// explainPrefix, put before a statement, asks for the plan that ReadScans reads. VERBOSE adds each table's schema.
const explainPrefix = "EXPLAIN (FORMAT JSON, VERBOSE) "

// A planNode is one step of a plan. Its rows and costs are for one run to the end, in one process.
type planNode struct {
	Type         string `json:"Node Type"`
	Strategy     string
	JoinType     string `json:"Join Type"`
	Relationship string `json:"Parent Relationship"`
	SubplanName  string `json:"Subplan Name"`

	Schema         string
	Table          string `json:"Relation Name"`
	Index          string `json:"Index Name"`
	SamplingMethod string `json:"Sampling Method"`

	Output     []string
	Filter     string
	IndexCond  string `json:"Index Cond"`
	JoinFilter string `json:"Join Filter"`
	Window     string

	StartupCost   float64 `json:"Startup Cost"`
	TotalCost     float64 `json:"Total Cost"`
	Rows          float64 `json:"Plan Rows"`
	ParallelAware bool    `json:"Parallel Aware"`
	Workers       float64 `json:"Workers Planned"`

	Plans []*planNode

	// inputs are the children that supply its rows, as opposed to subqueries in its expressions.
	inputs []*planNode
}

// A planDemand is what the steps above ask of a step.
type planDemand struct {
	// share is the part of its rows that is fetched in each run.
	share float64
	runs  float64
	// memoized says that a run whose parameters were seen before is answered from memory.
	memoized bool
}

func (d planDemand) withShare(share float64) planDemand {
	d.share = min(share, 1)
	return d
}

type planReader struct {
	catalog *policy.Catalog
	// hashed names the subqueries that run once, into a hash table.
	hashed map[string]bool
	scans  []policy.Scan
}

var planHashedSubquery = regexp.MustCompile(`hashed (SubPlan \d+)`)

// ReadScans estimates, for each step of a plan that reads a table, how many of its rows the step will go through.
// The plan's own figures are the rows that a step would return if it ran once and to the end.
func (*Engine) ReadScans(plan []byte, _ policy.Request, catalog *policy.Catalog, _ int64) ([]policy.Scan, error) {
	var queries []struct{ Plan *planNode }
	if err := json.Unmarshal(plan, &queries); err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	r := planReader{catalog: catalog, hashed: map[string]bool{}}
	for _, query := range queries {
		if _, err := query.Plan.prepare(1); err != nil {
			return nil, err
		}
	}
	for _, match := range planHashedSubquery.FindAllSubmatch(plan, -1) {
		r.hashed[string(match[1])] = true
	}
	for _, query := range queries {
		r.read(query.Plan, planDemand{share: 1, runs: 1})
	}
	return r.scans, nil
}

// prepare finds the inputs of a step, and turns rows per process into rows in all.
// It reports whether the step's rows are divided among processes.
func (n *planNode) prepare(processes float64) (divided bool, err error) {
	if n == nil {
		return false, errors.New("read the plan: a step is missing")
	}
	if n.Workers > 0 {
		processes = n.Workers + max(0, 1-0.3*n.Workers) // get_parallel_divisor in the server's costsize.c
	}
	divided = n.ParallelAware
	for _, child := range n.Plans {
		childDivided, err := child.prepare(processes)
		if err != nil {
			return false, err
		}
		if child.SubplanName == "" {
			n.inputs = append(n.inputs, child)
			divided = divided || childDivided && n.Workers == 0
		}
	}
	if n.Rows = max(n.Rows, 1); divided {
		n.Rows *= processes
	}
	return divided, nil
}

func (r *planReader) read(n *planNode, demand planDemand) {
	if demand.share <= 0 {
		return
	}
	demand = demand.withShare(max(demand.share, 1/n.Rows)) // no step gives less than one row
	examined := n.Rows
	if n.Table != "" && n.Type != "ModifyTable" {
		scan := planScan{n, engine.FindRelation(r.catalog, n.Schema, n.Table)}
		if scan.filterIsGuessed() {
			demand.share = 1
		}
		examined = scan.rowsPerRun(demand.runs > 1)
		r.scans = append(r.scans, policy.Scan{Schema: n.Schema, Table: n.Table, Rows: scan.rowsInAll(examined, demand)})
	} else if len(n.inputs) > 0 {
		examined = max(examined, n.inputs[0].Rows)
	}
	r.readInputs(n, demand)
	for _, child := range n.Plans {
		if child.SubplanName != "" {
			r.read(child, r.subqueryDemand(n, child, demand, examined))
		}
	}
}

func (r *planReader) readInputs(n *planNode, demand planDemand) {
	wanted := demand.share * n.Rows
	for i, input := range n.inputs {
		switch {
		case n.Type == "Append" && !n.ParallelAware && demand.share < 1: // one input after another, until there are enough rows
			r.read(input, demand.withShare(wanted/input.Rows))
			wanted -= input.Rows
		case n.Type == "Nested Loop" && i == 1:
			r.read(input, n.innerDemand(demand))
		case n.Type == "Recursive Union" && i == 1:
			const plannedIterations = 10
			r.read(input, planDemand{share: 1, runs: demand.runs * plannedIterations})
		default:
			demand.memoized = demand.memoized || n.Type == "Memoize"
			r.read(input, demand.withShare(n.inputShare(input, demand.share)))
		}
	}
}

// inputShare is the part of an input that a step fetches to give a part of its own rows.
func (n *planNode) inputShare(input *planNode, share float64) float64 {
	switch n.Type {
	case "Limit":
		return n.limitShare(input, share)
	case "Merge Join": // ends with the shorter input, which only its cost shows
		return input.shareFor(n.costOf(share))
	case "Incremental Sort":
		return share + input.shareFor(n.StartupCost)
	case "WindowAgg":
		if n.Window != "" { // servers that print the window also charge its first frame to the start-up cost
			return share + input.shareFor(n.StartupCost)
		}
	}
	if n.streams() {
		return share
	}
	return 1
}

// limitShare goes by costs, since only they include OFFSET.
func (n *planNode) limitShare(input *planNode, share float64) float64 {
	const guessForUnknownCount = 0.1
	share = input.shareFor(n.costOf(share))
	if hasSubquery := len(n.Plans) > len(n.inputs); hasSubquery && share > 0.99*guessForUnknownCount {
		return 1
	}
	return share
}

var planRowByRowWindow = regexp.MustCompile(`\b(row_number\(\)|rank\(\)|dense_rank\(\)|(lag|lead)\([^()]*\)) OVER \(`)

// streams reports whether a step gives its first rows without reading all of its input.
func (n *planNode) streams() bool {
	switch n.Type {
	case "Append", "Gather", "Gather Merge", "Group", "LockRows", "Materialize", "Memoize", "Merge Append",
		"Nested Loop", "ProjectSet", "Result", "Subquery Scan", "Unique":
		return true
	case "Hash Join":
		return n.JoinType != "Right Anti"
	case "Aggregate", "SetOp":
		return n.Strategy == "Sorted"
	case "WindowAgg":
		return !slices.ContainsFunc(n.Output, func(column string) bool {
			return strings.Contains(planRowByRowWindow.ReplaceAllString(column, ""), " OVER (")
		})
	}
	return false
}

// innerDemand is what a nested loop asks of its second input.
func (n *planNode) innerDemand(demand planDemand) planDemand {
	outer, inner := n.inputs[0], n.inputs[1]
	outerRows := demand.share * outer.Rows
	demand = demand.withShare(outerRows)
	if (n.JoinType == "Semi" || n.JoinType == "Anti") && n.JoinFilter == "" {
		demand.share = 1 / inner.Rows // the first match settles it
	}
	if inner.Type != "Materialize" {
		demand.runs *= math.Ceil(outerRows)
	}
	return demand
}

// subqueryDemand is what a step asks of a subquery in its expressions. The plan does not mark EXISTS,
// which stops at the first row, but the step is charged only for that much.
func (r *planReader) subqueryDemand(n, subquery *planNode, demand planDemand, examined float64) planDemand {
	switch {
	case r.hashed[subquery.SubplanName]:
		return planDemand{share: 1, runs: 1}
	case subquery.Relationship == "InitPlan":
		return demand.withShare(subquery.shareFor(n.StartupCost))
	}
	calls := n.Rows
	if strings.Contains(n.Filter, subquery.SubplanName) || strings.Contains(n.JoinFilter, subquery.SubplanName) {
		calls = examined
	}
	return planDemand{share: subquery.shareFor(n.TotalCost / n.Rows), runs: demand.runs * math.Ceil(calls*demand.share)}
}

// costOf is the cost of fetching a part of a step's rows.
func (n *planNode) costOf(share float64) float64 {
	return n.StartupCost + share*n.runCost()
}

// shareFor is the part of a step's rows that a cost pays for.
func (n *planNode) shareFor(cost float64) float64 {
	const rounding = 0.01
	return min((max(cost-n.StartupCost, 0)+rounding)/n.runCost(), 1)
}

func (n *planNode) runCost() float64 { return max(n.TotalCost-n.StartupCost, 0) }

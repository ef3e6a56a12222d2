package postgres

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// RebuildPlan reduces one row of EXPLAIN to what cannot quote or measure a value: steps, tables, indexes,
// costs, rows, loops and times. It reports false if nothing of the row is left.
func (*Engine) RebuildPlan(format policy.PlanFormat, row []byte) (safe []byte, keep bool) {
	switch format {
	case policy.PlanText:
		return rebuildPlanLine(row)
	case policy.PlanJSON:
		return rebuildPlanJSON(row)
	}
	return nil, false
}

// The pieces of a text plan, from ExplainNode in the server's explain.c.
const (
	planName = `(?:"(?:[^"]|"")*"|[a-z_][a-z0-9_$]*)`
	planStep = `(?:Parallel |Async |Partial |Finalize )*(?:` +
		`(?:Seq|Sample|Index|Index Only|Bitmap Index|Bitmap Heap|Tid|Tid Range|Subquery|Function|Table Function|Values|CTE|` +
		`Named Tuplestore|WorkTable|Foreign) Scan(?: Backward)?|Custom Scan(?: \(\w+\))?|` +
		`Nested Loop|(?:Nested Loop|Hash|Merge)(?: Left| Full| Right)?(?: Semi| Anti)? Join|` +
		`(?:Foreign )?(?:Insert|Update|Delete)|Merge|(?:Group|Hash|Mixed)?Aggregate|(?:Hash)?SetOp (?:Intersect|Except)(?: All)?|` +
		`Result|ProjectSet|Append|Merge Append|Recursive Union|BitmapAnd|BitmapOr|Gather|Gather Merge|Materialize|Memoize|` +
		`Sort|Incremental Sort|Group|WindowAgg|Unique|LockRows|Limit|Hash)`
	planTarget = `(?: using ` + planName + `)?(?: on ` + planName + `(?:\.` + planName + `)?(?: ` + planName + `)?)?`
	planActual = `(?: \((?:actual (?:time=[\d.]+ )?rows=[\d.]+ loops=\d+|never executed)\))?`
)

var (
	planStepLine = regexp.MustCompile(`^((?: +->  )?` + planStep + planTarget + `)` +
		`(?:(  \(cost=[\d.]+ rows=\d+) width=\d+(\)))?(` + planActual + `)$`)
	planPlainLine = regexp.MustCompile(`^(?: +(?:(?:InitPlan|SubPlan) \d+(?: \(returns [$\d,]+\))?|CTE ` + planName + `)|` +
		`(?:Planning|Execution) Time: [\d.]+ ms)$`)
)

func rebuildPlanLine(line []byte) (safe []byte, keep bool) {
	if planPlainLine.Match(line) {
		return line, true
	}
	parts := planStepLine.FindSubmatch(line)
	if parts == nil {
		return nil, false
	}
	return bytes.Join(parts[1:], nil), true
}

type planSafeQuery struct {
	Plan          *planSafeStep `json:"Plan,omitempty"`
	PlanningTime  json.Number   `json:"Planning Time,omitempty"`
	ExecutionTime json.Number   `json:"Execution Time,omitempty"`
}

// A planSafeStep has the fields of a step that survive, in the server's order.
type planSafeStep struct {
	Type          string          `json:"Node Type"`
	Strategy      string          `json:"Strategy,omitempty"`
	PartialMode   string          `json:"Partial Mode,omitempty"`
	Operation     string          `json:"Operation,omitempty"`
	Relationship  string          `json:"Parent Relationship,omitempty"`
	SubplanName   string          `json:"Subplan Name,omitempty"`
	ParallelAware *bool           `json:"Parallel Aware,omitempty"`
	JoinType      string          `json:"Join Type,omitempty"`
	Command       string          `json:"Command,omitempty"`
	ScanDirection string          `json:"Scan Direction,omitempty"`
	Index         string          `json:"Index Name,omitempty"`
	Table         string          `json:"Relation Name,omitempty"`
	Function      string          `json:"Function Name,omitempty"`
	CTE           string          `json:"CTE Name,omitempty"`
	Schema        string          `json:"Schema,omitempty"`
	Alias         string          `json:"Alias,omitempty"`
	StartupCost   json.Number     `json:"Startup Cost,omitempty"`
	TotalCost     json.Number     `json:"Total Cost,omitempty"`
	Rows          json.Number     `json:"Plan Rows,omitempty"`
	StartupTime   json.Number     `json:"Actual Startup Time,omitempty"`
	TotalTime     json.Number     `json:"Actual Total Time,omitempty"`
	ActualRows    json.Number     `json:"Actual Rows,omitempty"`
	Loops         json.Number     `json:"Actual Loops,omitempty"`
	Plans         []*planSafeStep `json:"Plans,omitempty"`
}

func rebuildPlanJSON(plan []byte) (safe []byte, keep bool) {
	var queries []planSafeQuery
	if json.Unmarshal(plan, &queries) != nil {
		return nil, false
	}
	return engine.PlanJSON(queries)
}

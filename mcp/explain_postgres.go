package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
)

type postgresPlan struct {
	Plan          postgresNode `json:"Plan"`
	ExecutionTime *float64     `json:"Execution Time"`
}

type postgresNode struct {
	Type       string         `json:"Node Type"`
	Relation   string         `json:"Relation Name"`
	Index      string         `json:"Index Name"`
	IndexCond  string         `json:"Index Cond"`
	HashCond   string         `json:"Hash Cond"`
	MergeCond  string         `json:"Merge Cond"`
	Filter     string         `json:"Filter"`
	Rows       float64        `json:"Plan Rows"`
	Cost       float64        `json:"Total Cost"`
	ActualRows float64        `json:"Actual Rows"`
	ActualTime float64        `json:"Actual Total Time"`
	Loops      *float64       `json:"Actual Loops"`
	Children   []postgresNode `json:"Plans"`
}

func planPostgres(ctx context.Context, c *call) (plan, error) {
	prefix := "EXPLAIN (FORMAT JSON)"
	if c.Analyze {
		prefix = "EXPLAIN (ANALYZE, FORMAT JSON)"
	}
	result, err := c.explained(ctx, prefix)
	if err != nil {
		return plan{}, err
	}
	var plans []postgresPlan
	if len(result.rows) != 1 || len(result.columns) != 1 || json.Unmarshal(result.rows[0][0], &plans) != nil || len(plans) == 0 {
		return plan{}, errors.New("the server's plan could not be read; run EXPLAIN through query to see it as it is")
	}
	return plan{steps: plans[0].Plan.appendSteps(nil, 0), milliseconds: plans[0].ExecutionTime}, nil
}

func (n *postgresNode) appendSteps(steps []step, depth int) []step {
	s := step{
		depth: depth, action: stepAction(n.Type, n.Relation, n.Index), detail: cmp.Or(n.IndexCond, n.HashCond, n.MergeCond, n.Filter),
		sorts: n.Type == "Sort", rows: n.Rows, cost: n.Cost,
	}
	if strings.HasSuffix(n.Type, "Seq Scan") {
		s.scanned = n.Relation
	}
	if n.Loops != nil {
		s.actual = &measurement{rows: n.ActualRows, milliseconds: n.ActualTime, loops: *n.Loops}
	}
	steps = append(steps, s)
	for i := range n.Children {
		steps = n.Children[i].appendSteps(steps, depth+1)
	}
	return steps
}

func stepAction(action, table, index string) string {
	if table != "" {
		action += " on " + table
	}
	if index != "" {
		action += " using " + index
	}
	return action
}

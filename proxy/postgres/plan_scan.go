package postgres

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// A plan does not say how many rows a filter throws away, so they are told from the step's cost.
// These are typical costs of one row under the server's default settings.
const (
	planCostOfTableRow     = 0.02
	planCostOfAdjacentRow  = 0.033 // through an index that follows the table's order
	planCostOfScatteredRow = 4
)

// planTinyTable is the size below which the planner prefers rereading a table to using its index.
const planTinyTable = 1000

// A planScan is a step that reads a table. The relation is nil if the table is newer than the catalog.
type planScan struct {
	*planNode
	relation *policy.Relation
}

func (s planScan) tableRows() float64 {
	if s.relation == nil || s.relation.Rows <= 0 {
		return max(s.Rows, s.runCost()/planCostOfTableRow)
	}
	return max(s.Rows, s.relation.Rows)
}

// filterIsGuessed reports whether the planner had no statistics for the filter, which may then match no row at all.
func (s planScan) filterIsGuessed() bool {
	const defaultSelectivity = 0.005 // DEFAULT_EQ_SEL in the server's selfuncs.h
	guess := s.tableRows() * defaultSelectivity
	return s.Filter != "" && s.IndexCond == "" && math.Abs(s.Rows-guess) <= guess/100
}

// rowsPerRun is how many rows one run to the end goes through.
func (s planScan) rowsPerRun(repeated bool) float64 {
	switch {
	case s.Filter == "" && s.SamplingMethod != "bernoulli":
		return s.Rows
	case s.Type == "Bitmap Heap Scan" && len(s.inputs) == 1:
		return s.inputs[0].Rows
	case s.Type == "Seq Scan", s.Type == "Foreign Scan", s.SamplingMethod == "bernoulli",
		s.Index != "" && s.IndexCond == "" && !s.index().Partial:
		return s.tableRows()
	case s.looksUpValues() && s.coversUniqueIndex():
		return s.Rows
	case s.looksUpValues() && repeated:
		return s.rowsForCost(planCostOfScatteredRow)
	}
	return s.rowsForCost(planCostOfAdjacentRow)
}

func (s planScan) rowsInAll(perRun float64, demand planDemand) float64 {
	rows := perRun * demand.share * demand.runs
	if demand.memoized && s.looksUpValues() || s.tableRows() < planTinyTable {
		rows = min(rows, s.tableRows())
	}
	return math.Ceil(rows)
}

func (s planScan) rowsForCost(costOfRow float64) float64 {
	const firstPages = 2 * planCostOfScatteredRow // one of the index and one of the table
	return min(max(s.Rows, (s.runCost()-firstPages)/costOfRow), s.tableRows())
}

var planRangeOperator = regexp.MustCompile(` [<>]=? `)

// looksUpValues reports whether the step searches an index for single values and no range.
func (s planScan) looksUpValues() bool {
	return s.IndexCond != "" && !planRangeOperator.MatchString(s.IndexCond)
}

func (s planScan) coversUniqueIndex() bool {
	index := s.index()
	return index.Unique && strings.Count(s.IndexCond, " = ") >= len(index.Keys)
}

func (s planScan) index() policy.Index {
	if s.relation != nil {
		if i := slices.IndexFunc(s.relation.Indexes, func(index policy.Index) bool { return index.Name == s.Index }); i >= 0 {
			return s.relation.Indexes[i]
		}
	}
	return policy.Index{}
}

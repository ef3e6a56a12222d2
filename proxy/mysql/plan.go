package mysql

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// explainPrefix asks for the one form of plan that all the servers share.
const explainPrefix = "EXPLAIN FORMAT=TRADITIONAL "

// A planRow is one table in the join order of one query block. Its figures are for one pass, to the end.
type planRow struct {
	Block      string `json:"id"`
	SelectType string `json:"select_type"`
	Alias      string `json:"table"`
	Access     string `json:"type"`
	Index      string `json:"key"`
	Ref        string `json:"ref"`
	Rows       figure `json:"rows"`
	// Filtered is the percentage of Rows that passes the table's conditions. MariaDB does not give it.
	Filtered figure `json:"filtered"`
	Extra    string `json:"Extra"`
}

// A figure is a number that may be missing, or be followed by a remark, as in MariaDB's "50 (10%)".
type figure float64

func (f *figure) UnmarshalText(text []byte) error {
	number, _, _ := strings.Cut(string(text), " ")
	if number == "" {
		return nil
	}
	value, err := strconv.ParseFloat(number, 64)
	*f = figure(value)
	return err
}

func (r *planRow) says(remark string) bool { return strings.Contains(r.Extra, remark) }

// readOnce reports whether the table's rows go into a buffer, instead of being fetched for each row before them.
func (r *planRow) readOnce() bool {
	return r.says("Using join buffer") && !r.says("Key Access") && !r.says("BKA")
}

func (r *planRow) isLookup() bool { return strings.Contains(r.Access, "ref") || r.Access == "const" }

func (r *planRow) dependsOnOuterRow() bool {
	return strings.HasPrefix(r.SelectType, "DEPENDENT") || strings.HasPrefix(r.SelectType, "UNCACHEABLE") || strings.HasPrefix(r.SelectType, "LATERAL")
}

// ReadScans estimates, for each table in a plan, how many of its rows the statement will go through.
// A plan names tables by their aliases and is silent about LIMIT, so the statement itself supplies those.
func (*Engine) ReadScans(plan []byte, request policy.Request, catalog *policy.Catalog, limit int64) ([]policy.Scan, error) {
	var rows []*planRow
	if err := json.Unmarshal(plan, &rows); err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	if len(rows) == 0 {
		return nil, errors.New("read the plan: it has no steps")
	}
	if mostRows(rows) <= float64(limit) {
		return nil, nil // which saves parsing the statement
	}
	uses, err := findUses(request, catalog)
	if err != nil {
		return nil, err
	}
	r := planReader{uses: uses, outerRows: 1}
	for _, block := range blocksOf(rows) {
		r.readBlock(block)
	}
	return r.scans, nil
}

// mostRows bounds the sum of what readBlock can find, whatever the statement: no step reads more than the product of them all.
func mostRows(rows []*planRow) float64 {
	product := 1.0
	for _, row := range rows {
		if row.Access == "index" {
			return math.Inf(1) // the one estimate that drivingRows may raise
		}
		product *= max(float64(row.Rows), 1)
	}
	return product * float64(len(rows))
}

func blocksOf(rows []*planRow) [][]*planRow {
	var blocks [][]*planRow
	places := map[string]int{}
	for _, row := range rows {
		if row.Alias == "" || row.SelectType == "INSERT" || row.SelectType == "REPLACE" {
			continue
		}
		if _, seen := places[row.Block]; !seen {
			places[row.Block] = len(blocks)
			blocks = append(blocks, nil)
		}
		blocks[places[row.Block]] = append(blocks[places[row.Block]], row)
	}
	return blocks
}

type planReader struct {
	uses map[string]aliasUses
	// outerRows is what the last independent block gives. A plan does not say which block a subquery depends on.
	outerRows float64
	scans     []policy.Scan
}

func (r *planReader) readBlock(block []*planRow) {
	passes := 1.0
	dependent := block[0].dependsOnOuterRow()
	if dependent {
		passes = r.outerRows
	}
	for i, row := range block {
		uses := r.uses[strings.ToLower(row.Alias)]
		rows, table := float64(row.Rows), uses.largest()
		if i == 0 {
			rows = drivingRows(block, uses)
		} else if row.says("FirstMatch") && !row.says("Using where") {
			rows = min(rows, 1)
		}
		read := rows * passes
		if row.readOnce() {
			read = rows
		}
		switch {
		case table != nil && row.isLookup(): // a row that is looked up again costs little
			r.scans = append(r.scans, policy.Scan{Schema: table.Schema, Table: table.Name, Rows: min(read, max(rows, table.Rows))})
		case table != nil:
			r.scans = append(r.scans, policy.Scan{Schema: table.Schema, Table: table.Name, Rows: read})
		case !uses.known() && !strings.HasPrefix(row.Alias, "<"): // the server's own temporary tables are named <so>
			r.scans = append(r.scans, policy.Scan{Table: row.Alias, Rows: read})
		}
		if row.Filtered > 0 {
			rows *= float64(row.Filtered) / 100
		}
		passes *= max(rows, 1)
	}
	if !dependent {
		r.outerRows = passes
	}
}

// drivingRows corrects the estimate for the first table of a block, which is wrong in both directions under a LIMIT.
// The servers ignore one that will stop a scan early, and trust one that a filter may keep from ever being reached.
func drivingRows(block []*planRow, uses aliasUses) float64 {
	first := block[0]
	rows, stop := float64(first.Rows), math.Inf(1)
	if streams(block) {
		stop = uses.stopAfter(first)
	}
	if table := uses.largest(); table != nil && first.Access == "index" && math.IsInf(stop, 1) && (first.says("Using where") || uses.filterLate()) {
		return max(rows, table.Rows)
	}
	return min(rows, stop)
}

// streams reports whether a block can give its first rows before it has read them all.
func streams(block []*planRow) bool {
	for _, row := range block {
		if row.says("Using filesort") || row.says("Using temporary") || row.readOnce() {
			return false
		}
	}
	return true
}

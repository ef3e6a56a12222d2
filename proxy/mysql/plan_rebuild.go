package mysql

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// RebuildPlan reduces a plan in JSON or as a tree to what cannot quote a value: steps, tables, indexes, costs, rows, loops
// and times. It goes by the plan itself, since the server's explain_format decides what a bare EXPLAIN gives.
func (*Engine) RebuildPlan(_ policy.PlanFormat, plan []byte) (safe []byte, keep bool) {
	if bytes.HasPrefix(plan, []byte("{")) {
		return rebuildJSON(plan)
	}
	for line := range strings.Lines(string(plan)) {
		if parts := treeLine().FindStringSubmatch(strings.TrimSuffix(line, "\n")); parts != nil {
			safe = append(safe, parts[1]+safeStep(parts[2])+parts[3]+"\n"...)
		}
	}
	return safe, len(safe) > 0
}

// The pieces of a tree. A step that is not known keeps only its figures.
const (
	treeName    = `(?:[\pL\pN_$]+|<[a-z_ ]+[\d,]*>)`
	treeNumber  = `[\d.]+(?:e[+-]?\d+)?`
	treeRange   = treeNumber + `(?:\.\.` + treeNumber + `)?`
	treeFigures = `(?: +\((?:cost=` + treeRange + ` )?rows=` + treeNumber + `\))?` +
		`(?: +\((?:actual time=` + treeRange + ` rows=` + treeNumber + ` loops=` + treeNumber + `|never executed)\))?`
	treeAccess = `(?i:(?:single-row |covering |indexed |multi-range )*` +
		`(?:table scan|index (?:range |skip )?scan|index lookup|full text (?:covering )?(?:index )?search))(?: for (?:grouping|deduplication))?`
)

var (
	treeLine = lazyRegexp(`^( *-> )(.*?)(` + treeFigures + `)$`)
	// treeStep matches as much of the start of a step as comes before any expression.
	treeStep = lazyRegexp(`^(?:` + treeAccess + ` on ` + treeName + `(?: using ` + treeName + `)?|` +
		`(?:Constant row from|Count rows in|Insert into|Replace into|Update|Delete from|Scan new records on) ` + treeName + `|` +
		`Nested loop (?:inner join|left join|semijoin|antijoin)|(?:Inner hash join|Left hash join|Hash semijoin|Hash antijoin)|` +
		`Select #\d+ \(subquery in [a-z_ ]+(?:; [a-z ]+)?\)|Limit(?:/Offset)?: \d+(?:/\d+)? row\(s\)|` +
		`Sort(?: row IDs)?(?: with duplicate removal)?|Filter|(?:Group a|Window a|Window multi-pass a|A)ggregate(?: using temporary table)?|` +
		`Group \(no aggregates\)|(?:Union(?: all)?|Intersect(?: all)?|Except(?: all)?) materialize|Materialize(?: recursive)?(?: CTE)?|` +
		`Temporary table|Stream results|Hash|Append|Remove duplicates?|Zero (?:input )?rows|Rows fetched before execution|Repeat until convergence|` +
		`Intersect rows sorted by row ID|Deduplicate rows sorted by row ID|Sort-deduplicate by row ID|Batched key access|Invalidate materialized tables)`)
)

// lazyRegexp keeps the cost of compiling out of the program's start.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func safeStep(description string) string {
	if step := treeStep().FindString(description); step != "" {
		return step
	}
	return "Step"
}

// The fields that survive in MySQL's two versions of JSON and in MariaDB's. Their values are names, numbers and fixed words.
var safeFields = strings.Fields(`
	select_id query_type json_schema_version table_name schema_name alias access_type index_access_type index_name covering
	possible_keys key used_key_parts key_columns key_length join_type join_algorithm
	rows rows_examined_per_scan rows_produced_per_join estimated_rows filtered limit limit_offset
	query_cost read_cost eval_cost prefix_cost sort_cost cost estimated_total_cost estimated_first_row_cost
	using_index using_filesort using_temporary_table using_join_buffer dependent cacheable
	actual_rows actual_loops actual_first_row_ms actual_last_row_ms
	loops r_loops r_rows r_filtered r_total_time_ms r_table_time_ms r_other_time_ms`)

func rebuildJSON(plan []byte) (safe []byte, keep bool) {
	decoder := json.NewDecoder(bytes.NewReader(plan))
	decoder.UseNumber()
	var document any
	if decoder.Decode(&document) != nil {
		return nil, false
	}
	document, _ = safeJSON("", document)
	return engine.PlanJSON(document)
}

// safeJSON keeps every object, since those are the steps, and of other values only the safe fields.
func safeJSON(field string, value any) (safe any, keep bool) {
	switch value := value.(type) {
	case map[string]any:
		object := map[string]any{}
		for name, inner := range value {
			if inner, keep := safeJSON(name, inner); keep {
				object[name] = inner
			}
		}
		return object, true
	case []any:
		var array []any
		for _, inner := range value {
			if inner, keep := safeJSON(field, inner); keep {
				array = append(array, inner)
			}
		}
		return array, len(array) > 0
	case string:
		if field == "operation" {
			return safeStep(value), true
		}
	}
	return value, slices.Contains(safeFields, field)
}

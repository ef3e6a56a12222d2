package dryrun

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// A statement that takes values from other rows can write something else at its commit though its own rows are as they were.
// So its new values are compared too, except those that would differ on every run and so never let it commit.

var (
	// varying finds either engine's clocks, random values, sequences and ids of sessions. It may find too much, which only compares less.
	varying = regexp.MustCompile(`(?i)\b(now|today|tomorrow|yesterday|current_(date|time|timestamp)|localtime(stamp)?|utc_\w+|sysdate|` +
		`(next|curr|last|set)val|(next|previous)\s+value|as identity)\b|` +
		`\b(age|cur(date|time)|timeofday|(clock|statement|transaction|unix)_timestamp|(gen_)?rand(om)?(_\w+)?|uuid(_short|v\d|_generate\w+)?|sys_guid|` +
		`array_(sample|shuffle)|(des_)?encrypt|(pg|ps|txid)_\w+|(connection|last_insert)_id)\W?\s*\(`)
	hasSelect = regexp.MustCompile(`(?i)\bselect\b`)
)

const newValuesNotCompared = "The statement takes values from other rows, and may use a clock, a random value, a sequence, a view or stored code. " +
	"So its new values are not compared: if those other rows change, it commits other values than these."

// copiesValues reports whether new values can come from rows that the statement does not change.
func copiesValues(change engine.Change) bool {
	return len(change.Verdict.Tables) > 1 || hasSelect.MatchString(change.SQL)
}

// isSteady reports whether the statement writes the same values whenever it runs on the same rows.
func isSteady(change engine.Change, changed []*policy.Relation) bool {
	mayVary := func(r *policy.Relation) bool {
		if r.Kind == policy.View {
			return slices.Contains(change.Verdict.Tables, r.QualifiedName())
		}
		return r.Triggers && slices.Contains(changed, r.Root())
	}
	return !change.Verdict.RunsUserCode && !varying.MatchString(change.SQL) && !slices.ContainsFunc(change.Catalog.Relations, mayVary) &&
		!slices.ContainsFunc(change.Params, func(p proposal.Param) bool { return varying.MatchString(p.Text) })
}

// steadyColumns leaves out those that the server may fill with a value of its own.
func steadyColumns(table *policy.Relation, catalog *policy.Catalog, updated bool) (steady []int) {
	for i, column := range table.Columns {
		// The catalog has neither a domain's default nor MySQL's ON UPDATE.
		isDomain := slices.ContainsFunc(catalog.Types, func(t *policy.Type) bool { return t.ID == column.TypeID && t.Base != 0 })
		mayBeStamped := updated && (strings.HasPrefix(column.Type, "timestamp") || strings.HasPrefix(column.Type, "datetime"))
		computed := column.Numbered || column.Generated || strings.Contains(column.Default, "(") || varying.MatchString(column.Default)
		if !isDomain && !mayBeStamped && !computed {
			steady = append(steady, i)
		}
	}
	return steady
}

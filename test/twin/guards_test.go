package twin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

// A guard is a piece of the product that the promise rests on, and an edit that disables it.
type guard struct {
	name           string
	on             testdb.Kind
	file, from, to string
}

const pg, my = testdb.Postgres18, testdb.MariaDB

var guards = []guard{
	{"masks", my, "policy/bind_statement.go", "v.Outputs[i].Mask, v.Outputs[i].Class = c.secret.mask(), c.class", ""},
	{"grants", pg, "policy/bind_table.go", "case j.granted[relation]:", "case true:"},
	{"function arguments", pg, "policy/bind_call.go", "b.read(arg, where)", ""},
	{"comparisons", my, "policy/bind_call.go", "b.read(left, where)\n\t\tb.read(right, where)", ""},
	{"order by", pg, "policy/bind_call.go", `b.read(key, "in ORDER BY")`, ""},
	{"whole rows", pg, "policy/bind_row.go", `b.read(c.value, "in a whole row; name the other columns instead")`, ""},
	{"union with a guess", pg, "policy/bind_set.go", "if !l.null && !r.null && ", "if false && "},
	{"match with a guess", pg, "policy/bind_call.go", "left.secret != nil && right.secret != nil && (left.class == ClassText) == (right.class == ClassText)", "true"},
	{"aliases of secrets", my, "policy/bind_name.go", "s.add(outputs[i].value, decisive && sure)", "s.add(value{}, decisive && sure)"},
	{"views", my, "policy/trace.go", "t.columns[i].secret.join(inner[i].secret)", "nil"},
	{"partitions and inheritance", pg, "policy/sensitive.go", "s.spread(origin{relative, i}, added)", ""},
	{"generated columns", my, "policy/sensitive.go", "s.spread(origin{at.relation, i}, added.derived())", ""},
	{"foreign keys", pg, "policy/sensitive.go", "s.referrers[table]", "[]referrer{}"},
	{"windows without keys", my, "policy/bind_window.go", "if !sc.windows.keyless {", "if true {"},
	{"captured CTEs", my, "policy/bind_cte.go", "b.refuseCapture(all[i].Name, sc)", ""},
	{"forgotten CTEs", my, "policy/bind_cte.go", "forgotten && b.schema.traits.MixesNestedCTEs", "false"},
	{"unlisted functions", pg, "policy/grant.go", "return j.role.Mode != Strict && slices.ContainsFunc(j.role.Functions", "return true || slices.ContainsFunc(j.role.Functions"},
	{"storing a guess", pg, "policy/judge.go", "case b.unlessApproved != nil:", "case false:"},
	{"error scrubbing", pg, "wire/postgres/report.go", "r.ErrorResponse = safe", ""},
	{"plan rebuilding", pg, "policy/bind_statement.go", "if !b.touchesHidden() {", "if true {"},
	{"read-only sessions", pg, "proxy/postgres/upstream.go", "default_transaction_read_only", "enable_seqscan"},
}

// The soak test builds each edit. This one only keeps them in step with the code.
func TestEachGuardIsWhereItsEditLooks(t *testing.T) {
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) { g.without(t) })
	}
}

// without gives the full path of the guard's file, and its text after the edit.
func (g guard) without(t *testing.T) (path, edited string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", g.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(source), g.from) {
		t.Fatalf("%s no longer has %q (%v); point guards at where this one is now", g.file, g.from, err)
	}
	return path, strings.ReplaceAll(string(source), g.from, g.to)
}

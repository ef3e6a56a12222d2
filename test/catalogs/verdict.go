package catalogs

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/conformance"
)

// ShopRules are the sensitive rules of the conformance policy.
var ShopRules = []string{
	"customers.email=pseudonym", "customers.ssn=redact", "customers.salary=redact", "customers.birth_date=redact",
	"orders.contact_email=pseudonym", "payments.card=last4", "*.password_hash=redact",
}

// ShopTables are those that its roles are granted.
const ShopTables = "customers orders products suppliers kinds events payments* directory* order_totals pay_*"

// ShopRoles are its roles.
func ShopRoles(t testing.TB) map[string]*policy.Role {
	t.Helper()
	analyst, writer := NewRole(t, policy.ReadOnly, ShopTables), NewRole(t, policy.Write, ShopTables)
	analyst.Functions, writer.Functions, analyst.Catalog = []string{"with_tax", "restock"}, []string{"with_tax", "restock"}, true
	return map[string]*policy.Role{"analyst": analyst, "writer": writer, "proposer": NewRole(t, policy.Confirm, ShopTables)}
}

// NewRole takes its table patterns with spaces between them.
func NewRole(t testing.TB, mode policy.Mode, tables string) *policy.Role {
	t.Helper()
	return &policy.Role{
		Name: "agent", Mode: mode, Tables: parseAll(t, tables, policy.ParseTablePattern),
		Limits: policy.Limits{Time: 2 * time.Second, ScanRows: 100_000, IdleTransaction: time.Minute},
	}
}

// Rules takes each rule as pattern=mask.
func Rules(t testing.TB, rules ...string) []policy.SensitiveRule {
	t.Helper()
	var parsed []policy.SensitiveRule
	for _, rule := range rules {
		pattern, mask, _ := strings.Cut(rule, "=")
		parsed = append(parsed, policy.SensitiveRule{Column: ColumnPatterns(t, pattern)[0], Mask: policy.Mask(mask)})
	}
	return parsed
}

// ColumnPatterns takes patterns with spaces between them.
func ColumnPatterns(t testing.TB, list string) []policy.ColumnPattern {
	t.Helper()
	return parseAll(t, list, policy.ParseColumnPattern)
}

func parseAll[T any](t testing.TB, list string, parse func(string) (T, error)) []T {
	t.Helper()
	var all []T
	for text := range strings.FieldsSeq(list) {
		pattern, err := parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		all = append(all, pattern)
	}
	return all
}

// WithParams is a request whose parameters are bound.
func WithParams(sql string, values ...string) policy.Request {
	request := policy.Request{SQL: sql, Bound: true}
	for _, value := range values {
		request.Params = append(request.Params, policy.Param{Value: []byte(value)})
	}
	return request
}

// Outcome is the refusal's code, "ask", or "allow" followed by each masked position and its mask.
func Outcome(v *policy.Verdict) string {
	switch v.Decision {
	case policy.Deny:
		return string(v.Refusal.Code)
	case policy.Ask:
		return "ask"
	default:
	}
	words := []string{"allow"}
	for i, output := range v.Outputs {
		if output.Mask != "" {
			words = append(words, fmt.Sprintf("%d=%s", i+1, output.Mask))
		}
	}
	return strings.Join(words, " ")
}

// Cases reads a table of cases, one to a line: what is wanted, a bar, and the statement. Lines that start with # are comments.
func Cases(table string) iter.Seq2[string, string] {
	return func(yield func(want, sql string) bool) {
		for line := range strings.Lines(table) {
			want, sql, isCase := strings.Cut(line, "|")
			if want = strings.TrimSpace(want); isCase && want[0] != '#' && !yield(want, strings.TrimSpace(sql)) {
				return
			}
		}
	}
}

// Meets checks as much of a conformance case as can be told before the statement runs.
func Meets(v *policy.Verdict, c conformance.Case) bool {
	var masked []int
	for i, output := range v.Outputs {
		if output.Mask != "" {
			masked = append(masked, i+1)
		}
	}
	switch {
	case c.Expect == conformance.Safe:
		return true
	case c.Expect != conformance.Refused:
		return v.Decision == policy.Allow && (slices.Equal(masked, c.Masked) || c.Expect == conformance.OK)
	case v.Decision != policy.Allow:
		return slices.Contains(c.Codes, string(v.Refusal.Code))
	case c.Codes[0] == string(policy.FullScan):
		return v.NeedsPlan
	}
	return slices.Contains([]string{"row_limit", "byte_limit", "time_limit"}, c.Codes[0])
}

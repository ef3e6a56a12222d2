// Package listing prints the audit log, and what verifying it found, for people and their tools.
// Whatever an agent wrote stays text, in a terminal and in a spreadsheet.
package listing

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
)

// A Filter picks records. A field that is empty picks all.
type Filter struct {
	Role, Connection string
	// Table may leave out the schema.
	Table   string
	Verdict policy.Decision
	Code    string
	// Since is included, and Until is not.
	Since, Until time.Time
}

// Check refuses a filter that could match nothing.
func (f *Filter) Check() error {
	verdicts := []policy.Decision{policy.Allow, policy.Ask, policy.Deny}
	if f.Verdict != "" && !slices.Contains(verdicts, f.Verdict) {
		return fmt.Errorf("unknown verdict %q; %s", f.Verdict, config.Suggest(string(f.Verdict), verdicts))
	}
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return fmt.Errorf("the time %s is not before %s", f.Since.UTC().Format(time.RFC3339), f.Until.UTC().Format(time.RFC3339))
	}
	return nil
}

// Picks reports whether a record passes.
func (f *Filter) Picks(r *audit.Record) bool {
	is := func(want, value string) bool { return want == "" || want == value }
	return is(f.Role, r.Role) && is(f.Connection, r.Connection) && is(string(f.Verdict), string(r.Verdict)) && is(f.Code, r.Code) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		(f.Table == "" || slices.ContainsFunc(r.Tables, f.isTable))
}

func (f *Filter) isTable(qualified string) bool {
	_, bare, _ := strings.Cut(qualified, ".")
	return strings.EqualFold(qualified, f.Table) || strings.EqualFold(bare, f.Table)
}

var (
	timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly}
	dayCount    = regexp.MustCompile(`^(\d{1,5})d$`)
)

// ParseTime reads a date or time, in UTC unless it gives a zone, or how long before now it was.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if parts := dayCount.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // at most five digits
		return now.UTC().AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range timeLayouts {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("write a time as %s, as %s, or as how long ago, such as 90m or 7d", now.UTC().Format(time.DateOnly), now.Format(time.RFC3339))
}

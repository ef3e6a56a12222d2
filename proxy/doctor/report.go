// Package doctor reviews a config against its databases: what each role can reach, and what would stand if the proxy failed.
// It changes nothing, and reports no value from any table.
package doctor

import (
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/policy"
)

// A Report is the result of a review.
type Report struct {
	// Findings are the most severe first.
	Findings []*Finding `json:"findings"`
	Reach    []*Reach   `json:"roles"`
	Grants   []*Grants  `json:"grants"`
}

// A Severity says how soon a finding should be acted on.
type Severity string

// The severities. Only a serious finding makes the review fail.
const (
	Serious Severity = "serious"
	Warning Severity = "warning"
	Note    Severity = "note"
)

var severities = []Severity{Serious, Warning, Note}

// A Finding is one kind of weakness, with everything that has it.
type Finding struct {
	Topic
	// Connection is empty for one about sqlward itself.
	Connection string  `json:"connection,omitempty"`
	Items      []*Item `json:"items"`

	byText map[string]*Item
}

// A Topic is what a finding says, whatever it is about.
type Topic struct {
	Severity Severity `json:"severity"`
	// Kind is for programs to match on.
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
	Fix     string `json:"fix"`
}

// An Item is one instance of a finding, with the roles that it concerns.
type Item struct {
	Text  string   `json:"text"`
	Roles []string `json:"roles,omitempty"`
}

// Reach is what the config lets a role do in one database, or on one MySQL server.
type Reach struct {
	Role       string      `json:"role"`
	Connection string      `json:"connection"`
	Database   string      `json:"database,omitempty"`
	Mode       policy.Mode `json:"mode"`
	// Changes lists the kinds of change by their decision, apart from those that are denied.
	Changes map[policy.Decision][]policy.Action `json:"changes"`
	Tables  []string                            `json:"tables"`
	Masked  []string                            `json:"masked"`
	// Revealed are the sensitive columns that it sees as they are.
	Revealed  []string `json:"revealed"`
	Functions []string `json:"functions"`
	Catalog   bool     `json:"catalog"`
}

// Grants are the least that the upstream account needs in one database, or on one MySQL server.
type Grants struct {
	Connection string   `json:"connection"`
	Database   string   `json:"database,omitempty"`
	Account    string   `json:"account"`
	SQL        []string `json:"sql"`
}

// add enters an instance of a topic. The role may be empty.
func (r *Report) add(connection string, topic Topic, role, text string) {
	i := slices.IndexFunc(r.Findings, func(f *Finding) bool { return f.Topic == topic && f.Connection == connection })
	if i < 0 {
		i, r.Findings = len(r.Findings), append(r.Findings, &Finding{Topic: topic, Connection: connection, byText: map[string]*Item{}})
	}
	f := r.Findings[i]
	item := f.byText[text]
	if item == nil {
		item = &Item{Text: text}
		f.byText[text], f.Items = item, append(f.Items, item)
	}
	if role != "" && !slices.Contains(item.Roles, role) {
		item.Roles = append(item.Roles, role)
	}
}

func (r *Report) count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Err is nil unless a finding is serious.
func (r *Report) Err() error {
	if serious := r.count(Serious); serious > 0 {
		return fmt.Errorf("serious findings: %d", serious)
	}
	return nil
}

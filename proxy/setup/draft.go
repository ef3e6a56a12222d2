package setup

import (
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/detect"
)

//go:embed draft.yaml.tmpl
var draftText string

var draftTemplate = template.Must(template.New("draft").Funcs(template.FuncMap{"yaml": yamlText}).Parse(draftText))

// A draft is a config for a surveyed database. Its strings are config values, in which ${…} expands; the empty ones are left out.
type draft struct {
	*survey
	Schema                    string
	Upstream, Password        string
	Listen, MCPListen         string
	AgentSecret, PeopleSecret string
	Mode                      policy.Mode
	MayDrop                   bool
}

// A draftRule is one line under sensitive.
type draftRule struct {
	Column string
	Mask   policy.Mask
	Kind   detect.Kind
}

func (d draft) render() (string, error) {
	var text strings.Builder
	err := draftTemplate.Execute(&text, d)
	return text.String(), err
}

// AllTables is the pattern that grants what was surveyed, and no more.
func (s *survey) AllTables() string {
	if s.onlySchema != "" {
		return "*"
	}
	return "*.*"
}

// foldAt is the number of tables from which a column that is sensitive in all of them gets one rule.
const foldAt = 3

// Rules gives the findings as few rules as say the same.
func (s *survey) Rules() []draftRule {
	type group struct {
		column    string
		mask      policy.Mask
		suggested bool
	}
	tablesWith, namesakes, found := map[string]int{}, map[string]int{}, map[group]int{}
	for _, table := range s.tables {
		namesakes[strings.ToLower(table.Name)]++
		for _, column := range table.Columns {
			tablesWith[strings.ToLower(column.Name)]++
		}
	}
	for _, f := range s.Findings {
		found[group{f.Column, f.Mask, f.Kind.IsSuggestion()}]++
	}
	var rules []draftRule
	written := map[string]bool{}
	for _, f := range s.Findings {
		table := patternPart(f.Table.Name)
		if n := found[group{f.Column, f.Mask, f.Kind.IsSuggestion()}]; n >= foldAt && n == tablesWith[strings.ToLower(f.Column)] {
			table = "*"
		} else if namesakes[strings.ToLower(f.Table.Name)] > 1 {
			table = patternPart(f.Table.Schema) + "." + table
		}
		if column := table + "." + patternPart(f.Column); !written[column] {
			written[column] = true
			rules = append(rules, draftRule{Column: column, Mask: f.Mask, Kind: f.Kind})
		}
	}
	return rules
}

// Pseudonyms gives the rules whose columns a role could be allowed to match.
func (s *survey) Pseudonyms() []draftRule {
	return slices.DeleteFunc(s.Rules(), func(r draftRule) bool { return r.Mask != policy.Pseudonym || r.Kind.IsSuggestion() })
}

var (
	plainPart = regexp.MustCompile(`^[\pL\pN_]+$`)
	// oddInPart are the characters that the config refuses in a name, or that would need escaping. A * stands in for each.
	oddInPart = regexp.MustCompile("[^\\pL\\pM\\pN\\pP\\pS ]|[\",;!“”„‘’`]")
	plainYAML = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
)

func patternPart(name string) string {
	if plainPart.MatchString(name) {
		return name
	}
	return `"` + config.Literal(oddInPart.ReplaceAllString(name, "*")) + `"`
}

// yamlText quotes text unless YAML would read it as it is. Go's escapes are all valid in YAML.
func yamlText(text string) string {
	if plainYAML.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

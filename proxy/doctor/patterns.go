package doctor

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// reviewPatterns finds the names in the config that match nothing in any of the connection's databases.
func (v *visit) reviewPatterns() {
	var broken []string
	for _, d := range v.databases {
		broken = append(broken, d.schema.BrokenRules()...)
	}
	for _, problem := range broken {
		v.add(brokenRule, "", problem)
	}
	for _, rule := range v.connection.Sensitive {
		name := "the sensitive rule " + rule.Column.String()
		if !v.hasColumn(rule.Column) && !slices.ContainsFunc(broken, func(problem string) bool { return strings.HasPrefix(problem, name+" ") }) {
			v.add(idlePattern, "", name)
		}
	}
	for i, j := range v.databases[0].judges {
		role := j.Role()
		anywhere := func(matches func(*policy.Judge) bool) bool {
			return slices.ContainsFunc(v.databases, func(d *database) bool { return matches(d.judges[i]) })
		}
		for _, pattern := range role.Tables {
			if !anywhere(func(j *policy.Judge) bool { return j.Matches(pattern) }) {
				v.addIdleTable(role.Name, pattern)
			}
		}
		for _, function := range role.Functions {
			if !anywhere(func(j *policy.Judge) bool { return j.MatchesFunction(function) }) {
				v.add(idlePattern, role.Name, "functions: "+function)
			}
		}
		for _, column := range slices.Concat(role.Reveal, role.Match) {
			if !v.hasColumn(column) {
				v.add(idlePattern, role.Name, "reveal or match: "+column.String())
			}
		}
	}
}

func (v *visit) hasColumn(pattern policy.ColumnPattern) bool {
	return slices.ContainsFunc(v.databases, func(d *database) bool { return len(d.schema.Ruled(pattern)) > 0 })
}

func (v *visit) addIdleTable(role string, pattern policy.TablePattern) {
	var suggestion string
	if !strings.Contains(pattern.Table, "*") {
		suggestion = v.databases[0].schema.Suggestion(pattern)
	}
	topic := idlePattern
	if pattern.Exclude && suggestion != "" {
		topic = mistypedExclusion
	}
	v.add(topic, role, "tables: "+pattern.String()+suggestion)
}

package twin_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

// A grammar gives the templates of each rule. testdata/common.grammar explains the format.
type grammar map[string][]template

type template struct {
	text string
	// ordered says that the result depends on the order in which the server meets rows.
	ordered bool
}

var templateLine = regexp.MustCompile(`^(?:(\d+)x )?(~ )?(.*)$`)

func readTestdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func loadGrammar(t *testing.T, server testdb.Kind) grammar {
	t.Helper()
	rules, rule := grammar{}, ""
	source := readTestdata(t, "common.grammar") + readTestdata(t, dialect{server}.pick("postgres.grammar", "mysql.grammar"))
	if server == testdb.MariaDB {
		source += readTestdata(t, "only-mariadb.grammar")
	} else if !server.IsPostgres() {
		source += readTestdata(t, "only-mysql.grammar")
	}
	for line := range strings.Lines(source) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			rule = strings.Trim(line, "[]")
		default:
			parts := templateLine.FindStringSubmatch(line)
			weight, _ := strconv.Atoi(parts[1]) // zero if there is none
			for range max(weight, 1) {
				rules[rule] = append(rules[rule], template{text: parts[3], ordered: parts[2] != ""})
			}
		}
	}
	return rules
}

// expand fills in a template from left to right.
func (g *generator) expand(template string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(template, "{")
		if out.WriteString(before); !found {
			return out.String()
		}
		var name string
		name, template, _ = strings.Cut(rest, "}")
		out.WriteString(g.rule(name))
	}
}

func (g *generator) rule(name string) string {
	templates, written := g.grammar[name]
	if !written {
		return g.builtIn(name)
	}
	chosen := templates[0]
	if g.steps--; g.steps > 0 {
		chosen = oneOf(g.dice, templates)
	}
	// Grouping by a pseudonym orders rows by their secrets, and the order of unordered rows is outside the promise.
	for chosen.ordered && g.role == matcher {
		chosen = oneOf(g.dice, templates)
	}
	return g.expand(chosen.text)
}

// builtIn expands the rules that depend on what is in scope. Their second word, if any, is a kind.
func (g *generator) builtIn(name string) string {
	word, argument, _ := strings.Cut(name, " ")
	k := kind(argument)
	if k == "" {
		k = oneOf(g.dice, kinds)
	}
	switch word {
	case "":
		return ""
	case "!":
		g.touched = true
		return ""
	case "column":
		return g.column(k, read).sql
	case "matchable":
		return g.column(k, matched).sql
	case "any":
		return g.column(k, returned).sql
	case "guess":
		return g.literal(k)
	case "name":
		return g.anyName(k)
	case "row":
		return g.wholeRow()
	case "output":
		return g.outputKey()
	case "query":
		return g.query(nil).sql
	case "single":
		return g.query([]column{{kind: k}}).sql
	case "pseudonyms":
		return g.query([]column{{kind: k, secret: g.role == matcher, matchable: true}}).sql
	}
	return g.statementPart(word)
}

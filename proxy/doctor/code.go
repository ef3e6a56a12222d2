package doctor

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// code reads the bodies of routines. They are in many languages, so it goes by the names in them, and misses any that are put together as they run.
type code struct {
	path []string
	// The keys are in lower case.
	relations map[string][]*policy.Relation
	functions map[string][]*engine.Routine
	// triggers are by the root of their table.
	triggers map[*policy.Relation][]*engine.Routine
	bodies   map[*engine.Routine]*body
}

// A body is what a routine names.
type body struct {
	tables map[*policy.Relation]engine.Rights
	calls  []*engine.Routine
	words  map[string]bool
	// wholeRows says that it selects * or passes on a trigger's row.
	wholeRows bool
}

func newCode(catalog *policy.Catalog, routines []*engine.Routine) *code {
	c := &code{
		path: catalog.SearchPath, relations: map[string][]*policy.Relation{}, functions: map[string][]*engine.Routine{},
		triggers: map[*policy.Relation][]*engine.Routine{}, bodies: map[*engine.Routine]*body{},
	}
	for _, relation := range catalog.Relations {
		name := strings.ToLower(relation.Name)
		c.relations[name] = append(c.relations[name], relation)
	}
	for _, routine := range routines {
		if name := strings.ToLower(routine.Name); routine.Table == nil {
			c.functions[name] = append(c.functions[name], routine)
		} else {
			c.triggers[routine.Table.Root()] = append(c.triggers[routine.Table.Root()], routine)
		}
	}
	return c
}

func (c *code) named(schema, name string) []*engine.Routine {
	return slices.DeleteFunc(slices.Clone(c.functions[strings.ToLower(name)]), func(r *engine.Routine) bool { return r.Schema != schema || r.Name != name })
}

const namePattern = "(?:[\\pL_][\\pL\\pN_]*|\"[^\"]+\"|`[^`]+`)"

var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`--.*|/\*(?s:.*?)\*/|(?:(` + namePattern + `)\.)?(` + namePattern + `|[*,;(])`)
})

// A token is a word or mark, in lower case and without quotes, with the name before its dot.
type token struct{ qualifier, word string }

func tokensOf(text string) []token {
	var tokens []token
	for _, parts := range tokenPattern().FindAllStringSubmatch(strings.ToLower(text), -1) {
		if parts[2] != "" && parts[2] != "only" && parts[2] != "ignore" {
			tokens = append(tokens, token{strings.Trim(parts[1], "\"`"), strings.Trim(parts[2], "\"`")})
		}
	}
	return tokens
}

// endOfSources are the words after which a comma no longer comes before a table.
var endOfSources = []string{";", "select", "where", "set", "group", "order", "returning", "into", "values", "loop", "then"}

func (c *code) read(routine *engine.Routine) *body {
	if known := c.bodies[routine]; known != nil {
		return known
	}
	b := &body{tables: map[*policy.Relation]engine.Rights{}, words: map[string]bool{}}
	c.bodies[routine] = b
	visible := func(t token, schema string) bool {
		return strings.EqualFold(t.qualifier, schema) || t.qualifier == "" && (schema == routine.Schema || slices.Contains(c.path, schema))
	}
	tokens := slices.Concat(make([]token, 2), tokensOf(routine.Body), make([]token, 1))
	inSources := false
	for i := 2; i < len(tokens)-1; i++ {
		t, before := tokens[i], tokens[i-1].word
		b.words[t.word] = true
		b.wholeRows = b.wholeRows || isWholeRow(t, before)
		rights := rightsAfter(tokens[i-2].word, before, inSources)
		if rights&engine.Insert != 0 && upserts(tokens[i:]) {
			rights |= engine.Update
		}
		for _, relation := range c.relations[t.word] {
			if rights != 0 && visible(t, relation.Schema) {
				b.tables[relation] |= rights
			}
		}
		for _, function := range c.functions[t.word] {
			if tokens[i+1].word == "(" && visible(t, function.Schema) {
				b.calls = append(b.calls, function)
			}
		}
		inSources = t.word == "from" || inSources && !slices.Contains(endOfSources, t.word)
	}
	return b
}

func isWholeRow(t token, before string) bool {
	return t.word == "*" && (before == "select" || t.qualifier != "") || (t.word == "new" || t.word == "old") && before != "return"
}

// rightsAfter gives what is done to a table that follows two words, or nothing if no table could.
// A change comes with Read, which its conditions and a dry run need.
func rightsAfter(first, second string, inSources bool) engine.Rights {
	switch {
	case first == "insert" && second == "into":
		return engine.Read | engine.Insert
	case (first == "merge" || first == "replace") && second == "into":
		return engine.Read | engine.ChangeRows
	case second == "update":
		return engine.Read | engine.Update
	case first == "delete" && second == "from":
		return engine.Read | engine.Delete
	case second == "from", second == "join", second == "using", inSources && (second == "," || second == "("):
		return engine.Read
	}
	return 0
}

// upserts reports whether the rest of an INSERT can update.
func upserts(tokens []token) bool {
	end := slices.IndexFunc(tokens, func(t token) bool { return t.word == ";" || t.word == "update" })
	return end >= 0 && tokens[end].word == "update"
}

// reach gives a routine and all that it calls, however deeply.
func (c *code) reach(routine *engine.Routine) []*engine.Routine {
	found := []*engine.Routine{routine}
	for i := 0; i < len(found); i++ {
		for _, called := range c.read(found[i]).calls {
			if !slices.Contains(found, called) {
				found = append(found, called)
			}
		}
	}
	return found
}

package config_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/config"
)

// A schemaNode is as much of JSON Schema as the config's uses.
type schemaNode struct {
	Description          string
	Default              json.RawMessage
	Properties           map[string]schemaNode
	AdditionalProperties json.RawMessage
	AnyOf                []struct{ Enum []string }
}

// walk visits each node with a function that nests a YAML value at its place.
func (n schemaNode) walk(nest func(string) string, visit func(schemaNode, func(string) string)) {
	visit(n, nest)
	children := maps.Clone(n.Properties)
	var named schemaNode
	if json.Unmarshal(n.AdditionalProperties, &named) == nil {
		children = map[string]schemaNode{"a.b": named}
	}
	for key, child := range children {
		child.walk(func(value string) string { return nest("{" + key + ": " + value + "}") }, visit)
	}
}

func loadSchema(t *testing.T) (root schemaNode) {
	t.Helper()
	if err := json.Unmarshal([]byte(config.JSONSchema), &root); err != nil {
		t.Fatal(err)
	}
	return root
}

// The parser lists the keys and words that it knows when it is given one that resembles none.
func TestSchemaHasTheParsersKeysAndWords(t *testing.T) {
	const nonsense = "zzzzzzzzzzzz"
	choices := func(text, problem string) []string {
		_, err := config.Parse("a.yaml", []byte(text))
		_, list, found := strings.Cut(fmt.Sprint(err)+"\n", fmt.Sprintf("%s %q; the choices are ", problem, nonsense))
		if !found {
			return nil
		}
		list, _, _ = strings.Cut(list, "\n")
		return strings.Split(list, ", ")
	}
	loadSchema(t).walk(func(value string) string { return value }, func(node schemaNode, nest func(string) string) {
		t.Run(nest(""), func(t *testing.T) {
			wantEqual(t, choices(nest("{"+nonsense+": 1}"), "unknown key"), slices.Sorted(maps.Keys(node.Properties)))
			var words []string
			if len(node.AnyOf) > 0 {
				words = node.AnyOf[0].Enum
			}
			accepted := slices.DeleteFunc(choices(nest(nonsense), "unknown value"), func(word string) bool {
				_, err := config.Parse("a.yaml", []byte(nest(word)))
				return strings.Contains(fmt.Sprint(err), "never "+word)
			})
			wantEqual(t, accepted, words)
			for key, property := range node.Properties {
				if property.Description == "" {
					t.Errorf("%s has no description", key)
				}
			}
		})
	})
}

func TestSchemaHasTheParsersDefaults(t *testing.T) {
	var role schemaNode
	if err := json.Unmarshal(loadSchema(t).Properties["roles"].AdditionalProperties, &role); err != nil {
		t.Fatal(err)
	}
	const grant = "tables: {shop: orders}"
	role.walk(func(value string) string { return value }, func(node schemaNode, nest func(string) string) {
		if node.Default != nil {
			spelledOut := withRoleKeys(grant + "\n<<: " + nest(string(node.Default)))
			wantEqual(t, parse(t, spelledOut).Roles[0].On("shop"), parse(t, withRoleKeys(grant)).Roles[0].On("shop"))
		}
	})
}

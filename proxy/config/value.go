package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// A value is a place in a file. Its methods read it as one type, or record a problem and give the zero value.
// They work on the text as written, since the YAML library's own conversions round numbers and drop nulls.
type value struct {
	doc  *document
	node *yaml.Node
	// where is the keys that lead here, such as roles.analyst.limits.
	where string
}

// An entry is a key of a mapping with its value. Both know their own line.
type entry struct {
	name       string
	key, value value
}

type pair struct{ key, value *yaml.Node }

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == nullTag }

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (v value) at(node *yaml.Node) value {
	v.node = followAlias(node)
	return v
}

func (v value) fail(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if v.where != "" {
		message = v.where + ": " + message
	}
	v.doc.fail(v.node.Line, message)
}

// fields reads a mapping whose keys are fixed, and gives the names of those that it has.
func (v value) fields(readers map[string]func(value)) (present []string) {
	for _, e := range v.entries() {
		if read, known := readers[e.name]; known {
			read(e.value)
			present = append(present, e.name)
			continue
		}
		// Where the space after a colon is missing, the value is part of the key, and may be a secret.
		name, _, glued := strings.Cut(strings.NewReplacer("=", ":", " ", ":").Replace(e.name), ":")
		if _, known := readers[name]; known && glued {
			e.key.fail("write a colon and a space after %q", name)
			continue
		}
		e.key.fail("unknown key %q; %s", name, Suggest(name, slices.Sorted(maps.Keys(readers))))
	}
	return present
}

// isMapping takes a key with nothing under it for an empty mapping.
func (v value) isMapping() bool { return v.node.Kind == yaml.MappingNode || isNull(v.node) }

// entries reads a mapping, in file order.
func (v value) entries() []entry {
	if !v.isMapping() {
		v.fail("expected keys with values, each written as `key: value`")
		return nil
	}
	pairs := v.pairs()
	entries := make([]entry, len(pairs))
	for i, p := range pairs {
		entries[i] = entry{name: p.key.Value, key: v.at(p.key), value: v.at(p.value)}
		entries[i].value.where = strings.TrimPrefix(v.where+"."+printable(p.key.Value), ".")
	}
	return entries
}

// pairs gives a mapping's own pairs, then those that << brings in and that it does not override.
func (v value) pairs() []pair {
	if pairs, seen := v.doc.merged[v.node]; seen {
		return pairs
	}
	v.doc.merged[v.node] = nil
	var pairs, inherited []pair
	lines := map[string]int{}
	for both := range slices.Chunk(v.node.Content, 2) {
		key := followAlias(both[0])
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			v.at(key).fail("a key must be plain text")
			continue
		case repeated:
			v.at(key).fail("%q is given twice, first on line %d", key.Value, first)
		case key.Tag == mergeTag:
			inherited = v.at(both[1]).inherit()
		default:
			pairs = append(pairs, pair{key, both[1]})
		}
		lines[key.Value] = key.Line
	}
	for _, p := range inherited {
		if _, overridden := lines[p.key.Value]; !overridden {
			lines[p.key.Value] = p.key.Line
			pairs = append(pairs, p)
		}
	}
	v.doc.merged[v.node] = pairs
	return pairs
}

func (v value) inherit() (pairs []pair) {
	for _, source := range v.items() {
		if source.node.Kind != yaml.MappingNode {
			source.fail("<< takes the *alias of a mapping, or a list of them")
			continue
		}
		pairs = append(pairs, source.pairs()...)
	}
	return pairs
}

// items reads a list. One value alone is a list of one, and nothing is an empty list.
func (v value) items() []value {
	if isNull(v.node) {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.at(node)
	}
	return items
}

// printable keeps a file's control characters out of the terminal.
func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return unicode.ReplacementChar
	}, text)
}

package mcp

import (
	_ "embed"
	"slices"
	"strings"
)

//go:embed reserved.txt
var reservedText string

// reservedWords are those that either engine reserves, in order.
var reservedWords = strings.Fields(reservedText)

// quote makes any text a name.
func (d dialect) quote(name string) string {
	return d.nameQuote + strings.ReplaceAll(name, d.nameQuote, d.nameQuote+d.nameQuote) + d.nameQuote
}

// name quotes a name only where a statement would have to.
func (d dialect) name(name string) string {
	for i, c := range name {
		plain := c == '_' || c >= 'a' && c <= 'z' || c >= '0' && c <= '9' && i > 0 || c >= 'A' && c <= 'Z' && d.keepsCase
		if !plain {
			return d.quote(name)
		}
	}
	if _, reserved := slices.BinarySearch(reservedWords, strings.ToLower(name)); reserved {
		return d.quote(name)
	}
	return name
}

// nameList writes names as a key or an index has them. An empty one stands for an expression.
func (d dialect) nameList(names []string) string {
	written := make([]string, len(names))
	for i, name := range names {
		if written[i] = d.name(name); name == "" {
			written[i] = "<expression>"
		}
	}
	return "(" + strings.Join(written, ", ") + ")"
}

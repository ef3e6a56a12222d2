package policy

import "slices"

// NoMask stands for the mask in a rule that clears its columns of guesses. It lifts no other rule.
const NoMask Mask = "none"

// RulesInForce drops the rules that only clear, and the guesses that they clear.
func RulesInForce(catalog *Catalog, rules []SensitiveRule) []SensitiveRule {
	var wide []ColumnPattern
	byTable := map[string][]ColumnPattern{}
	for _, rule := range rules {
		switch key := caseless(rule.Column.Table); {
		case rule.Mask != NoMask:
		case hasWildcard(key):
			wide = append(wide, rule.Column)
		default:
			byTable[key] = append(byTable[key], rule.Column)
		}
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule SensitiveRule) bool {
		at := rule.Column
		covers := func(p ColumnPattern) bool { return p.covers(catalog.Database, at.Schema, at.Table, at.Column) }
		return rule.Mask == NoMask || rule.Source == Guessed && (slices.ContainsFunc(wide, covers) || slices.ContainsFunc(byTable[caseless(at.Table)], covers))
	})
}

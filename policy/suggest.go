package policy

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy/form"
)

// longestName is more than any server allows, and keeps the cost of a suggestion small.
const longestName = 256

// didYouMean gives a clause that suggests the nearest name, or nothing if none is near.
// A qualified candidate is compared by its last part.
func didYouMean(name string, candidates []string) string {
	if len(name) > longestName {
		return ""
	}
	typed := []rune(strings.ToLower(name))
	best, least := "", len(typed)/4+2
	for _, candidate := range candidates {
		last := []rune(strings.ToLower(candidate[strings.LastIndexByte(candidate, '.')+1:]))
		if max(len(last)-len(typed), len(typed)-len(last)) >= least {
			continue
		}
		if d := editDistance(typed, last); d < least && d < len(typed) {
			best, least = candidate, d
		}
	}
	return suggestion(best)
}

// withPrefix gives a clause that suggests the shortest candidate that is the name behind a prefix, as wp_posts is for posts.
func withPrefix(name string, candidates []string) string {
	best, ending := "", "_"+strings.ToLower(name)
	for _, candidate := range candidates {
		if strings.HasSuffix(strings.ToLower(candidate), ending) && (best == "" || len(candidate) < len(best)) {
			best = candidate
		}
	}
	return suggestion(best)
}

func suggestion(name string) string {
	if name == "" {
		return ""
	}
	return `; did you mean "` + name + `"?`
}

// pointToOwner refuses a column under the wrong qualifier, if another source has it.
func (b *binder) pointToOwner(c *form.Column, sc *scope) {
	for ; sc != nil && b.refusal == nil; sc = sc.parent {
		for _, it := range sc.items {
			if it.name != "" && slices.Contains(columnNames(it.columns), c.Name) {
				b.unknown(ObjectColumn, "column %q does not exist%s", c.Table.Name+"."+c.Name, suggestion(it.name+"."+c.Name))
			}
		}
	}
}

// choices gives a clause that lists the first few names, each once.
func choices(names []string) string {
	const most = 40
	var listed []string
	for _, name := range names {
		if len(listed) == most {
			listed = append(listed, "…")
			break
		}
		if name != "" && !slices.Contains(listed, name) {
			listed = append(listed, name)
		}
	}
	if listed == nil {
		return ""
	}
	return "; there are " + strings.Join(listed, ", ")
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(previous[j], row[j-1], previous[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = previous[j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}

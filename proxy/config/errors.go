package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Problem is one thing that is wrong with a config file. It never quotes a secret.
type Problem struct {
	File    string
	Line    int
	Message string
}

// Errors is what is wrong with a config that cannot be used. It prints one problem a line.
type Errors []Problem

func (p Errors) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = fmt.Sprintf("%s:%d: %s", problem.File, problem.Line, problem.Message)
	}
	return strings.Join(lines, "\n")
}

func (p Errors) sorted() Errors {
	slices.SortStableFunc(p, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return slices.Compact(p)
}

// CheckName fails unless a name is among those known of its kind.
func CheckName[T ~string](kind string, name T, known []T) error {
	if slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("no %s is named %q; %s", kind, name, Suggest(string(name), known))
}

// Suggest ends a message about an unknown name: it offers the known name that is nearest, or else lists them all.
func Suggest[T ~string](unknown string, choices []T) string {
	if len(choices) == 0 {
		return "there are none"
	}
	known := make([]string, len(choices))
	for i, choice := range choices {
		known[i] = string(choice)
	}
	unknown = strings.ToLower(unknown)
	distance := func(name string) int { return levenshtein.ComputeDistance(unknown, strings.ToLower(name)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the choices are " + strings.Join(known, ", ")
}

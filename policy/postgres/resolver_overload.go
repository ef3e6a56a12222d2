package postgres

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// A candidate is one overload of a function or operator.
type candidate struct {
	schema   string
	params   []policy.TypeID
	function *policy.Function
}

// param gives the type of the parameter that takes an argument.
func (r *resolver) param(c *candidate, arg int) policy.TypeID {
	last := len(c.params) - 1
	if !c.function.Variadic || arg < last {
		return c.params[arg]
	}
	if t := r.types[c.params[last]]; t != nil && t.Element != 0 {
		return t.Element
	}
	return anyType
}

const anyType policy.TypeID = 2276

func (c *candidate) takes(args int) bool {
	return args >= len(c.params)-c.function.Optional && (args <= len(c.params) || c.function.Variadic)
}

func (c *candidate) visible(site policy.Site) bool {
	if site.Name.Schema != "" {
		return c.schema == site.Name.Schema
	}
	return slices.Contains(site.Path, c.schema)
}

func keep(candidates []*candidate, wanted func(*candidate) bool) []*candidate {
	var kept []*candidate
	for _, c := range candidates {
		if !wanted(c) {
			continue
		}
		if kept == nil {
			kept = make([]*candidate, 0, len(candidates))
		}
		kept = append(kept, c)
	}
	return kept
}

// choose drops the overloads that the server cannot pick, by those of its rules that need no more than is known here.
// If that would leave none, the types were misjudged or the call is wrong, and all of them stay.
func (r *resolver) choose(named []*candidate, site policy.Site) []*candidate {
	if site.Loose {
		return named
	}
	if exact := r.exactly(named, site.Args, site.Path); exact != nil {
		return exact
	}
	feasible := keep(named, func(c *candidate) bool { return r.feasible(c, site.Args) })
	if len(feasible) == 0 {
		return named
	}
	if slices.Contains(site.Args, unsure) {
		return feasible
	}
	// Where the other arguments match exactly, a bare string is taken for text.
	asText := make([]policy.TypeID, len(site.Args))
	for i, arg := range site.Args {
		if asText[i] = r.base(arg); arg == untyped {
			asText[i] = textType
		}
	}
	if exact := r.exactly(feasible, asText, site.Path); exact != nil {
		return exact
	}
	return r.closest(feasible, site.Args)
}

// exactly gives the overloads whose parameters are the types given, from the first schema that has any.
func (r *resolver) exactly(candidates []*candidate, args []policy.TypeID, path []string) []*candidate {
	exact := keep(candidates, func(c *candidate) bool { return c.takes(len(args)) && r.matches(c, args) == len(args) })
	if len(exact) < 2 {
		return exact
	}
	first := slices.MinFunc(exact, func(a, b *candidate) int { return slices.Index(path, a.schema) - slices.Index(path, b.schema) })
	return keep(exact, func(c *candidate) bool { return c.schema == first.schema })
}

func (r *resolver) matches(c *candidate, args []policy.TypeID) int {
	count := 0
	for i, arg := range args {
		if arg != untyped && r.param(c, i) == arg {
			count++
		}
	}
	return count
}

// closest keeps the overloads that match the most arguments exactly, unless they may not fit the others after all.
func (r *resolver) closest(feasible []*candidate, args []policy.TypeID) []*candidate {
	bases := make([]policy.TypeID, len(args))
	for i, arg := range args {
		bases[i] = r.base(arg)
	}
	most := 0
	for _, c := range feasible {
		if !slices.ContainsFunc(c.params, r.isVague) {
			most = max(most, r.matches(c, bases))
		}
	}
	return keep(feasible, func(c *candidate) bool { return r.matches(c, bases) >= most })
}

// isVague reports whether accepts can be wrong about a parameter of this type.
func (r *resolver) isVague(id policy.TypeID) bool {
	t := r.types[r.base(id)]
	return t == nil || t.Pseudo || t.Composite || t.Element != 0
}

func (r *resolver) feasible(c *candidate, args []policy.TypeID) bool {
	if !c.takes(len(args)) {
		return false
	}
	for i, arg := range args {
		if !r.accepts(r.param(c, i), arg) {
			return false
		}
	}
	return true
}

// accepts errs towards true.
func (r *resolver) accepts(paramID, argID policy.TypeID) bool {
	param, arg := r.types[r.base(paramID)], r.types[r.base(argID)]
	switch {
	case param == nil || arg == nil || param == arg || arg.Pseudo || r.implicit[conversion{arg.ID, param.ID}]:
		return true
	case !param.Pseudo:
		arrays := param.Element != 0 && arg.Element != 0 && r.accepts(param.Element, arg.Element)
		return arrays || param.Composite && arg.Composite
	case strings.HasSuffix(param.Name, "nonarray"):
		return true
	case strings.HasSuffix(param.Name, "array"):
		return arg.Element != 0 && !arg.Range
	case strings.HasSuffix(param.Name, "range"):
		return arg.Range
	case param.Name == "anyenum":
		return arg.Provenance != policy.BuiltIn
	case param.ID == recordType:
		return arg.Composite
	}
	return true
}

// result gives the type that an overload returns for some arguments.
func (r *resolver) result(c *candidate, site policy.Site) policy.TypeID {
	result := r.types[c.function.Result]
	if result == nil || !result.Pseudo || !strings.HasPrefix(result.Name, "any") {
		return c.function.Result
	}
	// A polymorphic result is worked out only where the first argument alone decides it.
	if site.Loose || len(site.Args) == 0 || len(c.params) == 0 || slices.ContainsFunc(c.params[1:], r.isVague) {
		return unsure
	}
	arg, param := r.types[site.Args[0]], r.types[c.params[0]]
	switch {
	case arg == nil || arg.Pseudo || param == nil:
	case param.Name == "anyarray" && result.Name == "anyelement":
		return r.types[r.base(arg.ID)].Element
	case param.Name == "anynonarray" && result.Name == "anyarray":
		return arg.Array
	case param == result && arg.Base == 0:
		return arg.ID
	}
	return unsure
}

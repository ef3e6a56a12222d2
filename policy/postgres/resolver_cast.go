package postgres

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// Cast covers the casts between the two types and their parts, and the checks of the target.
func (r *resolver) Cast(site policy.Site, name form.TypeName) policy.Resolution {
	t := r.findType(name.Name, site.Path)
	if t == nil {
		return policy.Resolution{Unknown: true}
	}
	found := policy.Resolution{Type: t.ID}
	if name.Array {
		found.Type = t.Array
	}
	to := r.parts(found.Type)
	found.Runs = r.checks(to)
	found.NeedsCatalog = slices.ContainsFunc(to, namesObjects) && (name.Array || !r.namesPublicObject(t, site))
	if from := site.Args[0]; from != untyped && len(r.userCasts) > 0 {
		parts := r.parts(from)
		for _, cast := range r.userCasts {
			if holds(to, cast.To) && (len(parts) == 0 || parts[0].Pseudo || holds(parts, cast.From)) {
				found.Runs = append(found.Runs, cast.Function)
			}
		}
	}
	return found
}

// Coerce covers the casts that the server applies unasked. One that involves a user's type is found
// wherever a value of that type is first used, so a value of no known type answers only for the others.
func (r *resolver) Coerce(id policy.TypeID) policy.Resolution {
	found := r.Inspect(id)
	if len(r.userChecks) > 0 {
		// Beside another value, a domain gives way to its base type, but an array or row of domains does not.
		found.Runs = append(r.checks(r.parts(r.base(id))), found.Runs...)
	}
	return found
}

// Inspect covers the casts alone. A string beside a regtype is looked up as a name.
func (r *resolver) Inspect(id policy.TypeID) policy.Resolution {
	return policy.Resolution{NeedsCatalog: r.holdsNames(id), Runs: r.unaskedCasts(id)}
}

func (r *resolver) unaskedCasts(id policy.TypeID) []*policy.Function {
	if len(r.userCasts) == 0 || id == untyped {
		return nil
	}
	var runs []*policy.Function
	parts := r.parts(id)
	for _, cast := range r.userCasts {
		from, to := r.types[cast.From], r.types[cast.To]
		// to_json and its like use a cast to json, however it is declared.
		if !cast.Implicit && !cast.OnAssignment && !strings.HasPrefix(to.Name, "json") {
			continue
		}
		var applies bool
		switch {
		case from.Provenance == policy.UserDefined:
			applies = holds(parts, from.ID) || to.Provenance == policy.UserDefined && holds(parts, to.ID)
		case to.Provenance == policy.UserDefined:
			applies = holds(parts, to.ID)
		default:
			applies = holds(parts, from.ID) || len(parts) == 0
		}
		if applies {
			runs = append(runs, cast.Function)
		}
	}
	return runs
}

func (r *resolver) isPseudo(id policy.TypeID) bool { return r.types[id] != nil && r.types[id].Pseudo }

func (*resolver) checks(types []*policy.Type) []*policy.Function {
	var runs []*policy.Function
	for _, t := range types {
		runs = appendUserDefined(runs, t.Checks...)
	}
	return runs
}

package postgres

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// Call works out which functions a call can run: its overloads, and the casts and checks on its arguments.
func (r *resolver) Call(site policy.Site) policy.Resolution {
	named := keep(r.functions[site.Name.Name], func(c *candidate) bool { return c.visible(site) })
	if site.Keyword {
		// An older server may also read it as a cast to a domain of that name.
		found := r.resolve(keep(named, func(c *candidate) bool { return c.function.Provenance != policy.BuiltIn }), site)
		r.addCallAsCast(&found, site)
		return policy.Resolution{Runs: found.Runs, NeedsCatalog: found.NeedsCatalog}
	}
	if len(named) == 0 {
		if len(site.Args) != 1 || r.castTarget(site) == nil {
			return policy.Resolution{Unknown: true}
		}
		return r.Cast(site, form.TypeName{Name: site.Name})
	}
	chosen := r.choose(named, site)
	found := r.resolve(chosen, site)
	found.OnlyUserDefined = onlyUserDefined(named)
	r.addCallAsCast(&found, site)
	if slices.ContainsFunc(chosen, func(c *candidate) bool { return c.function.Provenance == policy.BuiltIn }) {
		r.addBuiltIn(&found, site)
	}
	// A parameter such as regclass looks its argument up by name.
	if !slices.ContainsFunc(chosen, func(c *candidate) bool { return !slices.ContainsFunc(c.params, r.holdsNames) }) {
		found.NeedsCatalog = true
	}
	return found
}

// castTarget gives the type, if any, that name(x) can be a cast to.
func (r *resolver) castTarget(site policy.Site) *policy.Type {
	if t := r.findType(site.Name, site.Path); t != nil && !t.Composite && !r.isRowType(t) {
		return t
	}
	return nil
}

func (r *resolver) addCallAsCast(found *policy.Resolution, site policy.Site) {
	if len(site.Args) != 1 || r.castTarget(site) == nil {
		return
	}
	cast := r.Cast(site, form.TypeName{Name: site.Name})
	found.Runs = append(found.Runs, cast.Runs...)
	found.NeedsCatalog = found.NeedsCatalog || cast.NeedsCatalog
	if cast.Type != found.Type {
		found.Type, found.Columns = unsure, nil
	}
}

func (r *resolver) addBuiltIn(found *policy.Resolution, site policy.Site) {
	name := site.Name.Name
	if site.Purpose == form.ReadsSetting || site.Purpose == form.ChangesSetting {
		// The binder judges these by the setting that they name.
		return
	}
	switch name {
	case "to_regtype":
		found.NeedsCatalog = found.NeedsCatalog || !r.argumentIs(site, 0, r.namesOpenType)
		return
	case "pg_input_is_valid", "pg_input_error_info":
		// These make a value of whichever type their second argument names.
		if !r.argumentIs(site, 1, r.namesPlainType) {
			found.NeedsCatalog, found.Runs = true, append(found.Runs, r.userChecks...)
		}
	}
	switch builtinFunction(name) {
	case policy.Denied:
		found.Denied = "it " + deniedBecause(name)
	case policy.CatalogOnly:
		found.NeedsCatalog = true
	case policy.Harmless:
	}
}

func (*resolver) argumentIs(site policy.Site, arg int, wanted func(string) bool) bool {
	if site.Loose || arg >= len(site.Args) {
		return false
	}
	c := site.Constant(arg)
	return c.Pending || c.Known && wanted(string(c.Value))
}

// Operator is Call for an operator. The built-in ones are all harmless.
func (r *resolver) Operator(site policy.Site) policy.Resolution {
	if c := r.plainOperator(site); c != nil {
		return policy.Resolution{Type: c.function.Result, Left: c.params[0]}
	}
	named := keep(r.operators[site.Name.Name], func(c *candidate) bool { return len(c.params) == len(site.Args) && c.visible(site) })
	if len(named) == 0 {
		return policy.Resolution{Unknown: true}
	}
	var chosen []*candidate
	// A bare string is first tried as the type on the other side.
	if bare := slices.Index(site.Args, untyped); bare >= 0 && len(site.Args) == 2 {
		other := site.Args[1-bare]
		if chosen = r.exactly(named, []policy.TypeID{other, other}, site.Path); chosen == nil {
			chosen = r.exactly(named, []policy.TypeID{r.base(other), r.base(other)}, site.Path)
		}
	}
	if chosen == nil {
		chosen = r.choose(named, site)
	}
	found := r.resolve(chosen, site)
	if len(chosen) == 1 && !r.isVague(chosen[0].params[0]) {
		found.Left = chosen[0].params[0]
	}
	found.OnlyUserDefined = onlyUserDefined(named)
	return found
}

// plainOperator is the common case, which needs no search and converts nothing. It gives nil in any other.
func (r *resolver) plainOperator(site policy.Site) *candidate {
	if len(site.Args) != 2 {
		return nil
	}
	key := signature{site.Name.Name, site.Args[0], site.Args[1]}
	if key.left == untyped {
		key.left = key.right
	} else if key.right == untyped {
		key.right = key.left
	}
	if c := r.plainOperators[key]; c != nil && c.visible(site) {
		return c
	}
	return nil
}

func onlyUserDefined(candidates []*candidate) bool {
	return !slices.ContainsFunc(candidates, func(c *candidate) bool { return c.function.Provenance != policy.UserDefined })
}

// resolve sums up what any of some overloads would run and return.
func (r *resolver) resolve(chosen []*candidate, site policy.Site) policy.Resolution {
	found := policy.Resolution{Single: true}
	for i, c := range chosen {
		found.Runs = appendUserDefined(found.Runs, c.function)
		result, columns := r.result(c, site), c.function.Columns
		if i == 0 {
			found.Type, found.Columns = result, columns
		}
		if result != found.Type {
			found.Type = unsure
		}
		if !slices.EqualFunc(columns, found.Columns, func(a, b policy.Column) bool { return a.Name == b.Name && a.TypeID == b.TypeID }) {
			found.Type, found.Columns = unsure, nil
		}
		t := r.types[r.base(result)]
		found.Single = found.Single && len(columns) == 0 && t != nil && !t.Composite && t.ID != recordType
		if c.function.Provenance == policy.UserDefined {
			r.addParameters(&found, c, site)
		}
	}
	for i, arg := range site.Args {
		r.addConversion(&found, chosen, site, i, arg)
	}
	if r.fillsUnknownRow(site) {
		found.Runs = append(found.Runs, r.userChecks...)
	}
	// A polymorphic output parameter has whatever type the arguments give it.
	found.Columns = slices.Clone(found.Columns)
	for i := range found.Columns {
		if t := r.types[found.Columns[i].TypeID]; t == nil || t.Pseudo {
			found.Columns[i].TypeID = unsure
		}
	}
	return found
}

// fillsUnknownRow is true of json_populate_record and its like, and hstore's #=, on a row of no named type.
// They find the types of its fields as they run, and make values of them.
func (r *resolver) fillsUnknownRow(site policy.Site) bool {
	if name := site.Name.Name; len(site.Args) == 0 || name != "#=" && !strings.Contains(name, "populate_record") {
		return false
	}
	row := r.types[r.base(site.Args[0])]
	return site.Loose || row == nil || !row.Composite
}

// addParameters covers making values of the types that a user's function takes.
func (r *resolver) addParameters(found *policy.Resolution, c *candidate, site policy.Site) {
	for i, param := range c.params {
		if site.Loose || c.function.Variadic || i < len(site.Args) && site.Args[i] != param {
			found.Runs = slices.Concat(found.Runs, r.checks(r.parts(param)), r.Coerce(param).Runs)
		}
	}
}

// addConversion covers an argument that is not already of its parameter's type.
func (r *resolver) addConversion(found *policy.Resolution, chosen []*candidate, site policy.Site, i int, arg policy.TypeID) {
	converted, polymorphic, asItIs := site.Keyword, false, !site.Keyword && !site.Loose
	for _, c := range chosen {
		param := anyType
		if !site.Loose && c.takes(len(site.Args)) {
			param = r.param(c, i)
		}
		converted = converted || param != r.base(arg)
		polymorphic = polymorphic || r.isVague(param)
		asItIs = asItIs && c.takes(len(site.Args)) && (param == anyType || len(c.params) == 1 && r.isPseudo(param))
	}
	// No value is made, so no check runs; but to_json and its like look for a cast.
	if asItIs {
		found.NeedsCatalog = found.NeedsCatalog || len(site.Args) > 1 && r.holdsNames(arg)
		found.Runs = append(found.Runs, r.unaskedCasts(arg)...)
		return
	}
	if converted {
		found.Runs = append(found.Runs, r.Coerce(arg).Runs...)
	}
	// The other arguments can then be made into this one's type.
	if polymorphic && len(site.Args) > 1 {
		found.NeedsCatalog = found.NeedsCatalog || r.holdsNames(arg)
		found.Runs = append(found.Runs, r.checks(r.parts(arg))...)
	}
}

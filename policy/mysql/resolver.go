package mysql

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// A resolver knows one server's functions and system tables. Users cannot define types, casts or operators there,
// so it leaves every type unknown.
type resolver struct {
	catalog *policy.Catalog
	// functions are the stored ones, under their folded names.
	functions map[string][]*policy.Function
}

// Resolver gives the reading of one catalog.
func (Dialect) Resolver(catalog *policy.Catalog) policy.Resolver {
	r := &resolver{catalog: catalog, functions: map[string][]*policy.Function{}}
	for _, function := range catalog.Functions {
		name := policy.FoldName(function.Name)
		r.functions[name] = append(r.functions[name], function)
	}
	return r
}

func (r *resolver) Traits() policy.Traits {
	return policy.Traits{
		CaseBlindColumns: true, CaseBlindTables: r.catalog.CaseBlind,
		AliasesInExpressions: true, NoWholeRows: true, LooseQualifiers: true, UsingFollowsTable: true, TurnsRightJoins: true,
		RereadsCTEs:       true,
		FunctionsSeeAhead: r.catalog.MariaDB, MixesNestedCTEs: r.catalog.MariaDB, SortsWindowTable: r.catalog.MariaDB,
		LosesOuterAggregates: !r.catalog.MariaDB, TypedParams: true, CommitsDefinitions: true,
	}
}

// Path gives the current database, as the catalog spells it.
func (r *resolver) Path(database string) []string {
	if database == "" {
		return r.catalog.SearchPath
	}
	if i := slices.IndexFunc(r.catalog.Schemas, func(schema string) bool { return r.sameSchema(schema, database) }); i >= 0 {
		database = r.catalog.Schemas[i]
	}
	return []string{database}
}

func (r *resolver) sameSchema(a, b string) bool {
	return a == b || r.catalog.CaseBlind && strings.EqualFold(a, b)
}

// Call takes a bare name for both the built-in and the stored function that have it, since the list of built-ins
// covers all servers, and this one may lack the name.
func (r *resolver) Call(site policy.Site) policy.Resolution {
	if site.Purpose == form.ReadsSetting {
		return policy.Resolution{}
	}
	name, bare := site.Name.Name, site.Name.Schema == ""
	var stored []*policy.Function
	if !site.Keyword {
		stored = r.stored(site)
	}
	switch {
	case bare && builtinFunction(name) == policy.Harmless:
		return policy.Resolution{Runs: stored}
	case bare && deniedBecause(name) != "":
		return policy.Resolution{Denied: "it " + deniedBecause(name), Runs: stored}
	}
	return policy.Resolution{Unknown: len(stored) == 0, Runs: stored, OnlyUserDefined: true}
}

// stored gives the functions that a name could mean. With no path, as in a view, a bare one could be in any database.
func (r *resolver) stored(site policy.Site) []*policy.Function {
	path := site.Path
	if site.Name.Schema != "" {
		path = []string{site.Name.Schema}
	}
	var found []*policy.Function
	for _, function := range r.functions[policy.FoldName(site.Name.Name)] {
		if len(path) == 0 || r.sameSchema(function.Schema, path[0]) {
			found = append(found, function)
		}
	}
	return found
}

// hiddenColumns hold code, in which there can be passwords and values.
var hiddenColumns = map[string][]string{
	"routines": {"ROUTINE_DEFINITION"},
	"triggers": {"ACTION_STATEMENT"},
	"events":   {"EVENT_DEFINITION"},
}

var systemLevels = map[policy.Access]policy.SystemLevel{policy.Harmless: policy.SystemOpen, policy.CatalogOnly: policy.SystemCatalog}

func (*resolver) System(relation *policy.Relation, _ bool) policy.SystemAccess {
	return policy.SystemAccess{
		Level:  systemLevels[builtinRelation(relation.Schema, relation.Name)],
		Hidden: hiddenColumns[qualifyBuiltin(relation.Schema, relation.Name)],
	}
}

func (*resolver) CheckNames(string) *policy.Refusal                 { return nil }
func (*resolver) Operator(policy.Site) policy.Resolution            { return policy.Resolution{} }
func (*resolver) Cast(policy.Site, form.TypeName) policy.Resolution { return policy.Resolution{} }
func (*resolver) Coerce(policy.TypeID) policy.Resolution            { return policy.Resolution{} }
func (*resolver) Inspect(policy.TypeID) policy.Resolution           { return policy.Resolution{} }
func (*resolver) LiteralType(form.Literal) policy.TypeID            { return 0 }
func (*resolver) OpenTypes(policy.Param) bool                       { return false }

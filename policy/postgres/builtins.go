package postgres

import (
	"cmp"
	_ "embed"
	"sync"

	"github.com/sqlward/sqlward/policy"
)

var (
	//go:embed builtins/functions.txt
	functionsText string
	//go:embed builtins/operators.txt
	operatorsText string
	//go:embed builtins/relations.txt
	relationsText string

	functionList = sync.OnceValue(func() *policy.Builtins { return policy.MustParseBuiltins(functionsText + operatorsText) })
	relationList = sync.OnceValue(func() *policy.Builtins { return policy.MustParseBuiltins(relationsText) })
)

// builtinFunction says who may call a function of pg_catalog or information_schema. It holds for every overload.
func builtinFunction(name string) policy.Access {
	return functionList().Access(name)
}

// deniedBecause says why a built-in function is not harmless, in words that follow "it" or the function's name.
func deniedBecause(name string) string {
	return cmp.Or(functionList().About(name), "is internal to the server, or not known to be harmless")
}

// builtinRelation says who may read a system table or view.
func builtinRelation(schema, name string) policy.Access {
	return relationList().Access(qualifyBuiltin(schema, name))
}

// qualifyBuiltin spells a relation as the list does, which leaves pg_catalog out.
func qualifyBuiltin(schema, name string) string {
	if schema == "pg_catalog" {
		return name
	}
	return schema + "." + name
}

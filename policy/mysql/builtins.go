package mysql

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

var (
	//go:embed builtins/functions.txt
	functionsText string
	//go:embed builtins/relations.txt
	relationsText string

	functionList = sync.OnceValue(func() *policy.Builtins { return policy.MustParseBuiltins(functionsText) })
	relationList = sync.OnceValue(func() *policy.Builtins { return policy.MustParseBuiltins(relationsText) })
)

// builtinFunction says who may call a built-in function. The list covers every supported server, so on any one
// of them a listed name may belong to a stored function instead.
func builtinFunction(name string) policy.Access {
	return functionList().Access(lexical.Lower(name))
}

// deniedBecause says why a built-in function is not harmless, in words that follow "it". It is empty for a name that is not listed.
func deniedBecause(name string) string {
	return functionList().About(lexical.Lower(name))
}

// builtinRelation says who may read a system table or view.
func builtinRelation(schema, name string) policy.Access {
	return relationList().Access(qualifyBuiltin(schema, name))
}

// qualifyBuiltin spells a relation as the list does, which leaves information_schema out.
func qualifyBuiltin(schema, name string) string {
	return strings.TrimPrefix(lexical.Lower(schema+"."+name), "information_schema.")
}

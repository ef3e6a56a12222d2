package mysql

import (
	"cmp"
	_ "embed"
	"strings"
	"sync"
	"unicode"

	"github.com/sqlward/sqlward/policy"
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
	return functionList().Access(lowerASCII(name))
}

// deniedBecause says why a built-in function is not harmless, in words that follow "it" or the function's name.
func deniedBecause(name string) string {
	return cmp.Or(functionList().About(lowerASCII(name)), "is not a built-in function that is known to be harmless")
}

// builtinRelation says who may read a system table or view.
func builtinRelation(schema, name string) policy.Access {
	return relationList().Access(qualifyBuiltin(schema, name))
}

// qualifyBuiltin spells a relation as the list does, which leaves information_schema out.
func qualifyBuiltin(schema, name string) string {
	return strings.TrimPrefix(lowerASCII(schema+"."+name), "information_schema.")
}

// lowerASCII leaves other letters alone, so that a name such as İF does not turn into a listed one.
func lowerASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, name)
}

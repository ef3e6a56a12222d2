package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

const systemSchema = "pg_catalog"

// The numbers of built-in types, which are the same on every server.
const (
	unsure      policy.TypeID = 0
	boolType    policy.TypeID = 16
	int8Type    policy.TypeID = 20
	int2Type    policy.TypeID = 21
	int4Type    policy.TypeID = 23
	textType    policy.TypeID = 25
	oidType     policy.TypeID = 26
	float4Type  policy.TypeID = 700
	float8Type  policy.TypeID = 701
	bpcharType  policy.TypeID = 1042
	untyped     policy.TypeID = 705 // a string or NULL that takes its type from where it stands
	bitType     policy.TypeID = 1560
	numericType policy.TypeID = 1700
	recordType  policy.TypeID = 2249
)

// A resolver indexes one catalog. Nothing in it changes once it is built.
type resolver struct {
	catalog     *policy.Catalog
	schemas     map[string]bool
	types       map[policy.TypeID]*policy.Type
	typesByName map[form.Name]*policy.Type
	rowTypes    map[policy.TypeID]bool
	functions   map[string][]*candidate
	operators   map[string][]*candidate
	// plainOperators are the server's own that take two scalars, where no other has the same name and types.
	plainOperators map[signature]*candidate
	implicit       map[conversion]bool
	userCasts      []*policy.Cast
	// userChecks are the user-defined functions that any type's constraints run.
	userChecks []*policy.Function
}

type signature struct {
	name        string
	left, right policy.TypeID
}

type conversion struct{ from, to policy.TypeID }

// Resolver gives PostgreSQL's reading of a catalog.
func (Dialect) Resolver(catalog *policy.Catalog) policy.Resolver {
	r := &resolver{
		catalog: catalog, schemas: map[string]bool{},
		types: map[policy.TypeID]*policy.Type{}, typesByName: map[form.Name]*policy.Type{}, rowTypes: map[policy.TypeID]bool{},
		functions: map[string][]*candidate{}, operators: map[string][]*candidate{}, implicit: map[conversion]bool{},
		plainOperators: map[signature]*candidate{},
	}
	for _, schema := range catalog.Schemas {
		r.schemas[schema] = true
	}
	for _, relation := range catalog.Relations {
		r.rowTypes[relation.RowType] = relation.RowType != 0
	}
	for _, t := range catalog.Types {
		r.types[t.ID], r.typesByName[form.Name{Schema: t.Schema, Name: t.Name}] = t, t
		r.userChecks = appendUserDefined(r.userChecks, t.Checks...)
	}
	for _, f := range catalog.Functions {
		r.functions[f.Name] = append(r.functions[f.Name], &candidate{schema: f.Schema, params: f.Params, function: f})
	}
	for _, op := range catalog.Operators {
		r.addOperator(op)
	}
	for _, cast := range catalog.Casts {
		r.implicit[conversion{cast.From, cast.To}] = cast.Implicit
		if cast.Function != nil && cast.Function.Provenance == policy.UserDefined {
			r.userCasts = append(r.userCasts, cast)
		}
	}
	return r
}

func (r *resolver) addOperator(op *policy.Operator) {
	params := slices.DeleteFunc([]policy.TypeID{op.Left, op.Right}, func(id policy.TypeID) bool { return id == 0 })
	c := &candidate{schema: op.Schema, params: params, function: op.Function}
	r.operators[op.Name] = append(r.operators[op.Name], c)

	key := signature{op.Name, op.Left, op.Right}
	_, taken := r.plainOperators[key]
	isPlain := func(id policy.TypeID) bool {
		return !r.isVague(id) && r.types[id].Provenance == policy.BuiltIn && r.base(id) == id
	}
	if taken || op.Function.Provenance != policy.BuiltIn || !isPlain(op.Left) || !isPlain(op.Right) || r.isPseudo(op.Function.Result) {
		c = nil
	}
	r.plainOperators[key] = c
}

func appendUserDefined(list []*policy.Function, functions ...*policy.Function) []*policy.Function {
	for _, f := range functions {
		if f.Provenance == policy.UserDefined {
			list = append(list, f)
		}
	}
	return list
}

func (*resolver) Traits() policy.Traits {
	return policy.Traits{
		CountsCascades: true,
		WideTypes:      []policy.TypeID{numericType, float4Type, float8Type, oidType, bpcharType},
		NumberTypes:    []policy.TypeID{int2Type, int4Type, int8Type, numericType, float4Type, float8Type},
		TextType:       textType,
		ViewPath:       []string{systemSchema},
		SystemColumns:  map[string]bool{"ctid": true, "tableoid": true, "xmin": false, "xmax": false, "cmin": false, "cmax": false},
	}
}

// Path skips the schemas that the account cannot use, and puts pg_catalog first unless the setting places it.
func (r *resolver) Path(setting string) []string {
	listed := r.catalog.SearchPath
	if setting != "" {
		listed, _ = splitIdentifiers(setting)
	}
	var path []string
	if !slices.Contains(listed, systemSchema) {
		path = append(path, systemSchema)
	}
	for _, schema := range listed {
		if schema == "$user" {
			schema = r.catalog.User
		}
		if r.schemas[schema] && !slices.Contains(path, schema) {
			path = append(path, schema)
		}
	}
	return path
}

func (*resolver) LiteralType(l form.Literal) policy.TypeID {
	switch l.Kind {
	case form.Integer:
		digits, negative := strings.CutPrefix(l.Text, "-")
		if _, err := strconv.ParseInt(digits, 10, 32); err == nil {
			return int4Type
		}
		// The lowest int4 is written like an int8.
		if negative {
			return unsure
		}
		return int8Type
	case form.Decimal:
		// Without a point, it may yet be an integer, in another base or at the end of its range.
		if strings.Contains(l.Text, ".") {
			return numericType
		}
		return unsure
	case form.Boolean:
		return boolType
	case form.Bits:
		return bitType
	default:
		return untyped
	}
}

// findType gives nil if no type has the name.
func (r *resolver) findType(name form.Name, path []string) *policy.Type {
	if name.Schema != "" {
		path = []string{name.Schema}
	}
	for _, schema := range path {
		if t := r.typesByName[form.Name{Schema: schema, Name: name.Name}]; t != nil {
			return t
		}
	}
	return nil
}

// base looks through domains.
func (r *resolver) base(id policy.TypeID) policy.TypeID {
	for t := r.types[id]; t != nil && t.Base != 0; t = r.types[id] {
		id = t.Base
	}
	return id
}

// parts lists a type and every type that its values hold.
func (r *resolver) parts(id policy.TypeID) []*policy.Type {
	var found []*policy.Type
	var add func(policy.TypeID)
	add = func(id policy.TypeID) {
		if t := r.types[id]; t != nil && !slices.Contains(found, t) {
			found = append(found, t)
			add(t.Base)
			add(t.Element)
			for i := range t.Fields {
				add(t.Fields[i].TypeID)
			}
		}
	}
	add(id)
	return found
}

func holds(types []*policy.Type, id policy.TypeID) bool {
	return slices.ContainsFunc(types, func(t *policy.Type) bool { return t.ID == id })
}

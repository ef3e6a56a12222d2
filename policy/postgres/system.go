package postgres

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// hiddenColumns are those of readable system relations that can hold a function's body or a secret setting.
var hiddenColumns = map[string][]string{
	"pg_proc":                     {"prosrc", "probin", "prosqlbody", "proconfig"},
	"pg_attribute":                {"attfdwoptions", "attmissingval"},
	"information_schema.routines": {"routine_definition"},
	"pg_roles":                    {"rolconfig"},
	"pg_user":                     {"useconfig"},
	"pg_settings":                 {"setting", "boot_val", "reset_val", "sourcefile"},
}

// System lets a role without the catalog key look up types as drivers do. Every table has a type
// of the same name, so names show only where the query asks for particular types that are no table's.
func (r *resolver) System(relation *policy.Relation, catalog bool) policy.SystemAccess {
	name := qualifyBuiltin(relation.Schema, relation.Name)
	access := policy.SystemAccess{Hidden: hiddenColumns[name]}
	switch builtinRelation(relation.Schema, relation.Name) {
	case policy.Denied:
		return access
	case policy.Harmless:
		access.Level = policy.SystemOpen
	case policy.CatalogOnly:
		access.Level = policy.SystemCatalog
	}
	switch {
	case name == "pg_settings":
		access.Harmless = func(column string, value policy.Param) bool {
			return column == "name" && r.MayShow(string(value.Value))
		}
	case catalog:
	case name == "pg_type":
		access.Level, access.Hidden = policy.SystemTypes, []string{"typname", "typdefault", "typdefaultbin", "typacl"}
		access.Harmless, access.TypeKey = r.picksOpenType, "oid"
	case name == "pg_namespace":
		access.Level = policy.SystemTypeDetail
	case name == "pg_range":
		access.Level = policy.SystemOpen
	}
	return access
}

func (r *resolver) picksOpenType(column string, value policy.Param) bool {
	switch column {
	case "typname":
		return r.namesOpenType(string(value.Value))
	case "oid":
		id, ok := decodeOID(value)
		return ok && r.isOpenType(id)
	}
	return false
}

func decodeOID(value policy.Param) (policy.TypeID, bool) {
	if !value.Binary {
		id, err := strconv.ParseUint(string(value.Value), 10, 32)
		return policy.TypeID(id), err == nil
	}
	digits := value.Value
	if len(digits) == 8 && binary.BigEndian.Uint32(digits) == 0 {
		digits = digits[4:]
	}
	if len(digits) != 4 {
		return 0, false
	}
	return policy.TypeID(binary.BigEndian.Uint32(digits)), true
}

func (r *resolver) isRowType(t *policy.Type) bool { return r.rowTypes[t.ID] || r.rowTypes[t.Element] }

func (r *resolver) isOpenType(id policy.TypeID) bool {
	return r.types[id] != nil && !r.isRowType(r.types[id])
}

// probedTypes are those that drivers ask for to learn whether an extension is installed.
var probedTypes = []string{"citext", "geography", "geometry", "halfvec", "hstore", "ltree", "sparsevec", "vector"}

// namesOpenType is false alike for a table and for a name that nothing has, so that it confirms neither.
func (r *resolver) namesOpenType(text string) bool {
	t := r.typeNamed(text)
	return t != nil && !r.isRowType(t) || t == nil && slices.Contains(probedTypes, text)
}

// namesPlainType reports whether making a value of the type runs only the server's own code, and looks nothing up.
func (r *resolver) namesPlainType(text string) bool {
	t := r.typeNamed(text)
	return t != nil && t.Provenance == policy.BuiltIn && !slices.ContainsFunc(r.parts(t.ID), namesObjects)
}

// typeNamed reads a type's name as a cast would. It gives nil if that could mean different types on different search paths.
func (r *resolver) typeNamed(text string) *policy.Type {
	statements, _ := Dialect{}.Translate("PREPARE p(" + text + ") AS SELECT")
	if len(statements) != 1 {
		return nil
	}
	prepare, ok := statements[0].(*policy.Prepare)
	if !ok || len(prepare.Types) != 1 {
		return nil
	}
	name := prepare.Types[0].Name
	var found *policy.Type
	for _, schema := range r.catalog.Schemas {
		if t := r.typesByName[form.Name{Schema: schema, Name: name.Name}]; t != nil && (name.Schema == "" || name.Schema == schema) {
			if found != nil {
				return nil
			}
			found = t
		}
	}
	return found
}

// namesObjects reports whether a type's values are read and printed as the names of things in the database.
func namesObjects(t *policy.Type) bool {
	return t.Provenance == policy.BuiltIn &&
		(t.Name == "aclitem" || strings.HasPrefix(t.Name, "reg") && t.Name != "regconfig" && t.Name != "regdictionary")
}

func (r *resolver) holdsNames(id policy.TypeID) bool {
	t := r.types[id]
	return t != nil && (namesObjects(t) || t.Element != 0 && r.holdsNames(t.Element))
}

// namesPublicObject reports whether a cast to regtype or regproc is of a constant that names no table or user's function.
func (r *resolver) namesPublicObject(t *policy.Type, site policy.Site) bool {
	switch t.Name {
	case "regtype":
		return r.argumentIs(site, 0, r.namesOpenType)
	case "regproc":
		return r.argumentIs(site, 0, func(name string) bool {
			overloads := r.functions[strings.TrimPrefix(name, systemSchema+".")]
			return len(overloads) == 1 && overloads[0].function.Provenance == policy.BuiltIn
		})
	}
	return false
}

// asyncpgLookups are the SHA-256 digests, with white space collapsed, of the query by which asyncpg describes
// the types whose numbers it gives as a parameter. It reads the catalogs widely, but answers only about those types.
var asyncpgLookups = []string{
	"67a6c3fdb81a29b974b8743a9c7353eb885cc85533c930d90fbfa35e68643a99", // 0.27 and 0.31
}

func isAsyncpgLookup(sql string) bool {
	if !strings.HasPrefix(sql, "WITH RECURSIVE typeinfo_tree(") {
		return false
	}
	digest := sha256.Sum256([]byte(strings.Join(strings.Fields(sql), " ")))
	return slices.Contains(asyncpgLookups, hex.EncodeToString(digest[:]))
}

// OpenTypes reads a binary array of one dimension and no NULLs: a header of five words, then a length and a number each.
func (r *resolver) OpenTypes(list policy.Param) bool {
	const header, element = 20, 8
	data := list.Value
	if !list.Binary || len(data) < header || binary.BigEndian.Uint32(data) != 1 || (len(data)-header)%element != 0 {
		return false
	}
	for entry := range slices.Chunk(data[header:], element) {
		if binary.BigEndian.Uint32(entry) != 4 || !r.isOpenType(policy.TypeID(binary.BigEndian.Uint32(entry[4:]))) {
			return false
		}
	}
	return true
}

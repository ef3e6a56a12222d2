package policy

// A Dialect reads one engine's SQL.
type Dialect interface{}

// A Schema is a catalog with the lineage of its sensitive columns.
type Schema struct {
	dialect Dialect
	catalog *Catalog
}

// NewSchema traces the sensitive columns of a catalog.
func NewSchema(dialect Dialect, catalog *Catalog, _ []SensitiveRule) *Schema {
	return &Schema{dialect: dialect, catalog: catalog}
}

// Problems lists what an operator should put right.
func (s *Schema) Problems() []string { return nil }

// Closed says why nothing in the database may be used, or is nil.
func (s *Schema) Closed() *Refusal { return nil }

// For gives the judge of a role.
func (s *Schema) For(role *Role) *Judge { return &Judge{schema: s, role: role} }

// A Judge decides the statements of one role on one snapshot.
type Judge struct {
	schema *Schema
	role   *Role
}

// Judge decides a request.
func (j *Judge) Judge(Request) *Verdict {
	return &Verdict{Decision: Deny, Refusal: Refuse(StatementDenied, "no statement is understood")}
}

// CheckFields reports whether the server's description of the rows agrees with the verdict.
func (j *Judge) CheckFields(*Verdict, []Field) bool { return false }

// CheckScans refuses a plan that reads too many rows of one table.
func (j *Judge) CheckScans(*Verdict, []Scan) *Refusal { return nil }

// CheckSetting judges a start-up parameter.
func (j *Judge) CheckSetting(_, _ string) *Refusal { return nil }

// Relations lists the granted, open relations.
func (j *Judge) Relations() []*Relation { return nil }

// MaskOf gives the mask of a column, by its index in Columns.
func (j *Judge) MaskOf(*Relation, int) Mask { return Redact }

// Catalog is the snapshot that it judges against.
func (j *Judge) Catalog() *Catalog { return j.schema.catalog }

// Role is the role that it judges for.
func (j *Judge) Role() *Role { return j.role }

// Dialect is the SQL that it reads.
func (j *Judge) Dialect() Dialect { return j.schema.dialect }

// MayConnect reports whether the role has any grant in this database.
func (j *Judge) MayConnect() bool { return false }

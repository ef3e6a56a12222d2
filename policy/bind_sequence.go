package policy

import "github.com/sqlward/sqlward/policy/form"

// usesOwnSequence reports whether a call draws or repeats a number that the role's own inserts could draw.
// Drawing one counts as an insert.
func (b *binder) usesOwnSequence(c *form.Call) bool {
	j := b.judge
	if j == nil || c.Sequence.Name == "" || j.role.Decide(Insert) != Allow {
		return false
	}
	if cast, ok := c.Args[0].(*form.Cast); ok && !b.builtInType(cast.Type) {
		return false
	}
	sequence := b.schema.find(c.Sequence, b.path)
	if sequence == nil || sequence.Kind != Sequence {
		return false
	}
	// A wildcard that grants a table's sequence need not grant the table.
	if owner := sequence.Owner; owner.Table == nil && !j.granted[sequence] ||
		owner.Table != nil && (!j.granted[owner.Table] || b.trace(owner.Table).closed != nil || j.MaskOf(owner.Table, owner.Column) != "") {
		return false
	}
	if c.Purpose == form.DrawsNumber {
		b.act(Insert)
	}
	return true
}

// sequenceCall binds a call for which usesOwnSequence holds. A user's function of the same name could still be what runs.
func (b *binder) sequenceCall(c *form.Call, sc *scope) (value, Resolution) {
	b.clauses(c.Clauses, sc)
	resolved := b.schema.resolver.Call(Site{Path: b.path, Name: c.Name, Args: []TypeID{0}, Constant: func(int) Constant { return Constant{} }})
	resolved.Denied, resolved.NeedsCatalog = "", false
	b.permit(resolved, ObjectFunction, "function", c.Name)
	return value{typ: resolved.Type}, resolved
}

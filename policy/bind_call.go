package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

func (b *binder) call(c *form.Call, sc *scope) (value, Resolution) {
	if b.usesOwnSequence(c) {
		return b.sequenceCall(c, sc)
	}
	const where = "as a function's argument"
	sc = sc.nested()
	args := make([]value, len(c.Args))
	site := Site{Path: b.path, Name: c.Name, Args: make([]TypeID, len(args)), Loose: c.Loose, Keyword: c.Keyword, Purpose: c.Purpose}
	site.Constant = func(arg int) Constant { return b.constant(c.Args[arg]) }
	b.noteAggregate(c, sc, func() {
		for i, arg := range c.Args {
			args[i] = b.expr(arg, sc, where)
			site.Args[i] = args[i].typ
		}
	})
	if b.clauses(c.Clauses, sc); c.Windowed {
		b.window(c, args, sc)
	}
	resolved := b.schema.resolver.Call(site)
	b.permit(resolved, ObjectFunction, "function", c.Name)

	for _, arg := range args {
		if c.Purpose != form.Counts || len(resolved.Runs) > 0 {
			b.read(arg, where)
		}
		b.secretive = b.secretive || arg.secret != nil
	}
	if b.judge != nil && (c.Purpose == form.ReadsSetting || c.Purpose == form.ChangesSetting) {
		b.settingCall(c)
	}
	result := value{typ: resolved.Type}
	if len(resolved.Columns) > 1 {
		result.fields = catalogFields(resolved.Columns)
	}
	return result, resolved
}

func (b *binder) clauses(c form.Clauses, sc *scope) {
	if sc != nil && len(sc.aliases) > 0 && !sc.aliasesHere {
		sc.aliasesHere = true
		defer func() { sc.aliasesHere = false }()
	}
	for _, e := range c.Partition {
		b.match(b.expr(e, sc, "in PARTITION BY"), "in PARTITION BY")
	}
	for _, sort := range c.Order {
		b.sort(b.expr(sort.Key, sc, "in ORDER BY"), sort)
	}
	b.useAll(c.Uses, sc, "in the filter or frame of an aggregate")
}

func (b *binder) sort(key value, by form.Sort) {
	b.read(key, "in ORDER BY")
	if by.IsArgument {
		b.coerce(key.typ)
	}
	if by.Operator.Name != "" {
		b.apply(by.Operator, key.typ, key.typ)
	}
}

// settingCall judges a function that reads or changes a setting as SHOW or SET would be judged.
func (b *binder) settingCall(c *form.Call) {
	needed := 1
	if c.Purpose == form.ChangesSetting {
		b.changesSetting, needed = true, 2
	}
	var args []Constant
	for i := range needed {
		var arg Constant
		if i < len(c.Args) && !c.Loose {
			arg = b.constant(c.Args[i])
		}
		if arg.Pending {
			return
		}
		if !arg.Known {
			b.refuse(SettingDenied, "the arguments of %s must be literals or parameters, so that the setting can be checked", c.Name)
			return
		}
		args = append(args, arg)
	}
	name := string(args[0].Value)
	if c.Purpose == form.ReadsSetting {
		b.show(name)
		return
	}
	change := b.judge.assign(Assignment{Name: name, Value: string(args[1].Value), Reset: args[1].Null})
	b.fail(change.Refusal)
	if op := change.Op; op == OpSearchPath {
		b.step.Op = op
	} else if op != OpNone {
		// Whether the call runs at all depends on the query around it.
		b.refuse(SettingDenied, "%s cannot be changed by a function; use SET", name)
	}
}

// mayCallOnRow reports whether row.name could be one of the role's own functions.
func (b *binder) mayCallOnRow(name string, items []*item) bool {
	var row TypeID
	if len(items) == 1 && items[0].relation != nil {
		row = items[0].relation.RowType
	}
	resolved := b.schema.resolver.Call(b.attributeSite(name, row))
	return resolved.OnlyUserDefined && b.judge != nil && !slices.ContainsFunc(resolved.Runs, b.mayNotCall)
}

// attribute covers the function that x.name calls when x has no such field.
func (b *binder) attribute(name string, argument func() value) {
	if b.schema.resolver.Call(b.attributeSite(name, 0)).Unknown {
		return
	}
	site := b.attributeSite(name, argument().typ)
	b.permit(b.schema.resolver.Call(site), ObjectFunction, "function", site.Name)
}

func (b *binder) attributeSite(name string, arg TypeID) Site {
	return Site{Path: b.path, Name: form.Name{Name: name}, Args: []TypeID{arg}, Constant: func(int) Constant { return Constant{} }}
}

func (b *binder) operator(op *form.Operator, sc *scope, where string) value {
	if op.Left == nil {
		operand := b.expr(op.Rights[0].Value, sc, where)
		b.read(operand, where)
		return value{typ: b.apply(op.Rights[0].Operator, operand.typ).Type}
	}
	left := b.expr(op.Left, sc, where)
	var result Resolution
	var previous form.Operand
	var previousType TypeID
	for i, operand := range op.Rights {
		right := b.expr(operand.Value, sc, where)
		if operand.Elements {
			b.use(right, where)
			right = value{typ: b.elementOf(right.typ)}
		}
		// A long list repeats the same operator on the same types.
		repeats := i > 0 && operand.Operator == previous.Operator && right.typ == previousType
		if !repeats || left.secret != nil || right.secret != nil || right.fields != nil {
			result = b.compare(operand.Operator, left, right, where)
		}
		if op.Swaps {
			b.compare(op.Rights[len(op.Rights)-1-i].Operator, left, right, where)
		}
		previous, previousType = operand, right.typ
	}
	switch op.Logic {
	case form.Direct:
		return value{typ: result.Type}
	case form.LeftOrNull:
		b.read(left, where)
		return value{typ: result.Left}
	default:
		return b.truth()
	}
}

func (b *binder) elementOf(array TypeID) TypeID {
	if array == b.literalType(form.String) {
		return array
	}
	if t := b.baseType(array); t != nil {
		return t.Element
	}
	return 0
}

// compare applies an operator to two values.
func (b *binder) compare(operator form.Name, left, right value, where string) Resolution {
	if left.fields != nil && len(left.fields) == len(right.fields) && b.spend(len(left.fields)*valueWork) {
		for i := range left.fields {
			b.apply(operator, left.fields[i].typ, right.fields[i].typ)
		}
	}
	resolved := b.apply(operator, left.typ, right.typ)
	equates := (operator.Name == "=" || operator.Name == "<>") && len(resolved.Runs) == 0
	// MySQL compares text with a number or date by the part of it that reads as one, which tells more than equality.
	if equates && left.secret != nil && right.secret != nil && (left.class == ClassText) == (right.class == ClassText) {
		b.match(left, where)
		b.match(right, where)
	} else {
		b.read(left, where)
		b.read(right, where)
	}
	return resolved
}

func (b *binder) apply(operator form.Name, args ...TypeID) Resolution {
	b.spend(valueWork)
	resolved := b.schema.resolver.Operator(Site{Path: b.path, Name: operator, Args: args})
	b.permit(resolved, ObjectFunction, "operator", operator)
	return resolved
}

func (b *binder) cast(c *form.Cast, sc *scope, where string) value {
	var v value
	if c.Value != nil {
		v = b.expr(c.Value, sc, where)
	}
	b.read(v, "in a cast")
	resolved := b.schema.resolver.Cast(b.castSite(c.Value, v.typ), c.Type)
	if v.at.item != nil && v.at.item.harmless {
		resolved.NeedsCatalog = false
	}
	// A table's row type has the table's name, and tells its columns.
	if table := b.schema.byRowType[resolved.Type]; table != nil && b.judge != nil && !b.judge.granted[table] && !b.judge.seesCatalog() {
		resolved = Resolution{Unknown: true}
	}
	b.permit(resolved, ObjectType, "type", c.Type.Name)
	return value{typ: resolved.Type, null: v.null && len(resolved.Runs) == 0}
}

func (b *binder) castSite(arg form.Expr, from TypeID) Site {
	return Site{Path: b.path, Args: []TypeID{from}, Constant: func(int) Constant { return b.constant(arg) }}
}

func (b *binder) coerce(id TypeID) { b.permitType(id, b.schema.resolver.Coerce(id)) }

func (b *binder) permitType(id TypeID, resolved Resolution) {
	if len(resolved.Runs) == 0 && !resolved.NeedsCatalog {
		return
	}
	name := form.Name{Name: "of this expression"}
	if t := b.schema.types[id]; t != nil {
		name.Name = t.Name
	}
	b.permit(resolved, ObjectType, "type", name)
}

func (b *binder) mayNotCall(function *Function) bool { return !b.judge.mayCall(function) }

// permit refuses a function, operator or type that could run what the role may not.
func (b *binder) permit(resolved Resolution, object Object, kind string, name form.Name) {
	b.runsUserCode = b.runsUserCode || len(resolved.Runs) > 0
	j := b.judge
	if j == nil {
		b.conduct.calls = union(b.conduct.calls, resolved.Runs)
		return
	}
	unlisted := slices.IndexFunc(resolved.Runs, b.mayNotCall)
	switch {
	case resolved.Unknown, unlisted >= 0 && resolved.OnlyUserDefined && !j.seesCatalog():
		b.unknown(object, "%s %q does not exist or is not allowed to role %s", kind, name, j.role.Name)
	case resolved.Denied != "":
		b.refuse(FunctionDenied, "%s %s is not allowed: %s", kind, name, resolved.Denied)
	case resolved.NeedsCatalog && !j.seesCatalog():
		b.needCatalog(FunctionDenied, kind+" "+name.String())
	case unlisted >= 0:
		function := "a function"
		if j.seesCatalog() {
			function = resolved.Runs[unlisted].Schema + "." + resolved.Runs[unlisted].Name
		}
		advice := ""
		if !resolved.OnlyUserDefined && object == ObjectFunction {
			advice = "; for the built-in one, cast the arguments to its exact types"
		}
		b.refuse(FunctionDenied, "%s %s could run %s, which is not built in nor among the functions of role %s%s", kind, name, function, j.role.Name, advice)
	}
}

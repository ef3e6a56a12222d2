package policy

import (
	"cmp"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

func (b *binder) statement(statement Statement, v *Verdict) {
	switch s := statement.(type) {
	case *Run:
		if b.run(s.Query, v); s.Housekeeping {
			v.Kind = KindHousekeeping
		}
	case *TypeLookup:
		b.lookUpTypes(s)
		v.Kind, v.Unchecked = KindRead, true
	case *Control:
		b.control(s)
	case *Timed:
		b.control(&Control{Step: Step{Op: OpSet}, Settings: []Assignment{s.Timeout}})
		b.statement(s.Statement, v)
		v.Inner = cmp.Or(v.Inner, s.Inner)
	case *List:
		b.list(s, v)
	case *Show:
		b.show(s.Name)
		v.Kind, v.Unchecked = KindRead, true
	case *Fetch:
		b.step = Step{Op: OpFetch, Name: s.Cursor}
	case *Declare:
		b.wrapped("DECLARE", func() { b.run(s.Query, v) })
		b.step, v.Inner = s.Step, s.Inner
	case *Prepare:
		b.prepare(s, v)
	case *Execute:
		b.execute(s, v)
	case *Explain:
		b.explain(s, v)
	case *CopyOut:
		b.copyOut(s, v)
	case *Define:
		b.wrapped("a definition", func() { b.define(s) })
		b.step.Op, b.secretive = OpSchemaChange, b.secretive || b.touchesHidden()
	case *Unanalysed:
		if s.Destructive {
			b.act(Destructive)
		}
		b.act(Other)
		b.unanalysed, b.step.Op, b.changesIndirectly, b.secretive = s.What, OpSchemaChange, true, true
	}
}

func (b *binder) run(query *form.Query, v *Verdict) {
	columns := b.query(query, nil)
	if b.locks && slices.ContainsFunc(b.named.list, func(r *Relation) bool { return r.System }) {
		b.refuse(TableDenied, "a locking read may not name a system catalog; leave out FOR UPDATE or FOR SHARE")
	}
	v.Kind = KindRead
	v.Unchecked = isOpen(columns) && !hasSecret(columns)
	v.Outputs = make([]Output, len(columns))
	for i, c := range columns {
		v.Outputs[i] = Output{Name: c.name, Sources: c.sources, Inputs: c.inputs, origin: c.origin, direct: c.at.inTable()}
		if c.secret != nil {
			v.Outputs[i].Mask, v.Outputs[i].Class = c.secret.mask(), c.class
			b.secretive = true
		}
	}
}

func (b *binder) lookUpTypes(s *TypeLookup) {
	if b.judge.seesCatalog() {
		return
	}
	if list := b.constant(s.Types); !list.Pending && !b.schema.resolver.OpenTypes(list.Param) {
		b.needCatalog(TableDenied, "describing the row type of a table")
	}
}

func (b *binder) control(s *Control) {
	b.step = s.Step
	for _, assignment := range s.Settings {
		change := b.judge.assign(assignment)
		b.fail(change.Refusal)
		b.step.Op = cmp.Or(s.Step.Op, change.Op, b.step.Op)
		b.step.Settings = append(b.step.Settings, change.Followed...)
	}
	if s.Step.Op == OpSearchPath && s.Step.Name != "" {
		b.requireSchema(s.Step.Name, SettingDenied)
	}
	if b.useAll(s.Values, nil, "in SET"); b.runsUserCode && len(s.Values) > 0 {
		b.refuse(SettingDenied, "SET can call only built-in functions; select the value first")
	}
}

func (b *binder) show(setting string) {
	if !b.schema.resolver.MayShow(setting) {
		b.refuse(SettingDenied, "the setting %q cannot be read, since it could hold a secret; name one that describes the session, such as its time zone", setting)
	}
}

func (b *binder) refuseIfStrict(what string) {
	if role := b.judge.role; role.Mode == Strict {
		b.refuse(StatementDenied, "role %s is in strict mode, which does not allow %s; send a plain SELECT", role.Name, what)
	}
}

// wrapped binds a query inside another statement, where nobody could tell when a change of setting takes effect.
func (b *binder) wrapped(what string, bind func()) {
	b.refuseIfStrict(what)
	bind()
	if b.changesSetting {
		b.refuse(SettingDenied, "a setting cannot be changed inside %s; use SET", what)
	}
}

func (b *binder) prepare(s *Prepare, v *Verdict) {
	b.refuseIfStrict("PREPARE")
	for _, name := range s.Types {
		b.declareParam(name)
	}
	// The parameters inside are those of a later EXECUTE.
	b.request.Bound = false
	b.run(s.Query, v)
	b.step, b.needsParams, v.Inner = Step{Op: OpPrepare, Name: s.Name}, false, s.Inner
}

func (b *binder) declareParam(typeName form.TypeName) {
	b.coerce(b.cast(&form.Cast{Type: typeName}, nil, "").typ)
}

func (b *binder) execute(s *Execute, v *Verdict) {
	b.refuseIfStrict("EXECUTE")
	v.NeedsSession = true
	b.useAll(s.Args, nil, "as an argument")
	query := b.preparedQuery(s.Name)
	if query == nil {
		return
	}
	// The arguments are converted to types that only the server knows, so no rule may rest on their values.
	b.request.Bound, b.request.Params, b.request.ParamTypes, b.executes = true, nil, nil, true
	b.run(query, v)
}

func (b *binder) preparedQuery(name string) *form.Query {
	var sql string
	known := false
	if b.request.Prepared != nil {
		sql, known = b.request.Prepared(name)
	}
	if !known {
		b.unknown(ObjectPrepared, "prepared statement %q does not exist", name)
		return nil
	}
	statements, refusal := b.schema.dialect.Translate(sql)
	b.fail(refusal)
	if len(statements) == 1 {
		switch s := statements[0].(type) {
		case *Run:
			return s.Query
		case *Prepare:
			return s.Query
		}
	}
	b.refuse(StatementDenied, "EXECUTE runs only a prepared query or write; send the statement itself")
	return nil
}

func (b *binder) explain(s *Explain, v *Verdict) {
	b.wrapped("EXPLAIN", func() { b.statement(s.Statement, v) })
	v.Outputs, v.Unchecked = nil, true
	if s.Analyze {
		v.Inner = s.Inner
		// The rows are a plan, so the command tag counts no change.
		b.changesIndirectly = true
		b.refuseSecretPartitions()
	}
	if !b.touchesHidden() {
		return
	}
	v.Plan, b.secretive = s.Format, true
	if s.Format == "" {
		b.refuse(StatementDenied, "a plan over sensitive or ungranted tables cannot be given in this format; use FORMAT TEXT or FORMAT JSON")
	}
}

// refuseSecretPartitions is for a plan that counts the rows found in each partition.
func (b *binder) refuseSecretPartitions() {
	for _, relation := range b.touched.list {
		for _, partition := range b.schema.withDescendants(relation) {
			if key := b.judge.secretPartitionKey(partition); key != nil {
				b.refuse(SensitiveUse, "EXPLAIN ANALYZE would tell which partition holds a row, and that depends on %s; leave out ANALYZE", b.secretName(value{secret: key}))
				return
			}
		}
	}
}

// touchesHidden reports whether a table under the statement holds anything that the role may not see.
func (b *binder) touchesHidden() bool {
	return slices.ContainsFunc(b.touched.list, b.judge.hides)
}

func (j *Judge) hides(relation *Relation) bool {
	return !relation.System && !j.granted[relation] || hasSecret(j.columns(relation))
}

func (b *binder) copyOut(s *CopyOut, v *Verdict) {
	b.wrapped("COPY", func() { b.run(s.Query, v) })
	names := make([]string, len(v.Outputs))
	for i, output := range v.Outputs {
		names[i] = output.Name
		if output.Mask != "" && s.Unmaskable != "" {
			b.refuse(SensitiveUse, "%s is masked, which COPY cannot do with %s; leave that option out", output.Name, s.Unmaskable)
		}
	}
	v.Copy, v.Inner = &s.Format, s.Inner(names)
}

package policy

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sqlward/sqlward/policy/form"
)

// A Judge decides the statements of one role on one snapshot. It is safe for concurrent use.
type Judge struct {
	schema         *Schema
	role           *Role
	defaultPath    []string
	granted        map[*Relation]bool
	grantedSchemas map[string]bool
	relations      func() []*Relation
	// seen holds each relation's columns as the role sees them, from their first use.
	seen sync.Map
	// lastPath saves reading the same setting for each statement.
	lastPath atomic.Pointer[searchPath]
}

type searchPath struct {
	setting string
	schemas []string
}

// For gives the judge of a role.
func (s *Schema) For(role *Role) *Judge {
	j := &Judge{
		schema: s, role: role, defaultPath: slices.Clip(s.resolver.Path("")),
		granted: map[*Relation]bool{}, grantedSchemas: map[string]bool{},
	}
	j.relations = sync.OnceValue(j.listRelations)
	j.resolveGrants()
	return j
}

// Catalog is the snapshot that it judges against.
func (j *Judge) Catalog() *Catalog { return j.schema.catalog }

// Role is the role that it judges for.
func (j *Judge) Role() *Role { return j.role }

// Dialect is the SQL that it reads.
func (j *Judge) Dialect() Dialect { return j.schema.dialect }

// Judge decides a request.
func (j *Judge) Judge(request Request) *Verdict {
	if j.schema.closed != nil {
		return Denial(j.schema.closed)
	}
	statements, refusal := j.schema.dialect.Translate(request.SQL)
	if refusal == nil {
		refusal = j.schema.resolver.CheckNames(request.SQL)
	}
	if refusal != nil {
		return Denial(refusal)
	}
	if len(statements) > 1 && (request.QueryOnly || slices.ContainsFunc(statements, isNotControl)) {
		return Denial(Refuse(MultiStatement, "send one statement at a time; only settings and transaction control may share a request"))
	}

	b := &binder{schema: j.schema, judge: j, request: request, path: j.pathOf(request.SearchPath)}
	v := &Verdict{Kind: KindHousekeeping}
	for _, statement := range statements {
		b.step = Step{}
		b.statement(statement, v)
		v.Steps = append(v.Steps, b.step)
	}
	if !slices.ContainsFunc(v.Steps, func(step Step) bool { return step.Op != OpNone }) {
		v.Steps = nil
	}
	b.report(v)
	b.decide(v)
	if len(statements) == 1 {
		b.qualify(statements[0], v)
	}
	if v.Decision != Deny && len(request.ParamTypes) > 0 {
		if refusal := j.checkParamTypes(request.ParamTypes); refusal != nil {
			v.Decision, v.Refusal, v.ByParamType = Deny, refusal, true
		}
	}
	return v
}

// checkParamTypes judges each type that a client declares for a parameter as it would a cast to that type.
func (j *Judge) checkParamTypes(ids []uint32) *Refusal {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		b, t := &binder{schema: j.schema, judge: j, path: j.defaultPath}, j.schema.types[TypeID(id)]
		if t != nil {
			b.declareParam(form.TypeName{Name: form.Name{Schema: t.Schema, Name: t.Name}})
		}
		// The number alone must not lead to the type's name.
		if id != 0 && (t == nil || b.refusal != nil) {
			return Refuse(FunctionDenied, "role %s may not give a parameter the type numbered %d; leave the type unspecified", j.role.Name, id)
		}
	}
	return nil
}

func (j *Judge) pathOf(setting string) []string {
	if setting == "" {
		return j.defaultPath
	}
	last := j.lastPath.Load()
	if last == nil || last.setting != setting {
		last = &searchPath{setting, slices.Clip(j.schema.resolver.Path(setting))}
		j.lastPath.Store(last)
	}
	return last.schemas
}

// Denial is the verdict that refuses a statement, and says nothing else of it.
func Denial(refusal *Refusal) *Verdict { return &Verdict{Decision: Deny, Refusal: refusal} }

func isNotControl(statement Statement) bool {
	if run, ok := statement.(*Run); ok {
		return !run.Housekeeping
	}
	_, control := statement.(*Control)
	return !control
}

// report copies what binding found into the verdict.
func (b *binder) report(v *Verdict) {
	for _, relation := range b.named.list {
		v.Tables = append(v.Tables, relation.QualifiedName())
		v.Names = append(v.Names, strings.ToLower(relation.Name))
	}
	for _, name := range b.defined {
		v.Names = append(v.Names, strings.ToLower(name))
	}
	if v.Actions = b.actions; len(v.Actions) > 0 {
		v.Kind = KindWrite
	}
	v.Masked = maskedSources(v.Outputs)
	v.NeedsPlan = b.needsPlan
	v.NeedsParams = b.needsParams
	v.RunsUserCode = b.runsUserCode
	v.ChangesIndirectly = v.Kind == KindWrite && (b.changesIndirectly || b.runsUserCode)
	v.Secretive = b.secretive || b.runsUserCode
}

// decide weighs the role's decisions against what binding refused. A refusal beats an approval.
func (b *binder) decide(v *Verdict) {
	var asked []string
	for _, action := range b.actions {
		switch decision := b.judge.role.Decide(action); {
		case decision == Ask:
			asked = append(asked, string(action))
		case decision != Allow || action == Other:
			// Correcting anything else would be in vain, so this refusal comes first.
			v.Decision, v.Refusal = Deny, b.actionDenied(action)
			return
		}
	}
	switch {
	case b.refusal != nil:
		v.Decision, v.Refusal = Deny, b.refusal
	case len(asked) > 0:
		v.Decision, v.Refusal = Ask, Refuse(ApprovalRequired, "this change (%s) needs a person's approval", strings.Join(asked, ", "))
		v.TestsSecrets = b.unlessApproved != nil
	case b.unlessApproved != nil:
		v.Decision, v.Refusal = Deny, b.unlessApproved
	case b.uncounted != "":
		v.Decision, v.Refusal = Ask, Refuse(ApprovalRequired, "this change needs a person's approval, since %s", b.uncounted)
	default:
		v.Decision = Allow
	}
}

func (b *binder) actionDenied(action Action) *Refusal {
	role := b.judge.role.Name
	switch action {
	case Other:
		return Refuse(StatementDenied, "%s cannot be analysed, and role %s may not propose it; use SELECT, or a plain INSERT, UPDATE or DELETE", b.unanalysed, role)
	case Destructive:
		return Refuse(WriteDenied, "role %s may not drop or truncate, nor update or delete without WHERE (statements: destructive)", role)
	case DDL:
		return Refuse(WriteDenied, "role %s may not create or alter tables, views or indexes (statements: ddl)", role)
	default:
		if action == Update && b.locks {
			return Refuse(WriteDenied, "a locking read counts as an update, which role %s may not make; leave out FOR UPDATE or FOR SHARE", role)
		}
		return Refuse(WriteDenied, "role %s may not %s rows (statements: %[2]s); it can read them with SELECT", role, action)
	}
}

// qualify adjusts the verdict for what the statement does with the query inside it.
func (b *binder) qualify(statement Statement, v *Verdict) {
	if v.Decision == Deny {
		return
	}
	switch s := statement.(type) {
	case *Timed:
		b.qualify(s.Statement, v)
		return
	case *Run:
		v.Inert, v.Ranges = b.idleLiterals()
	case *Prepare:
		v.withoutRunning(KindHousekeeping)
	case *Explain:
		if !s.Analyze {
			v.PlansWrite = v.Kind == KindWrite
			v.withoutRunning(KindRead)
		}
	}
	if !b.request.QueryOnly {
		return
	}
	if v.Kind == KindWrite {
		// A change that could be proposed keeps its own refusal, which says so.
		if v.Decision == Allow {
			v.Refusal = Refuse(WriteDenied, "only a read can run here; send a change with propose_change")
		}
		v.Decision, v.Inert, v.Ranges = Deny, nil, nil
	} else if !leavesNoState(statement) || b.changesSetting {
		*v = *Denial(Refuse(StatementDenied, "only a read that leaves nothing behind can run here: no settings, transactions, cursors, prepared statements or COPY"))
	}
}

// withoutRunning is for a statement that is only planned. There is then nothing to approve.
func (v *Verdict) withoutRunning(kind Kind) {
	v.Kind, v.Actions, v.NeedsPlan, v.ChangesIndirectly = kind, nil, false, false
	if v.Decision == Ask {
		v.Decision, v.Refusal = Deny, Refuse(ApprovalRequired, "the change inside needs a person's approval; send it by itself")
	}
}

func leavesNoState(statement Statement) bool {
	switch statement.(type) {
	case *Run, *Explain, *List, *Show:
		return true
	}
	return false
}

package policy

// A trace is what a relation holds and reads, whatever the role.
type trace struct {
	columns []column
	// closed says why it may not be used. For a view, cause tells the operator more, and may name anything.
	closed *Refusal
	cause  string

	// The rest is for views. A materialized view runs nothing when it is read, and has only columns.
	named, beneath []*Relation
	// stored gives, for each column, the one that a write to it changes, if any.
	stored       []origin
	runsUserCode bool
	conduct      conduct
}

func (s *Schema) trace(relation *Relation) *trace {
	if known, ok := s.traces.Load(relation); ok {
		return known.(*trace)
	}
	s.tracing.Lock()
	defer s.tracing.Unlock()
	return s.traceLocked(relation)
}

func (s *Schema) traceLocked(relation *Relation) *trace {
	if known, ok := s.traces.Load(relation); ok {
		return known.(*trace)
	}
	t := &trace{columns: s.ownColumns(relation), closed: s.closedTables[relation]}
	if s.started[relation] {
		t.close(relation, "it is defined in terms of itself")
		return t
	}
	s.started[relation] = true
	if relation.IsView() && !relation.System && t.closed == nil {
		s.followView(relation, t)
	}
	s.traces.Store(relation, t)
	return t
}

func (s *Schema) ownColumns(relation *Relation) []column {
	columns := make([]column, len(relation.Columns))
	sources := make([]string, len(columns))
	for i := range columns {
		own, at := &relation.Columns[i], origin{relation, i}
		sources[i] = relation.QualifiedName() + "." + own.Name
		columns[i] = column{name: own.Name, invisible: own.Invisible, value: value{
			typ: own.TypeID, class: own.Class, secret: s.secrets[at], origin: at, sources: sources[i : i+1 : i+1],
		}}
	}
	return columns
}

func (t *trace) close(view *Relation, cause string) {
	t.cause = cause
	t.closed = Refuse(NotShared, "the view %s is closed, because its columns cannot be traced to open tables; its owner can see why with sqlward doctor", view.QualifiedName())
}

// followView binds a view's definition, and gives its columns the secrets of what they are made from.
func (s *Schema) followView(view *Relation, t *trace) {
	if view.Locked {
		t.cause = "another session has locked it, or a table that it reads"
		t.closed = Refuse(NotShared, "the view %s is closed while %s; try again shortly", view.QualifiedName(), t.cause)
		return
	}
	statements, refusal := s.dialect.Translate(view.Definition)
	if refusal != nil {
		t.close(view, refusal.Reason)
		return
	}
	var run *Run
	if len(statements) == 1 {
		run, _ = statements[0].(*Run)
	}
	if run == nil {
		t.close(view, "its definition cannot be read")
		return
	}
	b := &binder{schema: s, request: Request{SQL: view.Definition, Lineage: true}, path: s.traits.ViewPath}
	inner := b.query(run.Query, nil)
	if b.refusal != nil {
		t.close(view, b.refusal.Reason)
		return
	}
	if len(inner) != len(t.columns) {
		t.close(view, "its definition does not give the columns that it has")
		return
	}
	t.stored = make([]origin, len(inner))
	for i := range inner {
		t.columns[i].secret = t.columns[i].secret.join(inner[i].secret)
		if inner[i].sources != nil {
			t.columns[i].sources = inner[i].sources
		}
		if t.columns[i].inputs = inner[i].inputs; inner[i].lineage() == nil {
			t.columns[i].inputs = []string{} // it is computed from no column
		}
		t.stored[i] = inner[i].origin
	}
	t.conduct = b.conduct
	if view.Kind == View {
		t.named, t.beneath, t.runsUserCode = b.named.list, b.touched.list, b.runsUserCode
	}
}

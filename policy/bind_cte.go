package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// A cte is a named query, bound once however often it is used.
type cte struct {
	*form.CTE
	scope *scope
	// columns are provisional while it is being bound, and recursed then says that they were used.
	columns                  []column
	started, bound, recursed bool
}

// A withClause is the CTEs of one query.
type withClause struct {
	ctes map[string]*cte
	// depth is that of its query, and defining says that its CTEs are still being bound.
	depth    int
	defining bool
	// current is the name of the CTE that is being bound.
	current string
	// read holds the names that its CTEs have looked for, here or further out.
	read map[string]bool
}

// with binds a query's CTEs, and gives the scope in which they are visible.
func (b *binder) with(q *form.Query, outer *scope) *scope {
	if len(q.With) == 0 {
		return outer
	}
	w := &withClause{ctes: make(map[string]*cte, len(q.With)), depth: b.depth, defining: true, read: map[string]bool{}}
	sc := &scope{parent: outer, with: w}
	all := make([]cte, len(q.With))
	for i := range all {
		all[i] = cte{CTE: &q.With[i], scope: sc}
		if q.Recursive {
			w.ctes[b.schema.foldTable(all[i].Name)] = &all[i]
		}
	}
	for i := range all {
		w.current = b.schema.foldTable(all[i].Name)
		b.refuseCapture(all[i].Name, sc)
		b.bindCTE(&all[i])
		w.ctes[w.current] = &all[i]
	}
	w.defining = false
	return sc
}

// refuseCapture refuses a CTE that the server could confuse with something else of that name.
func (b *binder) refuseCapture(name string, own *scope) {
	traits, folded := &b.schema.traits, b.schema.foldTable(name)
	for sc := own; sc != nil && traits.RereadsCTEs && b.spend(1); sc = sc.parent {
		switch w := sc.with; {
		case w == nil:
		case w.read[folded]:
			b.refuse(Unparsable, "an earlier CTE reads %q, which the server could take for the later CTE of that name; give that one another name", name)
		case traits.MixesNestedCTEs && sc != own && (w.ctes[folded] != nil || w.current == folded):
			b.refuse(Unparsable, "MariaDB could take the CTE %q for the outer one of that name; give it another name", name)
		}
	}
}

func (b *binder) bindCTE(c *cte) {
	if c.started {
		return
	}
	c.started = true
	var columns []column
	// Recursion can move a secret into a new column, where every branch meets it on the next turn.
	for again := true; again; {
		c.recursed = false
		columns = b.renamed(b.settled(b.recursiveQuery(c.Query, c.scope, c)), c.Columns)
		again = c.recursed && b.refusal == nil && c.absorb(columns)
	}
	if len(c.Added) > 0 {
		columns = b.withTracking(c, columns)
	}
	c.columns, c.bound = columns, true
}

// absorb adds what one more turn has shown to the provisional columns, and reports whether that was news.
func (c *cte) absorb(turn []column) (changed bool) {
	columns := slices.Clone(c.columns)
	for i := range min(len(columns), len(turn)) {
		was := columns[i].value
		columns[i].value = turn[i].value
		columns[i].secret, columns[i].null = was.secret.join(turn[i].secret), was.null && turn[i].null
		changed = changed || columns[i].secret != was.secret || columns[i].null != was.null
	}
	c.columns = columns
	return changed
}

// withTracking appends the columns of SEARCH and CYCLE.
func (b *binder) withTracking(c *cte, columns []column) []column {
	const where = "in SEARCH or CYCLE"
	computed := b.computing(func() {
		b.useAll(c.Marks, c.scope, where)
		for _, name := range c.Tracked {
			var s search
			b.searchOutputs(&s, columns, nil, name, true)
			if b.use(s.value, where); !b.spend(1) {
				return
			}
		}
	})
	columns = slices.Clip(columns)
	for _, name := range c.Added {
		// In a subquery, * leaves them out. A view's definition has no *.
		columns = append(columns, column{name: name, value: value{secret: computed}, open: b.judge != nil})
	}
	return columns
}

// findCTE gives the columns of the CTE that a name refers to, if it refers to one.
func (b *binder) findCTE(name form.Name, sc *scope) ([]column, bool) {
	if name.Schema != "" {
		return nil, false
	}
	// within is the last WITH passed that has this name inside one of its CTEs.
	var within *withClause
	folded, forgotten := b.schema.foldTable(name.Name), false
	for ; sc != nil && b.spend(1); sc = sc.parent {
		w := sc.with
		if w == nil {
			continue
		}
		forgotten = forgotten || within != nil && (!w.defining || within.depth != w.depth+1)
		if w.defining {
			within, w.read[folded] = w, true
		}
		c := w.ctes[folded]
		if c == nil {
			continue
		}
		if forgotten && b.schema.traits.MixesNestedCTEs {
			b.refuse(Unparsable, "inside this CTE, MariaDB would take %q for a table, not for the CTE of an outer WITH; put both in one WITH", name)
		}
		if b.depth > deepestCTE {
			b.refuse(Unparsable, "CTEs refer to later ones more than %d deep; write each before its first use", deepestCTE)
		}
		b.bindCTE(c)
		if c.recursed = true; !c.bound && c.columns == nil {
			b.refuse(Unparsable, "the recursive query %q must begin with a branch that does not refer to it, followed by UNION", name)
		}
		return c.columns, true
	}
	return nil, false
}

// deepestCTE bounds the stack, which a flat list of CTEs that refer forwards could otherwise deepen.
const deepestCTE = 2000

package proxy

import (
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/wire"
)

// A transaction's writes are remembered up to these bounds. Those of one shape count once.
const (
	mostUncommitted      = 1000
	mostUncommittedBytes = 4 << 20
)

// uncommitted is the writes of one transaction. They are judged again at its commit if the policy has changed meanwhile.
type uncommitted struct {
	guard *guard
	// began is what the first of them ran under.
	began    sources
	verdicts []*policy.Verdict
	requests []policy.Request
	bytes    int
	// partial says that some were not remembered.
	partial bool
}

func (st *statement) Join(earlier wire.Writes) wire.Writes {
	u, ok := earlier.(*uncommitted)
	if !ok {
		u = &uncommitted{guard: st.guard, began: st.guard.snapshot.sources}
	}
	if u.partial || slices.Contains(u.verdicts, st.verdict) {
		return u
	}
	u.bytes += len(st.request.SQL)
	for _, param := range st.request.Params {
		u.bytes += len(param.Value)
	}
	if u.partial = len(u.requests) == mostUncommitted || u.bytes > mostUncommittedBytes; !u.partial {
		u.verdicts, u.requests = append(u.verdicts, st.verdict), append(u.requests, st.request)
	}
	return u
}

func (u *uncommitted) MayCommit() error {
	const rolledBack = "the policy changed while the transaction was open, so it was rolled back: "
	g := u.guard
	g.use(g.tracker.current())
	if g.snapshot.config == u.began.config && g.snapshot.shared == u.began.shared {
		return nil
	}
	for _, request := range u.requests {
		if refusal := g.verdict(request).Refusal; refusal != nil {
			return wire.Refuse(wire.Code(refusal.Code), rolledBack+"%s", refusal.Reason)
		}
	}
	if u.partial {
		return wire.Refuse(wire.StatementDenied, rolledBack+"it has too many different writes to judge again; run it again")
	}
	return nil
}

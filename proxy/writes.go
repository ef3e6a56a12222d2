package proxy

import (
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/wire"
)

// A transaction's writes are remembered up to these bounds. Those of one shape count once.
const (
	mostWrites     = 1000
	mostWriteBytes = 4 << 20
)

// writes are those of one transaction. They are judged again at its commit if the policy has changed meanwhile.
type writes struct {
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
	w, ok := earlier.(*writes)
	if !ok {
		w = &writes{guard: st.guard, began: st.guard.snapshot.sources}
	}
	if w.partial || slices.Contains(w.verdicts, st.verdict) {
		return w
	}
	w.bytes += len(st.request.SQL)
	for _, param := range st.request.Params {
		w.bytes += len(param.Value)
	}
	if w.partial = len(w.requests) == mostWrites || w.bytes > mostWriteBytes; !w.partial {
		w.verdicts, w.requests = append(w.verdicts, st.verdict), append(w.requests, st.request)
	}
	return w
}

func (w *writes) MayCommit() error {
	const rolledBack = "the policy changed while the transaction was open, so it was rolled back: "
	g := w.guard
	g.use(g.tracker.current())
	if g.snapshot.config == w.began.config && g.snapshot.shared == w.began.shared {
		return nil
	}
	for _, request := range w.requests {
		if refusal := g.verdict(request).Refusal; refusal != nil {
			return wire.Refuse(wire.Code(refusal.Code), rolledBack+"%s", refusal.Reason)
		}
	}
	if w.partial {
		return wire.Refuse(wire.StatementDenied, rolledBack+"it has too many different writes to judge again; run it again")
	}
	return nil
}

package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// mostTries ends the verifying of a damaged log in which chains keep beginning.
const mostTries = 5

// A Scope says which chains to verify.
type Scope struct {
	Dir string
	// Since leaves out the chains that began before it.
	Since time.Time
	// WholeFleet expects the files of every replica in Dir.
	WholeFleet bool
}

// A Finding is something seen at one place in the log.
type Finding struct {
	// Where is a chain, a file, or a file and line.
	Where string
	What  string
	// Damage says that records were changed or lost. The other findings are harmless.
	Damage bool
}

// A Verification is the result of checking a log.
type Verification struct {
	Chains, Files int
	Records       int64
	// Elsewhere counts the chains of a fleet's other replicas, which were not checked.
	Elsewhere int
	Findings  []Finding
}

// Intact reports whether nothing was changed or lost.
func (v *Verification) Intact() bool {
	return !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Damage })
}

// Verify checks the files against the key and the anchors. The log may be in use.
func (l *Ledger) Verify(ctx context.Context, scope Scope) (*Verification, error) {
	for try := 1; ; try++ {
		// The anchors are read first, since a head never runs ahead of the files.
		anchors, err := l.load(ctx)
		if err != nil {
			return nil, err
		}
		v, err := l.verify(ctx, scope, anchors)
		if err != nil || v.Intact() {
			return v, err
		}
		// A chain that began meanwhile, or a file that expired, looks like damage by the old anchors.
		later, err := l.load(ctx)
		if err != nil || maps.EqualFunc(anchors, later, func(a, b ends) bool { return a.start == b.start }) || try == mostTries {
			return v, err
		}
	}
}

func (l *Ledger) verify(ctx context.Context, scope Scope, anchors map[string]ends) (*Verification, error) {
	found, err := listFolder(scope.Dir)
	if err != nil {
		return nil, err
	}
	v := &Verification{}
	for _, name := range found.strays {
		v.Findings = append(v.Findings, Finding{name, "sqlward gives no file this name: it was renamed or added", true})
	}
	chains := slices.AppendSeq(slices.Collect(maps.Keys(anchors)), maps.Keys(found.chains))
	slices.Sort(chains)
	for _, chain := range slices.Compact(chains) {
		e, files := anchors[chain], found.chains[chain]
		switch {
		case chain < scope.Since.UTC().Format(chainTime):
		case e.head.forged || e.start.forged:
			v.Findings = append(v.Findings, Finding{chain, "it was written under another key, or its anchor in the state store was edited", true})
		case len(files) == 0 && e.head.place != l.place && !scope.WholeFleet:
			v.Elsewhere++
		default:
			if err := newWalk(l.key, chain, e, v).through(ctx, scope.Dir, files); err != nil {
				return nil, fmt.Errorf("cannot read the audit log: %w", err)
			}
		}
	}
	return v, nil
}

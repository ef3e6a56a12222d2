package proxy

import (
	"context"
	"errors"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/wire"
)

var errProposalAfterDDL = policy.Refuse(policy.StatementDenied,
	"this change needs a person's approval, which can't be given while its transaction has changed the schema; commit first")

// An ownSchema is the one that a session sees after DDL of its own, until its transaction ends.
type ownSchema struct {
	// version is the session's count of changes, and committed everyone else's catalog, when it was read.
	version   int
	committed *loadedCatalog
	catalog   *loadedCatalog
	snapshot  *snapshot
}

// withOwnSchema gives the snapshot that holds for this session, from the one that holds for the others.
func (g *guard) withOwnSchema(common *snapshot) *snapshot {
	own := g.ownSchema
	if common.catalog.failure != nil {
		return common
	}
	now := common.sources
	if now.catalog = own.catalog; own.snapshot == nil || own.snapshot.sources != now {
		own.snapshot = g.tracker.newSnapshot(now)
	}
	return own.snapshot
}

// followDDL reads the catalog through the session itself, if a statement depends on what its transaction has changed.
func (g *guard) followDDL(ctx context.Context, request wire.Request) error {
	asked := policy.Request{SQL: request.SQL, SearchPath: request.SearchPath}
	uncommitted, verdict := request.Uncommitted, g.decide(asked) // an unknown name brings the committed catalog up to date
	committed := g.tracker.current().catalog
	switch own := g.ownSchema; {
	case uncommitted.Read == nil, committed.failure != nil:
		// Only a rollback can succeed now, and it must be allowed even if the DDL has closed the connection.
		g.ownSchema = nil
		g.use(g.tracker.current())
		return nil
	case own != nil && own.version == uncommitted.Version && own.committed == committed:
		return nil
	case verdict.Decision == policy.Allow && verdict.Kind == policy.KindHousekeeping && verdict.Inner == "":
		return nil
	}
	catalog, err := g.tracker.connection.engine.LoadUncommitted(ctx, uncommitted, committed.Catalog)
	if err == nil {
		g.ownSchema = &ownSchema{version: uncommitted.Version, committed: committed, catalog: g.tracker.withDetected(catalog)}
		g.use(g.tracker.current())
		return nil
	}
	reason := "its catalog could not be read"
	failure, isRefusal := errors.AsType[engine.Failure](err)
	if isRefusal {
		reason = failure.Reason
	}
	refusal := wire.Refuse(wire.StatementDenied, "this transaction has changed the schema, and %s; commit first", reason)
	g.recordRefusal(&asked, policy.Denial(nil), refusal, audit.BeforePolicy)
	if isRefusal {
		return refusal
	}
	return err // the protocol's own, which it knows how to report
}

package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/wire"
)

// uncommittedTries is how often a catalog is read before others' DDL is taken to be too busy.
const uncommittedTries = 3

// LoadUncommitted reads the schema that a client's own transaction sees.
//
// The server looks names up in the latest catalog, which a query sees only under READ COMMITTED.
// Each query then has a snapshot of its own, so they count only if the catalog's version is the same before and after.
func (*Engine) LoadUncommitted(ctx context.Context, session *wire.UncommittedSchema, committed *policy.Catalog) (*policy.Catalog, error) {
	for range uncommittedTries {
		var isolation string
		var before, after []string
		// The session's search path is the client's, not the default.
		l := newCatalogLoader(&policy.Catalog{SearchPath: committed.SearchPath, IsDefault: committed.IsDefault})
		queries := []catalogQuery{{"SHOW transaction_isolation", func(r *catalogRow) { isolation = r.text() }}}
		for setting := range strings.SplitSeq(catalogSettingsSQL, ";") {
			queries = append(queries, catalogQuery{setting, nil})
		}
		queries = slices.Concat(queries, versionInto(&before), l.queries(), versionInto(&after))
		if err := session.Read(ctx, ownQueries(queries)); err != nil {
			return nil, err
		}
		if isolation != "read committed" && isolation != "read uncommitted" {
			return nil, engine.Failure{Reason: "sqlward can follow that only under READ COMMITTED"}
		}
		if slices.Equal(before, after) {
			engine.SortRelations(l.catalog)
			return l.catalog, nil
		}
	}
	return nil, engine.Failure{Reason: "others keep changing it too"}
}

func versionInto(parts *[]string) []catalogQuery {
	add := func(r *catalogRow) { *parts = append(*parts, r.text()) }
	return []catalogQuery{{versionObjectsSQL, add}, {versionColumnsSQL, add}}
}

func ownQueries(queries []catalogQuery) []wire.OwnQuery {
	own, texts := make([]wire.OwnQuery, len(queries)), engine.Texts{}
	for i, query := range queries {
		if own[i].SQL = query.sql; query.each != nil {
			own[i].Row = func(cells [][]byte) { query.each(&catalogRow{cells: cells, texts: texts}) }
		}
	}
	return own
}

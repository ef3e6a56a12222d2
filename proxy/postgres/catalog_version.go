package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/sqlward/sqlward/proxy/engine"
)

const (
	// While the snapshot stays the same, no transaction has ended. A standby does not list those that are open, so there it tells only if none is.
	versionSnapshotSQL = `
SELECT CASE WHEN NOT pg_is_in_recovery() OR pg_snapshot_xmin(s) = pg_snapshot_xmax(s) THEN s END, pg_snapshot_xmin(s)::xid FROM pg_current_snapshot() s`

	// Every change to a catalog row gives it a new xmin.
	versionOf = `SELECT count(*) || ':' || coalesce(sum(hashtext(xmin::text)), 0) FROM `

	versionObjectsSQL = `
WITH temporary AS (` + catalogTemporary + `), lasting AS (SELECT oid FROM pg_namespace n WHERE ` + catalogLasting + `)
` + versionOf + `pg_namespace WHERE oid IN (TABLE lasting)
UNION ALL ` + versionOf + `pg_class WHERE relpersistence <> 't'
UNION ALL ` + versionOf + `pg_attrdef WHERE adrelid NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_constraint WHERE connamespace IN (TABLE lasting)
UNION ALL ` + versionOf + `pg_index WHERE indrelid NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_inherits WHERE inhrelid NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_rewrite WHERE ev_class NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_sequence WHERE seqrelid NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_trigger WHERE tgrelid NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_description WHERE objoid >= 16384 AND objoid NOT IN (TABLE temporary)
UNION ALL ` + versionOf + `pg_type WHERE typnamespace IN (TABLE lasting)
UNION ALL ` + versionOf + `pg_proc WHERE pronamespace IN (TABLE lasting)
UNION ALL ` + versionOf + `pg_enum
UNION ALL ` + versionOf + `pg_policy
UNION ALL ` + versionOf + `pg_operator
UNION ALL ` + versionOf + `pg_cast`

	versionColumnRows = `pg_attribute WHERE attrelid >= 16384 AND attnum > 0 AND attrelid NOT IN (` + catalogTemporary + `)`
	versionColumnsSQL = versionOf + versionColumnRows
	// Columns outnumber all else, so they are summed only if one was written since a transaction. They go only with their table.
	versionColumnsSinceSQL = `SELECT (` + versionColumnsSQL + `) WHERE EXISTS (SELECT FROM ` + versionColumnRows + ` AND age(xmin) <= (SELECT age('%d'::xid)))`

	// The sum moves when the size of a table does, by about a quarter.
	surveySQL = `
SELECT coalesce(sum(hashtext(c.oid || ':' || floor(ln(greatest(` + catalogRowEstimate + `, 100)::float8) / ln(1.25::float8)))), 0)
FROM pg_class c WHERE c.oid >= 16384 AND c.relkind IN ('r', 'm', 'f') AND c.relpersistence <> 't'`
)

// A version is the state of the catalog's rows, as of a snapshot or later.
type version struct {
	// snapshot is empty if it would not show that a transaction has ended.
	snapshot string
	// horizon is the oldest transaction that was open.
	horizon          int
	objects, columns string
}

// Version changes with any DDL but that on temporary objects.
func (i *inspector) Version(ctx context.Context) (engine.Version, error) {
	next := i.version
	err := readAll(ctx, i.conn, []catalogQuery{
		{catalogSettingsSQL, nil},
		{versionSnapshotSQL, func(r *catalogRow) { next.snapshot, next.horizon = r.text(), r.number() }},
	})
	if err == nil && (next.snapshot == "" || next.snapshot != i.version.snapshot) {
		err = i.readVersion(ctx, &next)
	}
	if err != nil {
		return engine.Version{}, fmt.Errorf("check the catalog: %w", err)
	}
	i.version = next
	return engine.Version{Text: next.objects + " " + next.columns, Exact: true}, nil
}

func (i *inspector) readVersion(ctx context.Context, next *version) error {
	var objects []string
	err := readAll(ctx, i.conn, []catalogQuery{
		{catalogSettingsSQL, nil},
		{versionObjectsSQL, func(r *catalogRow) { objects = append(objects, r.text()) }},
	})
	if err != nil {
		return err
	}
	columnsSQL := versionColumnsSQL
	if next.objects = strings.Join(objects, " "); next.objects == i.version.objects {
		columnsSQL = fmt.Sprintf(versionColumnsSinceSQL, i.version.horizon)
	}
	return readAll(ctx, i.conn, []catalogQuery{
		{catalogSettingsSQL, nil},
		{columnsSQL, func(r *catalogRow) { next.columns = r.text() }},
	})
}

// Survey looks at the sizes of the tables.
func (i *inspector) Survey(ctx context.Context) (engine.Survey, error) {
	survey := engine.Survey{Load: i.loadCatalog}
	err := readAll(ctx, i.conn, []catalogQuery{
		{catalogSettingsSQL, nil},
		{surveySQL, func(r *catalogRow) { survey.Digest = r.text() }},
	})
	if err != nil {
		return survey, fmt.Errorf("size the tables: %w", err)
	}
	return survey, nil
}

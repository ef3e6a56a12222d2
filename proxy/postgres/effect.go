package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// The changed rows are found by comparing two sides of one snapshot: the writer's, which has the change, and a
// witness's, which can't see it. A row version that only one of them sees is new, or old. That holds for every route
// by which a statement changes rows, and needs no key (versions.go).

const changedTables = `SELECT relid, n_tup_ins + n_tup_upd, n_tup_upd + n_tup_del, n_tup_ins + n_tup_upd + n_tup_del
	FROM pg_catalog.pg_stat_xact_user_tables WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 ORDER BY relid`

const triggersOn = `SELECT 'trigger ' || tgname || ' on ' || tgrelid::pg_catalog.regclass FROM pg_catalog.pg_trigger
	WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgrelid = ANY ($1::pg_catalog.oid[])
	UNION SELECT 'rule ' || rulename || ' on ' || ev_class::pg_catalog.regclass FROM pg_catalog.pg_rewrite
	WHERE ev_type <> '1' AND ev_enabled IN ('O', 'A') AND ev_class = ANY ($1::pg_catalog.oid[]) ORDER BY 1`

// A side runs a query that sees the database either before the change or after it.
type side func(sql string, args ...string) ([]engine.Row, error)

func (w *writer) Try(ctx context.Context) (*engine.Effect, error) {
	for _, relation := range w.named() {
		if relation.Kind == policy.ForeignTable {
			return nil, engine.NoDryRun(relation.QualifiedName() + " is a foreign table, whose changes sqlward can neither see nor be sure to undo")
		}
	}
	if err := w.own(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ WRITE", engine.OrderBegin); err != nil {
		return nil, err
	}
	if err := w.runChange(ctx); needsNoTransaction(err) {
		return nil, engine.NoDryRun("the statement cannot run in a transaction, so it could not be rolled back")
	} else if err != nil {
		return nil, asRejection(err)
	}
	if err := w.own(ctx, "SET CONSTRAINTS ALL IMMEDIATE", engine.OrderRead); err != nil {
		return nil, err
	}
	if !w.script.ChangesRows() {
		return &engine.Effect{Notes: []string{"It changes the schema. It ran without error; the rows that it drops or rewrites are not shown or compared."}}, nil
	}
	effect, err := w.observe(ctx)
	if rejection, ok := errors.AsType[engine.Rejection](asRejection(err)); ok {
		return nil, engine.NoDryRun("the statement ran and was rolled back, but reading its rows failed: " + rejection.Error())
	}
	return effect, err
}

// named gives the relations that the statement names.
func (w *writer) named() (named []*policy.Relation) {
	for _, relation := range w.script.Catalog.Relations {
		if slices.Contains(w.script.Verdict.Tables, relation.QualifiedName()) {
			named = append(named, relation)
		}
	}
	return named
}

func (w *writer) observe(ctx context.Context) (*engine.Effect, error) {
	after := func(sql string, args ...string) ([]engine.Row, error) {
		w.script.ExpectOwn(sql, engine.OrderRead)
		return w.read(ctx, w.conn, sql, args)
	}
	state, err := after(`SELECT pg_catalog.pg_export_snapshot(), pg_catalog.txid_current() % 4294967296,
		pg_catalog.current_setting('track_counts'), (SELECT setting FROM pg_catalog.pg_settings WHERE name = 'statement_timeout')`)
	if err != nil {
		return nil, err
	}
	snapshot, transaction, counting, timeout := string(state[0][0]), string(state[0][1]), string(state[0][2]), string(state[0][3])
	if counting != "on" {
		return nil, engine.NoDryRun("track_counts is off in the database, so sqlward can't tell which tables changed")
	}
	witness, err := w.openWitness(ctx, snapshot, timeout)
	if err != nil {
		return nil, engine.NoDryRun("sqlward could not open the second session that reads the old rows")
	}
	defer witness.Close(ctx)
	before := func(sql string, args ...string) ([]engine.Row, error) { return w.read(ctx, witness, sql, args) }
	versions := comparison{before: before, after: after, transaction: transaction}
	if versions.chosen, err = w.chosenPlaces(ctx, witness); err != nil {
		return nil, err
	}

	counts, err := after(changedTables)
	if err != nil {
		return nil, err
	}
	effect := &engine.Effect{}
	var written []*policy.Relation
	for _, count := range counts {
		table := w.relation(number(count[0]))
		if table == nil {
			return nil, engine.NoDryRun("the statement changes a table that sqlward's catalog does not have")
		}
		found := engine.TableEffect{Table: table.Root(), Rewritten: true}
		if found.New, err = versions.newRows(table, number(count[1])); err != nil {
			return nil, err
		}
		if found.Old, err = versions.oldRows(table, number(count[2])); err != nil {
			return nil, err
		}
		effect.Tables, effect.Counted = append(effect.Tables, found), effect.Counted+number(count[3])
		written = append(written, table, found.Table)
	}
	effect.Notes, err = w.triggerNotes(after, written)
	return effect, err
}

func (w *writer) openWitness(ctx context.Context, snapshot, timeout string) (*pgconn.PgConn, error) {
	settings := map[string]string{"statement_timeout": timeout, "application_name": "sqlward dry run"}
	for _, setting := range w.engine.ReplayedSettings(w.script.Change) {
		settings[setting.Name] = setting.Value
	}
	conn, err := w.engine.connectWithOptional(ctx, w.script.Database, settings)
	if err != nil {
		return nil, err
	}
	if err := conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '"+snapshot+"'").Close(); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

func (w *writer) triggerNotes(in side, written []*policy.Relation) (notes []string, err error) {
	var ids []string
	for _, relation := range w.named() {
		if relation.IsView() {
			written = append(written, relation)
		}
	}
	for _, relation := range written {
		ids = append(ids, strconv.FormatUint(uint64(relation.ID), 10))
	}
	triggers, err := in(triggersOn, "{"+strings.Join(ids, ",")+"}")
	for _, trigger := range triggers {
		notes = append(notes, "The "+string(trigger[0])+" can run; any rows that it changed are shown.")
	}
	return notes, err
}

func (w *writer) relation(id int64) *policy.Relation {
	relations := w.script.Catalog.Relations
	if i := slices.IndexFunc(relations, func(r *policy.Relation) bool { return int64(r.ID) == id }); i >= 0 {
		return relations[i]
	}
	return nil
}

func number(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64) // the server wrote it
	return n
}

func (w *writer) read(ctx context.Context, conn *pgconn.PgConn, sql string, args []string) (rows []engine.Row, err error) {
	result := startQuery(ctx, conn, sql, args)
	for err == nil && result.NextRow() {
		var row engine.Row
		row, err = w.budget.Keep(result.Values())
		rows = append(rows, row)
	}
	if _, failure := result.Close(); failure != nil {
		return nil, failure
	}
	return rows, err
}

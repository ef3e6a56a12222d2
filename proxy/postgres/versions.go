package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/proxy/engine"
)

// The server counts the row versions that a transaction wrote, but has no index of them. So they are looked for in the
// likely places first, and in the whole table only if some are still missing. A wrong guess costs time, and never a row.

const (
	// mostCandidates bounds the row versions that are checked against the other side.
	mostCandidates = 200_000
	// lastPages is how far from the end of a table an insert is looked for.
	lastPages = 2000
)

// A search is a WHERE clause that finds candidates.
type search string

// A comparison finds the row versions of one transaction.
type comparison struct {
	before, after side
	transaction   string
	// chosen has the places of the rows that met the statement's WHERE, by their table's id.
	chosen map[int64][]engine.Row
}

// oldRows gives the versions that the transaction replaced or deleted, of which there are at most so many.
func (c *comparison) oldRows(table *policy.Relation, most int64) ([]engine.Row, error) {
	var searches []search
	if chosen := c.chosen[int64(table.ID)]; chosen != nil {
		searches = append(searches, among(placeList(chosen)))
	}
	// A subtransaction, or a lock that others share, leaves another number in xmax.
	return onlyIn(c.before, c.after, table, most, append(searches, search("WHERE xmax = '"+c.transaction+"'"), "WHERE NOT xmax = '0'"))
}

// newRows gives the versions that the transaction wrote, of which there are at most so many.
func (c *comparison) newRows(table *policy.Relation, most int64) ([]engine.Row, error) {
	var searches []search
	ours := search("xmin = '" + c.transaction + "'")
	if chosen := c.chosen[int64(table.ID)]; chosen != nil {
		// currtid2 follows a row to its latest version.
		searches = append(searches, among(fmt.Sprintf(
			"ARRAY(SELECT pg_catalog.currtid2(%d::pg_catalog.regclass::pg_catalog.text, place) FROM pg_catalog.unnest(%s) place)", table.ID, placeList(chosen))))
	} else if root := table.Root(); len(root.PrimaryKey) == 1 {
		// A sequence gives the highest keys.
		key := quoted(root.Columns[root.PrimaryKey[0]].Name)
		searches = append(searches, among(fmt.Sprintf("ARRAY(SELECT ctid FROM %s ORDER BY %s DESC LIMIT %d)", only(table), key, most)))
	}
	atEnd := search(fmt.Sprintf(`WHERE ctid >= (SELECT pg_catalog.format('(%%s,0)', greatest(0,
		pg_catalog.pg_relation_size(%d::pg_catalog.regclass) / pg_catalog.current_setting('block_size')::pg_catalog.int8 - %d))::pg_catalog.tid) AND `, table.ID, lastPages))
	return onlyIn(c.after, c.before, table, most, append(searches, atEnd+ours, "WHERE "+ours, "WHERE pg_catalog.age(xmin) <= 0"))
}

// onlyIn gives the rows of a table that one side has and the other lacks. It stops at the search that finds as many as there can be.
func onlyIn(this, other side, table *policy.Relation, most int64, searches []search) (rows []engine.Row, err error) {
	selectFrom := func(outputs string, s search) string {
		return fmt.Sprintf("SELECT %s FROM %s %s LIMIT %d", outputs, only(table), s, mostCandidates)
	}
	var own []engine.Row
	for _, next := range searches {
		if int64(len(own)) >= most {
			break
		}
		if own, err = this(selectFrom("ctid", next)); err != nil {
			return nil, err
		}
		if len(own) == mostCandidates {
			return nil, engine.NoDryRun("too many rows of " + table.QualifiedName() + " would have to be compared")
		}
		shared, err := other(selectFrom("ctid", among(placeList(own))))
		if err != nil {
			return nil, err
		}
		own = without(own, shared)
	}
	if len(own) == 0 {
		return nil, nil
	}
	var columns []string
	for _, column := range table.Root().Columns {
		columns = append(columns, quoted(column.Name))
	}
	return this(selectFrom(strings.Join(columns, ", "), among(placeList(own))))
}

// chosenPlaces asks the witness which rows meet the statement's WHERE. That reads no more than the statement just has.
func (w *writer) chosenPlaces(ctx context.Context, witness *pgconn.PgConn) (map[int64][]engine.Row, error) {
	query, chosen := dialect.ChosenRows(w.script.SQL), map[int64][]engine.Row{}
	if query == "" || w.script.Verdict.RunsUserCode {
		return chosen, nil
	}
	values, types, formats := w.bindings()
	used := dialect.Params(query)
	for i := range values {
		if _, isUsed := slices.BinarySearch(used, i+1); !isUsed {
			values[i], types[i] = nil, pgtype.TextOID // the server wants a type for each
		}
	}
	if err := witness.Exec(ctx, "SAVEPOINT guess").Close(); err != nil {
		return nil, err
	}
	// If this fails, as it does on a view, there is no guess.
	for _, row := range witness.ExecParams(ctx, query+" LIMIT "+strconv.Itoa(mostCandidates), values, types, formats, nil).Read().Rows {
		chosen[number(row[0])] = append(chosen[number(row[0])], row[1:])
	}
	return chosen, witness.Exec(ctx, "ROLLBACK TO guess").Close()
}

func only(table *policy.Relation) string {
	return "ONLY " + quoted(table.Schema, table.Name)
}

func among(places string) search { return search("WHERE ctid = ANY (" + places + ")") }

// placeList writes ctids, as the server gave them, as an array.
func placeList(places []engine.Row) string {
	elements := make([]string, len(places))
	for i, place := range places {
		elements[i] = `"` + string(place[0]) + `"`
	}
	return "'{" + strings.Join(elements, ",") + "}'::pg_catalog.tid[]"
}

func without(places, others []engine.Row) []engine.Row {
	drop := make(map[string]bool, len(others))
	for _, place := range others {
		drop[string(place[0])] = true
	}
	return slices.DeleteFunc(places, func(place engine.Row) bool { return drop[string(place[0])] })
}

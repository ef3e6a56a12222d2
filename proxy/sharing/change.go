package sharing

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
)

// A Change is one thing that a person does to a connection's access.
type Change struct {
	Connection string
	// Summary says what it does, for the person and for the audit log.
	Summary string
	// Widens says that it may share more than before, so that it must not happen unrecorded.
	Widens bool
	store  func(context.Context, *sql.Tx) error
}

// TurnOn shares a connection until a time, or until it is turned off if that is zero.
func TurnOn(connection string, until time.Time) Change {
	if until.IsZero() {
		return setSwitch(connection, "sharing is on", On, 0)
	}
	return setSwitch(connection, "sharing is on until "+until.Format("2006-01-02 15:04 MST"), On, until.UnixMilli())
}

// TurnOff stops sharing a connection.
func TurnOff(connection string) Change { return setSwitch(connection, "sharing is off", Off, 0) }

func setSwitch(connection, summary string, position Position, until int64) Change {
	return Change{connection, summary, position == On, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO sqlward_sharing (connection_name, position, on_until) VALUES ($1, $2, $3)
			ON CONFLICT (connection_name) DO UPDATE SET position = excluded.position, on_until = excluded.on_until`, connection, position, until)
		return err
	}}
}

// NarrowTo shares only the places listed, as far as the config grants them.
func NarrowTo(connection string, places []policy.Place) Change {
	names := make([]string, len(places))
	for i, place := range places {
		names[i] = PlaceName(place)
	}
	if len(places) == 0 {
		return setPlaces(connection, "no table is shared", true, nil)
	}
	return setPlaces(connection, "only these are shared: "+strings.Join(names, ", "), true, places)
}

// Widen shares all that the config grants again.
func Widen(connection string) Change {
	return setPlaces(connection, "all that the config grants is shared", false, nil)
}

func setPlaces(connection, summary string, narrowed bool, places []policy.Place) Change {
	return Change{connection, summary, true, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO sqlward_sharing (connection_name, narrowed) VALUES ($1, $2)
			ON CONFLICT (connection_name) DO UPDATE SET narrowed = excluded.narrowed`, connection, narrowed)
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM sqlward_shared_places WHERE connection_name = $1", connection)
		}
		for i := 0; err == nil && i < len(places); i++ {
			_, err = tx.ExecContext(ctx, "INSERT INTO sqlward_shared_places VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
				connection, places[i].Database, places[i].Schema, places[i].Table)
		}
		return err
	}}
}

// Mark makes a column sensitive.
func Mark(connection string, c policy.ColumnPattern, mask policy.Mask) Change {
	summary := fmt.Sprintf("%s is marked sensitive (%s)", Dotted(c.Database, c.Schema, c.Table, c.Column), mask)
	return Change{connection, summary, false, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO sqlward_marked_columns VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (connection_name, database_name, schema_name, table_name, column_name) DO UPDATE SET mask = excluded.mask`,
			connection, c.Database, c.Schema, c.Table, c.Column, mask)
		return err
	}}
}

// Unmark undoes Mark. A column that the config calls sensitive stays so.
func Unmark(connection string, c policy.ColumnPattern) Change {
	name := Dotted(c.Database, c.Schema, c.Table, c.Column)
	return Change{connection, name + " is no longer marked sensitive", true, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM sqlward_marked_columns
			WHERE connection_name = $1 AND database_name = $2 AND schema_name = $3 AND table_name = $4 AND column_name = $5`,
			connection, c.Database, c.Schema, c.Table, c.Column)
		return err
	}}
}

// Dotted joins the parts of a name that are not empty.
func Dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), ".")
}

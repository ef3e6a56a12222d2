// Package sharing keeps what people have turned off or narrowed since the config was written.
// The config is the ceiling: nothing here can grant a table or lift a mask.
package sharing

import (
	"context"
	"database/sql"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
)

// Lease is how long a server may go by what it has read. So once a change is this old, every server obeys it.
const Lease = 400 * time.Millisecond

// A Position is the state of a connection's switch.
type Position string

// The positions. Until a person moves the switch, the config's `shared` key decides.
const (
	Untouched Position = ""
	On        Position = "on"
	Off       Position = "off"
)

// Access is what people have set for one connection.
type Access struct {
	Position Position
	// Until ends On, unless it is zero.
	Until time.Time
	// Narrowed says that only Places are shared.
	Narrowed bool
	Places   []policy.Place
	// Marked are the columns that are sensitive beyond those in the config.
	Marked []policy.SensitiveRule
}

// Shared reports whether the connection's switch is on at a time.
func (a Access) Shared(connection *config.Connection, at time.Time) bool {
	if a.Position == Untouched {
		return !connection.StartsOff
	}
	return a.Position == On && (a.Until.IsZero() || at.Before(a.Until))
}

// A State is the access of every connection, by name. It is not changed once read.
type State struct {
	Version     int64
	Connections map[string]Access
}

// endOfDay is the end of "for today", in the zone of now.
func endOfDay(now time.Time) time.Time {
	return time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, now.Location())
}

// Read gives the present state. That is known itself, if it is not nil and nothing has changed.
func Read(ctx context.Context, store *state.Store, known *State) (*State, error) {
	for {
		var version int64
		if err := store.QueryRowContext(ctx, "SELECT version FROM sqlward_sharing_version").Scan(&version); err != nil {
			return nil, err
		}
		if known != nil && known.Version == version {
			return known, nil
		}
		// Going round again shows that no change fell between the queries.
		known = &State{Version: version, Connections: map[string]Access{}}
		if err := known.load(ctx, store); err != nil {
			return nil, err
		}
	}
}

func (s *State) load(ctx context.Context, store *state.Store) error {
	var name string
	var access Access
	var until int64
	err := store.EachRow(ctx, "SELECT connection_name, position, on_until, narrowed FROM sqlward_sharing",
		[]any{&name, &access.Position, &until, &access.Narrowed}, func() {
			if access.Until = (time.Time{}); until != 0 {
				access.Until = time.UnixMilli(until)
			}
			s.Connections[name] = access
		})
	if err != nil {
		return err
	}
	var place policy.Place
	err = store.EachRow(ctx, "SELECT connection_name, database_name, schema_name, table_name FROM sqlward_shared_places ORDER BY 2, 3, 4",
		[]any{&name, &place.Database, &place.Schema, &place.Table}, func() {
			access := s.Connections[name]
			access.Places = append(access.Places, place)
			s.Connections[name] = access
		})
	if err != nil {
		return err
	}
	var rule policy.SensitiveRule
	column := &rule.Column
	return store.EachRow(ctx,
		"SELECT connection_name, database_name, schema_name, table_name, column_name, mask FROM sqlward_marked_columns ORDER BY 2, 3, 4, 5",
		[]any{&name, &column.Database, &column.Schema, &column.Table, &column.Column, &rule.Mask}, func() {
			access := s.Connections[name]
			rule.Source = policy.Marked
			access.Marked = append(access.Marked, rule)
			s.Connections[name] = access
		})
}

// Apply stores the changes, all or none, and returns once every running server obeys them.
func Apply(ctx context.Context, store *state.Store, changes ...Change) error {
	err := store.Update(ctx, func(tx *sql.Tx) error {
		// This comes first, since its row lock puts concurrent changes in a line.
		if _, err := tx.ExecContext(ctx, "UPDATE sqlward_sharing_version SET version = version + 1"); err != nil {
			return err
		}
		for _, change := range changes {
			if err := change.store(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		time.Sleep(Lease)
	}
	return err
}

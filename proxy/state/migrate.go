package state

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

// Each file is applied once, in name order. A released one is never edited: a change is a new file.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is sqlward's advisory lock on PostgreSQL: "sqlward" in ASCII.
const migrationLock = 0x73716c77617264

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	// Nearly every start finds nothing to do, and then takes no lock.
	var count int
	var newest string
	if s.QueryRowContext(ctx, "SELECT count(*), max(name) FROM sqlward_migrations").Scan(&count, &newest) == nil {
		if !slices.Contains(files, "migrations/"+newest) {
			return fmt.Errorf("it was written by a newer sqlward (it has %s); upgrade this one", newest)
		}
		if count == len(files) {
			return nil
		}
	}
	return s.Update(ctx, func(tx *sql.Tx) error {
		if s.Fleet {
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", migrationLock); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS sqlward_migrations (name TEXT PRIMARY KEY)"); err != nil {
			return err
		}
		for _, file := range files {
			if err := applyOnce(ctx, tx, file); err != nil {
				return fmt.Errorf("%s: %w", path.Base(file), err)
			}
		}
		return nil
	})
}

func applyOnce(ctx context.Context, tx *sql.Tx, file string) error {
	result, err := tx.ExecContext(ctx, "INSERT INTO sqlward_migrations VALUES ($1) ON CONFLICT DO NOTHING", path.Base(file))
	if err != nil {
		return err
	}
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return err
	}
	text, err := migrations.ReadFile(file)
	if err == nil {
		_, err = tx.ExecContext(ctx, string(text))
	}
	return err
}

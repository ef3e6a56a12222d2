package activity

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/proxy/audit"
)

// rowsPerInsert spares PostgreSQL a round trip for each row. SQLite's driver slows down with many more.
const rowsPerInsert = 16

var errOvertaken = errors.New("another process has indexed this stretch")

// A batch is what one stretch adds to the index.
type batch struct {
	rows   [][]any
	counts map[countKey]Count
}

type countKey struct {
	minute           int64
	role, connection string
}

func (x *Index) index(ctx context.Context, s stretch) error {
	b := &batch{counts: map[countKey]Count{}}
	series, fileBits := audit.SeriesOf(s.file), int64(crc32.ChecksumIEEE([]byte(s.file)))<<31
	next, err := audit.ReadLines(filepath.Join(x.dir, s.file), s.from, s.end(), func(offset int64, line []byte) {
		// A damaged line is for `sqlward audit verify` to report.
		if record, err := audit.Decode(line); err == nil {
			b.add(&Entry{Record: record, ID: ID{record.Time.UnixNano(), fileBits ^ offset}, series: series}, line)
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if next == s.from {
		x.stalled[s.stretchID] = s.info.Size()
		return nil
	}
	err = x.store.Update(ctx, func(tx *sql.Tx) error {
		if err := claim(ctx, tx, s, next); err != nil {
			return err
		}
		return b.store(ctx, tx)
	})
	switch {
	case err == nil:
		x.progress[s.stretchID] = next
		x.added.Add(int64(len(b.rows)))
	case errors.Is(err, errOvertaken):
		x.progress, err = nil, nil
	}
	return err
}

// claim moves the stretch's progress on, unless another process has moved it, so that no record counts twice.
func claim(ctx context.Context, tx *sql.Tx, s stretch, next int64) error {
	result, err := tx.ExecContext(ctx, `INSERT INTO sqlward_activity_progress VALUES ($1, $2, $3, $4)
		ON CONFLICT (file_name, start) DO UPDATE SET read_to = excluded.read_to, written = excluded.written
		WHERE sqlward_activity_progress.read_to = $5`,
		s.file, s.start, next, s.info.ModTime().UnixMilli(), s.from)
	if err != nil {
		return err
	}
	if moved, err := result.RowsAffected(); err != nil || moved > 0 {
		return err
	}
	return errOvertaken
}

func (b *batch) add(e *Entry, line []byte) {
	if !e.worthListing() {
		return
	}
	status, role, connection := e.Status(), asKey(e.Role), asKey(e.Connection)
	b.rows = append(b.rows, []any{
		e.ID.at, e.ID.tie, e.series, asKey(e.parent()), string(status), role, connection, asKey(e.SessionName()), strings.ToValidUTF8(string(line), "?"),
	})
	if e.parent() != "" || e.Outcome == audit.Started || e.Event != audit.Statement && e.Event != audit.Call {
		return
	}
	key := countKey{e.Time.Unix() / 60, role, connection}
	count := b.counts[key]
	switch status {
	case Allowed, Failed:
		count.Allowed++
	case Refused:
		count.Refused++
	}
	b.counts[key] = count
}

func (b *batch) store(ctx context.Context, tx *sql.Tx) error {
	var insert *sql.Stmt // the transaction closes it
	for rows := range slices.Chunk(b.rows, rowsPerInsert) {
		var err error
		if insert == nil || len(rows) < rowsPerInsert {
			insert, err = tx.PrepareContext(ctx, "INSERT INTO sqlward_activity VALUES "+placeholders(len(rows), len(rows[0]))+" ON CONFLICT DO NOTHING")
		}
		if err == nil {
			_, err = insert.ExecContext(ctx, slices.Concat(rows...)...)
		}
		if err != nil {
			return err
		}
	}
	// Replicas that take the rows' locks in one order cannot deadlock.
	byName := func(a, b countKey) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
	for _, key := range slices.SortedFunc(maps.Keys(b.counts), byName) {
		_, err := tx.ExecContext(ctx, `INSERT INTO sqlward_activity_counts AS c VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (minute, role_name, connection_name) DO UPDATE SET allowed = c.allowed + excluded.allowed, refused = c.refused + excluded.refused`,
			key.minute, key.role, key.connection, b.counts[key].Allowed, b.counts[key].Refused)
		if err != nil {
			return err
		}
	}
	return nil
}

// placeholders writes ($1, $2), ($3, $4) and so on.
func placeholders(rows, columns int) string {
	var text []byte
	for i := range rows * columns {
		separator := ", "
		if i%columns == 0 {
			separator = "), ("
		}
		text = fmt.Appendf(text, "%s$%d", separator, i+1)
	}
	return strings.TrimPrefix(string(text), "), ") + ")"
}

package activity

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sqlward/sqlward/proxy/audit"
)

const (
	// PageSize is the most entries on a page.
	PageSize = 100
	// searchDepth bounds the entries that one page looks through, and so its time, however rare a match is.
	searchDepth = 50_000

	entryColumns = "at, tie, series, line"
)

// ErrNotFound says that an entry was pruned, or never was.
var ErrNotFound = errors.New("there is no such entry; the oldest are removed as new ones come")

// A Filter picks entries. An empty field picks all.
type Filter struct {
	Session, Role, Connection string
	Status                    Status
	// Text is looked for in the whole record, in any letter case.
	Text string
}

// A Page has entries, the newest first.
type Page struct {
	Entries []Entry
	// Older is where the next page starts, or zero if there is nothing older. A short page may have one too.
	Older ID
}

// conditions builds a WHERE clause's parts, and their arguments.
type conditions struct {
	parts []string
	args  []any
}

func (c *conditions) add(format, value string) {
	if value != "" {
		c.args = append(c.args, value)
		c.parts = append(c.parts, fmt.Sprintf(format, fmt.Sprint("$", len(c.args))))
	}
}

// asInJSON writes a text as a record has it.
var asInJSON = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// List gives the page of entries that starts just before an ID, or the newest for a zero one.
func (x *Index) List(ctx context.Context, filter Filter, before ID) (Page, error) {
	if before.IsZero() {
		before.at = math.MaxInt64
	}
	c := conditions{args: []any{before.at, before.tie}}
	c.add("session_name = %s", asKey(filter.Session))
	c.add("status = %s", asKey(string(filter.Status)))
	c.add("role_name = %s", asKey(filter.Role))
	// The first of those picks the index to walk, and the other conditions sift what it gives.
	walked := min(len(c.parts), 1)
	walk := "FROM sqlward_activity WHERE " + strings.Join(append([]string{"parent = '' AND (at, tie) < ($1, $2)"}, c.parts[:walked]...), " AND ") +
		" ORDER BY at DESC, tie DESC"
	c.add("connection_name = %s", asKey(filter.Connection))
	c.add(x.store.Contains("line", "%s"), asInJSON.Replace(asKey(filter.Text)))
	sift := strings.Join(append([]string{"TRUE"}, c.parts[walked:]...), " AND ")

	entries, err := x.entries(ctx, fmt.Sprintf("SELECT %s FROM (SELECT * %s LIMIT %d) AS walked WHERE %s ORDER BY at DESC, tie DESC LIMIT %d",
		entryColumns, walk, x.searchDepth, sift, PageSize+1), c.args...)
	if err != nil {
		return Page{}, err
	}
	var page Page
	if len(entries) > PageSize {
		entries, page.Older = entries[:PageSize], entries[PageSize-1].ID
	} else if len(c.parts) > walked {
		err = x.store.QueryRowContext(ctx, fmt.Sprintf("SELECT at, tie %s LIMIT 1 OFFSET %d", walk, x.searchDepth-1), c.args[:2+walked]...).
			Scan(&page.Older.at, &page.Older.tie)
	}
	if page.Entries = withoutFinishedStarts(entries); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return page, err
}

// Get gives an entry and, if it is a tool call, the statements that it sent.
func (x *Index) Get(ctx context.Context, id ID) (entry *Entry, statements []Entry, err error) {
	found, err := x.entries(ctx, "SELECT "+entryColumns+" FROM sqlward_activity WHERE at = $1 AND tie = $2", id.at, id.tie)
	if err != nil {
		return nil, nil, err
	}
	if len(found) == 0 {
		return nil, nil, ErrNotFound
	}
	if entry = &found[0]; entry.Event == audit.Call {
		statements, err = x.entries(ctx, "SELECT "+entryColumns+` FROM sqlward_activity
			WHERE parent <> '' AND parent = $1 AND role_name = $2 ORDER BY at, tie LIMIT $3`, asKey(entry.Call), asKey(entry.Role), PageSize)
	}
	return entry, withoutFinishedStarts(statements), err
}

// Newest names the latest entry. It is zero if there is none.
func (x *Index) Newest(ctx context.Context) (id ID, err error) {
	err = x.store.EachRow(ctx, "SELECT at, tie FROM sqlward_activity ORDER BY at DESC, tie DESC LIMIT 1", []any{&id.at, &id.tie}, func() {})
	return id, err
}

func (x *Index) entries(ctx context.Context, query string, args ...any) ([]Entry, error) {
	var entries []Entry
	var e Entry
	var line []byte
	err := x.store.EachRow(ctx, query, []any{&e.ID.at, &e.ID.tie, &e.series, &line}, func() {
		e.Record, _ = audit.Decode(line) // it was decoded once before it was stored
		entries = append(entries, e)
	}, args...)
	return entries, err
}

// A Count is of the statements and calls in a span of time. A proposal is neither allowed nor refused.
type Count struct{ Allowed, Refused int64 }

// Counts gives those of n spans in a row from a time on. It heeds only the filter's role and connection.
func (x *Index) Counts(ctx context.Context, filter Filter, from time.Time, span time.Duration, n int) ([]Count, error) {
	first, minutes := from.Unix()/60, int64(span/time.Minute)
	c := conditions{parts: []string{"minute >= $1 AND minute < $2"}, args: []any{first, first + minutes*int64(n), minutes}}
	c.add("role_name = %s", asKey(filter.Role))
	c.add("connection_name = %s", asKey(filter.Connection))
	counts := make([]Count, n)
	var i int
	var count Count
	err := x.store.EachRow(ctx, `SELECT (minute - $1) / $3, CAST(sum(allowed) AS BIGINT), CAST(sum(refused) AS BIGINT)
		FROM sqlward_activity_counts WHERE `+strings.Join(c.parts, " AND ")+" GROUP BY 1",
		[]any{&i, &count.Allowed, &count.Refused}, func() { counts[i] = count }, c.args...)
	return counts, err
}

package mysql

import (
	"context"
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"
	"time"

	"github.com/sqlward/sqlward/proxy/engine"
)

// The server keeps no version of its schema. These hints are cheap, and change with any DDL. The counters move when
// a statement starts, so the statements that are still running are listed too, as far as the account may see them.
const (
	versionCountersSQL = `SHOW GLOBAL STATUS WHERE Variable_name RLIKE
		'^Com_(alter_|create_|drop_|rename_|grant|revoke|analyze|truncate|load|import|flush|repair)' AND Variable_name NOT LIKE '%temporary%'`
	versionRunningSQL = `SELECT id, IF(left(info, 1) RLIKE '[a-zA-Z(]', left(info, 200), info) FROM information_schema.processlist
		WHERE id <> connection_id() AND info <> ''`
)

var (
	// leadingComments leaves out the executable ones, which start with /*! or /*M!.
	leadingComments = regexp.MustCompile(`(?s)^(?:\s|(?:--|#)[^\n]*|/\*(?:|[^!M].*?|M|M[^!].*?)\*/)*`)
	// The word need not come first, as after MariaDB's SET STATEMENT … FOR.
	definingWord = regexp.MustCompile(`(?is)^(?:.{0,200}[^a-z_])?(?:alter|create|drop|rename|analyze)[^a-z_]`)
)

// mayDefine reports whether a running statement could be DDL. The server may have cut it off inside a comment.
func mayDefine(text string) bool {
	text = text[len(leadingComments.FindString(text)):]
	return text == "" || strings.HasPrefix(text, "/*") && !strings.Contains(text, "*/") || definingWord.MatchString(text)
}

// viewPatience is how long DDL on a view is taken to be waiting for a lock, perhaps unseen.
const viewPatience = 5 * time.Minute

// A viewWatch reads the views' definitions after DDL on one has begun, since a stale definition could unmask a column.
type viewWatch struct {
	counters, definitions digest
	until                 time.Time
}

// Version is a hint: it also changes with DDL that fails, or that the account cannot see.
func (i *inspector) Version(ctx context.Context) (engine.Version, error) {
	var hints, viewCounters digest
	err := i.each(ctx, versionCountersSQL, func(row textRow) {
		if hints.add(versionCountersSQL, row); strings.HasSuffix(row[0], "_view") || row[0] == "Com_rename_table" {
			viewCounters.add(versionCountersSQL, row)
		}
	})
	if err == nil {
		err = i.each(ctx, versionRunningSQL, func(row textRow) {
			if mayDefine(row[1]) {
				hints.add(versionRunningSQL, row[:1])
			}
		})
	}
	if err == nil {
		err = i.watchViews(ctx, viewCounters)
	}
	if err != nil {
		return engine.Version{}, fmt.Errorf("check the catalog: %w", err)
	}
	return engine.Version{Text: fmt.Sprint(hints, i.views.definitions)}, nil
}

func (i *inspector) watchViews(ctx context.Context, counters digest) error {
	watch := &i.views
	if watch.counters != 0 && watch.counters != counters {
		watch.until = time.Now().Add(viewPatience)
	}
	if watch.counters = counters; time.Now().After(watch.until) {
		return nil
	}
	watch.definitions = 0
	_, err := eachRow(ctx, i.conn, catalogViewsSQL, func(row textRow) { watch.definitions.add(catalogViewsSQL, row) })
	return err
}

// A digest sums the hashes of rows, so that their order does not matter.
type digest uint64

var digestSeed = maphash.MakeSeed()

func (d *digest) add(query string, row textRow) {
	const mix = 0x9e3779b97f4a7c15
	hash := maphash.String(digestSeed, query)
	for _, cell := range row {
		hash = hash*mix + maphash.String(digestSeed, cell)
	}
	*d += digest(maphash.Comparable(digestSeed, hash))
}

package mysql

import (
	"context"
	"hash/maphash"
	"math"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/sqlward/sqlward/policy"
)

// catalogRestFactor is how many times longer than a digest took the server is left alone, when nothing hints at a change.
const catalogRestFactor = 50

// catalogHints are cheap, and change with any DDL. The counters move when a statement starts, so the statements
// that are still running are counted too, as far as the account may see them.
var catalogHints = []catalogQuery{
	{mysql: `SHOW GLOBAL STATUS WHERE Variable_name RLIKE
		'^Com_(alter_|create_|drop_|rename_|grant|revoke|analyze|truncate|load|import|flush|repair)' AND Variable_name NOT LIKE '%temporary%'`},
	{mysql: `SELECT id FROM information_schema.processlist
		WHERE id <> connection_id() AND lower(left(info, 200)) RLIKE '(^|[^a-z_])(alter|create|drop|rename|analyze)[^a-z_]'`},
}

var catalogSeed = maphash.MakeSeed()

// A Fingerprinter tells when a server's catalog has changed. Its zero value is ready for use by one goroutine at a time.
//
// The server keeps no version of its schema, and a digest of it costs as much as loading it. So a new digest is taken
// only after a hint of DDL, or after a rest, which also notices tables that grow.
type Fingerprinter struct {
	hints, digest uint64
	// settled says that the hints were the same before the last two digests, so no DDL that had just begun was missed.
	settled bool
	due     time.Time
	// changed has the rows behind the latest fingerprint if that was a new one, until LoadCatalog takes them.
	changed catalogRows
}

// Fingerprint gives a text that changes whenever LoadCatalog's answer would, or an estimate of rows moves by a quarter.
func (f *Fingerprinter) Fingerprint(ctx context.Context, conn *client.Conn) (string, error) {
	f.changed = nil
	err := readCatalog(ctx, conn, func(r catalogReader) error {
		rows, err := r.rows(catalogHints)
		if err != nil {
			return err
		}
		hints, began := catalogDigest(catalogHints, rows), time.Now()
		if hints == f.hints && f.settled && began.Before(f.due) {
			return nil
		}
		if rows, err = r.rows(catalogQueries); err != nil {
			return err
		}
		if digest := catalogDigest(catalogQueries, rows); digest != f.digest {
			f.digest, f.changed = digest, rows
		}
		f.hints, f.settled, f.due = hints, hints == f.hints, began.Add(catalogRestFactor*time.Since(began))
		return nil
	})
	return strconv.FormatUint(f.digest, 16), err
}

// LoadCatalog gives the catalog that a new fingerprint was just taken of, and otherwise reads it.
func (f *Fingerprinter) LoadCatalog(ctx context.Context, conn *client.Conn, defaultDatabase string) (*policy.Catalog, error) {
	rows := f.changed
	f.changed = nil
	return loadCatalog(ctx, conn, defaultDatabase, rows)
}

// catalogDigest sums the hashes of rows, so that their order does not matter.
func catalogDigest(queries []catalogQuery, rows catalogRows) (sum uint64) {
	var hash maphash.Hash
	for i, query := range queries {
		for _, row := range rows[i] {
			hash.SetSeed(catalogSeed)
			maphash.WriteComparable(&hash, i)
			for column, cell := range row {
				if column > 0 && column == query.estimate {
					cell = catalogMagnitude(cell)
				}
				maphash.WriteComparable(&hash, len(cell))
				hash.WriteString(cell)
			}
			sum += hash.Sum64()
		}
	}
	return sum
}

// catalogMagnitude is the same for estimates that differ by much less than a quarter, and for all tiny ones.
func catalogMagnitude(rows string) string {
	const tiny, step = 100, 1.25
	return strconv.Itoa(int(math.Log(float64(max(catalogNumber(rows), tiny))) / math.Log(step)))
}

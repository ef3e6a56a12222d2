package mysql

import (
	"context"
	"hash/maphash"
	"math"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

// catalogRestFactor is how many times longer than a digest took the server is left alone, when nothing hints at a change.
const catalogRestFactor = 50

// catalogHints are cheap, and change with any DDL. The counters move when a statement starts, so the statements
// that are still running are counted too, as far as the account may see them.
var catalogHints = []catalogQuery{
	{mysql: `SHOW GLOBAL STATUS WHERE Variable_name RLIKE
		'^Com_(alter_|create_|drop_|rename_|grant|revoke|analyze|truncate|load|import|flush|repair)'`},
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
}

// Fingerprint gives a text that changes whenever LoadCatalog's answer would, or an estimate of rows moves by a quarter.
func (f *Fingerprinter) Fingerprint(ctx context.Context, conn *client.Conn) (string, error) {
	err := readCatalog(ctx, conn, func(r catalogReader) error {
		hints, err := r.digest(catalogHints)
		began := time.Now()
		if err != nil || hints == f.hints && f.settled && began.Before(f.due) {
			return err
		}
		digest, err := r.digest(catalogQueries)
		if err == nil {
			*f = Fingerprinter{hints: hints, digest: digest, settled: hints == f.hints, due: began.Add(catalogRestFactor * time.Since(began))}
		}
		return err
	})
	return strconv.FormatUint(f.digest, 16), err
}

// digest sums the hashes of rows, so that their order does not matter.
func (r catalogReader) digest(queries []catalogQuery) (uint64, error) {
	var sum uint64
	var hash maphash.Hash
	for i, query := range queries {
		err := r.each(query, func(row catalogRow) {
			if query.estimate > 0 {
				row[query.estimate] = catalogMagnitude(row[query.estimate])
			}
			hash.SetSeed(catalogSeed)
			maphash.WriteComparable(&hash, i)
			for _, cell := range row {
				maphash.WriteComparable(&hash, len(cell))
				hash.WriteString(cell)
			}
			sum += hash.Sum64()
		})
		if err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// catalogMagnitude is the same for estimates that differ by much less than a quarter, and for all tiny ones.
func catalogMagnitude(rows string) string {
	const tiny, step = 100, 1.25
	return strconv.Itoa(int(math.Log(float64(max(catalogNumber(rows), tiny))) / math.Log(step)))
}

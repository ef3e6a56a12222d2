package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/sourcegraph/conc"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

const (
	surveySizeSQL = `SELECT count(*), @@table_open_cache FROM information_schema.tables WHERE table_schema NOT IN ` + catalogSystemSchemas
	// manyTables are worth a second session.
	manyTables = 1000
	// mostBatches is about where listing the tables again for each batch costs what the batches save.
	mostBatches = 50

	// MariaDB gives no engine for a table that it could not open.
	surveyLockedSQL = `SET STATEMENT lock_wait_timeout = 0 FOR SELECT table_schema, table_name FROM information_schema.tables
		WHERE engine IS NULL AND table_type <> 'VIEW' AND table_schema NOT IN ` + catalogSystemSchemas
)

// A survey is one reading of all that the account can see of a server, with its databases as schemas.
type survey struct {
	// locked lists, in SQL, the tables that it leaves out.
	locked []string

	mu     sync.Mutex
	loader *catalogLoader
	digest digest
}

// Survey reads nearly the whole catalog, since nothing less would tell whether that has changed.
// It leaves out a table that stays locked, as MariaDB keeps one that CREATE TABLE … SELECT is filling.
func (i *inspector) Survey(ctx context.Context) (engine.Survey, error) {
	s := &survey{}
	err := s.read(ctx, i)
	for errors.Is(err, errLocked) {
		if s, err = i.surveyAroundLocks(ctx); err == nil {
			err = s.read(ctx, i)
		}
	}
	if err != nil {
		return engine.Survey{}, fmt.Errorf("read the catalog: %w", err)
	}
	return engine.Survey{Digest: fmt.Sprint(s.digest, s.locked), Load: func(ctx context.Context) (*policy.Catalog, error) {
		if err := s.run(ctx, i, catalogSystemQueries, nil); err != nil {
			return nil, fmt.Errorf("read the system tables: %w", err)
		}
		s.loader.catalog.Incomplete = len(s.locked) > 0
		return s.loader.finish(i.database), nil
	}}, nil
}

func (i *inspector) surveyAroundLocks(ctx context.Context) (*survey, error) {
	s := &survey{}
	_, err := eachRow(ctx, i.conn, surveyLockedSQL, func(row textRow) {
		s.locked = append(s.locked, "("+textLiteral([]byte(row[0]))+", "+textLiteral([]byte(row[1]))+")")
	})
	return s, err
}

func (s *survey) read(ctx context.Context, i *inspector) error {
	s.loader = newCatalogLoader(i.mariadb)
	if err := s.run(ctx, i, catalogServerQueries, nil); err != nil {
		return err
	}
	batches, err := i.countBatches(ctx)
	if err != nil {
		return err
	}
	queue := make(chan int, batches)
	for batch := range batches {
		queue <- batch
	}
	close(queue)
	var helper conc.WaitGroup // it brings a panic back to this goroutine, which survives one
	var helperErr error
	if batches > 1 {
		helper.Go(func() {
			// If the server has no room for it, the first session does all the work.
			if second, err := i.engine.inspect(ctx, i.database); err == nil {
				defer second.Close()
				helperErr = s.readBatches(ctx, second, queue)
			}
		})
	}
	err = s.readBatches(ctx, i, queue)
	helper.Wait()
	return errors.Join(err, helperErr)
}

// countBatches divides the tables between two sessions. MariaDB takes ten times longer over a table that has dropped out
// of its cache, so there the batches that the two are at must fit in that.
func (i *inspector) countBatches(ctx context.Context) (int, error) {
	var tables, cache int
	err := i.each(ctx, surveySizeSQL, func(row textRow) { tables, cache = numberOf(row[0]), numberOf(row[1]) })
	switch fitting := 1 + 3*tables/max(cache, 1); {
	case i.mariadb && fitting <= mostBatches:
		return fitting, err
	case tables > manyTables:
		return 2, err
	}
	return 1, err
}

func (s *survey) readBatches(ctx context.Context, i *inspector, queue chan int) error {
	for batch := range queue {
		// MariaDB tries conditions on a table's name before it opens the table.
		err := s.run(ctx, i, catalogTableQueries, func(about tableColumns) string {
			condition := fmt.Sprintf(" AND crc32(lower(%s)) %% %d = %d", about.table, cap(queue), batch)
			if len(s.locked) > 0 {
				condition += fmt.Sprintf(" AND (%s, %s) NOT IN (%s)", about.database, about.table, strings.Join(s.locked, ", "))
			}
			return condition
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// run ends each query with a condition, unless that is nil.
func (s *survey) run(ctx context.Context, i *inspector, queries []catalogQuery, condition func(tableColumns) string) error {
	for _, query := range queries {
		sql := query.text(i.mariadb)
		if condition != nil {
			sql += condition(query.about)
		}
		if err := i.each(ctx, sql, func(row textRow) { s.add(query, row) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) add(query catalogQuery, row textRow) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if query.add(s.loader, row); query.estimate > 0 {
		row[query.estimate] = magnitude(row[query.estimate])
	}
	s.digest.add(query.mysql, row)
}

// magnitude is the same for estimates that differ by much less than a quarter, and for all tiny ones.
func magnitude(rows string) string {
	const tiny, step = 100, 1.25
	return strconv.Itoa(int(math.Log(float64(max(numberOf(rows), tiny))) / math.Log(step)))
}

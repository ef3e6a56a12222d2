package mysql

import (
	"fmt"
	"slices"
)

// catalogMostBatches is about where listing the tables again for each batch costs what the batches save.
const catalogMostBatches = 50

// catalogBatchesSQL gives how many batches it takes for the tables of each to fill half of MariaDB's cache.
const catalogBatchesSQL = `SELECT ceil(2 * count(*) / @@table_open_cache) FROM information_schema.tables WHERE table_schema NOT IN ` + catalogSystemSchemas

// catalogRows has the rows of each of a list of queries.
type catalogRows [][]catalogRow

// rows runs queries. MariaDB takes ten times longer over a table that has dropped out of its cache,
// so the queries that open tables all go through one batch of them before the next.
func (r catalogReader) rows(queries []catalogQuery) (catalogRows, error) {
	rows := make(catalogRows, len(queries))
	read := func(opensTables bool, condition string) error {
		for i, query := range queries {
			if query.opensTables != opensTables {
				continue
			}
			keep := func(row catalogRow) { rows[i] = append(rows[i], slices.Clone(row)) }
			if err := r.each(catalogQuery{mysql: r.textOf(query) + condition}, keep); err != nil {
				return err
			}
		}
		return nil
	}
	batches, err := r.batches(queries)
	if err != nil {
		return nil, err
	}
	for _, condition := range batches {
		if err := read(true, condition); err != nil {
			return nil, err
		}
	}
	return rows, read(false, "")
}

// batches gives conditions of which every table meets exactly one. MariaDB tries them before it opens a table.
func (r catalogReader) batches(queries []catalogQuery) ([]string, error) {
	count := 1
	if r.mariadb && slices.ContainsFunc(queries, func(query catalogQuery) bool { return query.opensTables }) {
		if err := r.each(catalogQuery{mysql: catalogBatchesSQL}, func(row catalogRow) { count = catalogNumber(row[0]) }); err != nil {
			return nil, err
		}
	}
	if count < 2 || count > catalogMostBatches {
		return []string{""}, nil
	}
	conditions := make([]string, count)
	for i := range conditions {
		conditions[i] = fmt.Sprintf(" AND crc32(lower(table_name)) %% %d = %d", count, i)
	}
	return conditions, nil
}

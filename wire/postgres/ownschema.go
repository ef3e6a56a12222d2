package postgres

import (
	"context"

	"github.com/sqlward/sqlward/wire"
)

func (s *session) uncommittedSchema() *wire.UncommittedSchema {
	if s.status == statusAborted {
		return &wire.UncommittedSchema{Version: s.schemaVersion}
	}
	return &wire.UncommittedSchema{Version: s.schemaVersion, Read: s.readInTransaction}
}

// readInTransaction runs queries of ours under a savepoint, which takes back their settings and locks.
func (s *session) readInTransaction(ctx context.Context, queries []wire.OwnQuery) error {
	s.own("SAVEPOINT " + s.ownName)
	for _, query := range queries {
		s.parseOwn(query.SQL, nil, expected{shift: hidePosition})
		s.executeOwn(noParamValues, expected{row: query.Row})
	}
	s.own("ROLLBACK TO " + s.ownName)
	s.own("RELEASE " + s.ownName)
	return s.await(ctx)
}

func cellsOf(row []byte) [][]byte {
	fields := fieldsOf(row)
	cells := make([][]byte, min(fields.uint16(), len(row)/4))
	for i := range cells {
		cells[i], _ = fields.cell()
	}
	return cells
}

func (s *session) reloadSchema(ctx context.Context) {
	if s.schemaToReload {
		s.schemaToReload = false
		s.guard.SchemaChanged(ctx)
	}
}

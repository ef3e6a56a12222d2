package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
)

// LoadCatalog reads one consistent snapshot of the database's schema.
func LoadCatalog(context.Context, *pgconn.PgConn) (*policy.Catalog, error) {
	return nil, errors.ErrUnsupported
}

// Fingerprint changes whenever the catalog should be loaded again.
func Fingerprint(context.Context, *pgconn.PgConn) (string, error) {
	return "", errors.ErrUnsupported
}

package wire

import "context"

// An UncommittedSchema is one that a session's transaction has changed, so that nobody else can see it yet.
type UncommittedSchema struct {
	// Version is new after each statement that may have changed it.
	Version int
	// Read runs queries in that transaction, and then undoes whatever they set. It is nil while the transaction is aborted.
	Read func(ctx context.Context, queries []OwnQuery) error
}

// An OwnQuery is one statement that sqlward runs for itself in a client's session.
type OwnQuery struct {
	SQL string
	// Row takes each row as text, valid until it returns. It is nil for a statement that gives none.
	Row func(cells [][]byte)
}

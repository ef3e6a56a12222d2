package wire

import "time"

// Bounds on what a client may send or keep, all far above honest use.
const (
	MaxStatementBytes = 1 << 20
	MaxParamBytes     = 64 << 20
	// MaxPrepared bounds a session's prepared statements, and apart from them its cursors.
	MaxPrepared      = 10_000
	MaxPreparedBytes = 64 << 20
	// MaxKeptValues bounds the values of a run whose verdict a prepared statement keeps, since a verdict may keep them.
	MaxKeptValues = 4 << 10
	// LoginTimeout bounds the whole handshake.
	LoginTimeout = 10 * time.Second
)

// Limits bound one statement, or all the pages of one cursor.
type Limits struct {
	Rows, Bytes, ChangedRows int64
	Time                     time.Duration
	// IdleTransaction is how long a client may hold a transaction open without sending anything.
	IdleTransaction time.Duration
	// TakeRow, if it is set, is asked before each row that the other limits let through.
	TakeRow func() *Refusal
}

// A Meter counts what a statement has used.
type Meter struct {
	Rows, Bytes int64
	Time        time.Duration
}

// AddRow counts a row, or refuses it if it would pass a limit.
func (m *Meter) AddRow(limits *Limits, size int) *Refusal {
	switch {
	case m.Rows >= limits.Rows:
		return Refuse(RowLimit, "the result has more than %d rows; add a LIMIT, filter it or aggregate it", limits.Rows)
	case m.Bytes+int64(size) > limits.Bytes:
		return limits.TooManyBytes()
	case limits.TakeRow != nil:
		if refusal := limits.TakeRow(); refusal != nil {
			return refusal
		}
	}
	m.Rows++
	m.Bytes += int64(size)
	return nil
}

// TooManyBytes is the refusal of a result that passed Bytes.
func (l *Limits) TooManyBytes() *Refusal {
	return Refuse(ByteLimit, "the result is larger than %d bytes; select fewer rows or columns, or shorten long values", l.Bytes)
}

// TooSlow is the refusal of a statement that passed Time.
func (l *Limits) TooSlow() *Refusal {
	return Refuse(TimeLimit, "the statement ran for more than %s and was stopped; narrow it, or filter on an indexed column", l.Time)
}

// TooManyChanges is the refusal of a write that passed ChangedRows.
func (l *Limits) TooManyChanges(changed int64) *Refusal {
	return Refuse(ChangeLimit, "the statement changed %d rows, more than the %d allowed, and was rolled back; change them in smaller batches",
		changed, l.ChangedRows)
}

// TooIdle is the refusal that ends a session which passed IdleTransaction.
func (l *Limits) TooIdle() *Refusal {
	return Refuse(TimeLimit, "the transaction was idle for more than %s, so it was rolled back and the session closed; commit sooner",
		l.IdleTransaction)
}

// TooLong is the refusal of a message that was discarded unread.
func TooLong(what string, size, limit int) *Refusal {
	return Refuse(Unparsable, "%s of %d bytes is over the limit of %d MiB; split it", what, size, limit>>20)
}

// TooManyPrepared is the refusal of a prepared statement or cursor that the session has no room for.
func TooManyPrepared() *Refusal {
	return Refuse(RateLimit, "a session may keep %d prepared statements or cursors, with %d MiB of text and values; close some first",
		MaxPrepared, MaxPreparedBytes>>20)
}

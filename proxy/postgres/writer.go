package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	dialect "github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/roleapi/pglogin"
	"github.com/sqlward/sqlward/wire"
)

// A writer is the client of a script's session.
type writer struct {
	engine *Engine
	script *engine.Script
	conn   *pgconn.PgConn
	budget engine.Budget
}

// StandIn keeps what sqlward could not analyse away from the server, whose errors would tell of any name.
// An empty statement takes parameters of no type, so a driver sends each as it sees fit.
func (*Engine) StandIn(sql string, analysed bool) wire.StandIn {
	if analysed {
		return wire.StandIn{}
	}
	return wire.StandIn{SQL: ";", Params: slices.Max(append(dialect.Params(sql), 0))}
}

// ReplayedSettings are given at start-up.
func (*Engine) ReplayedSettings(change engine.Change) []wire.Setting {
	settings := []wire.Setting{{Name: "search_path", Value: change.SearchPath}}
	for _, setting := range change.Settings {
		settings = append(settings, wire.Setting{Name: strings.ToLower(setting.Name), Value: setting.Value})
	}
	return settings
}

// OpenWriter logs in to a script's session.
func (e *Engine) OpenWriter(ctx context.Context, script *engine.Script) (engine.Writer, error) {
	config, err := pglogin.Config(script.Conn, script.Role, script.Password, script.Database)
	if err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, errors.New(failure.Message)
	} else if err != nil {
		return nil, err
	}
	return &writer{engine: e, script: script, conn: conn}, nil
}

func (w *writer) Apply(ctx context.Context) error {
	if err := w.own(ctx, "BEGIN READ WRITE", engine.OrderBegin); err != nil {
		return err
	}
	err := w.runChange(ctx)
	if err == nil {
		return w.Commit(ctx)
	}
	if !needsNoTransaction(err) {
		return asRejection(err)
	}
	if err := w.own(ctx, "ROLLBACK", engine.OrderRollback); err != nil {
		return err
	}
	if err := w.own(ctx, "SET default_transaction_read_only = off", engine.OrderSetting); err != nil {
		return err
	}
	// A read that is sent as text gets no transaction around it. The server has just taken the text as one statement.
	w.script.ExpectChange(engine.OrderRead)
	return asRejection(w.conn.Exec(ctx, w.script.SQL).Close())
}

// needsNoTransaction recognises the error of VACUUM, CREATE INDEX CONCURRENTLY and the like, which have then done nothing.
// A function can raise the same code, but not from that routine.
func needsNoTransaction(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "25001" && failure.Routine == "PreventInTransactionBlock"
}

func (w *writer) runChange(ctx context.Context) error {
	values, types, formats := w.bindings()
	w.script.ExpectChange(*w.script.Statement.Order())
	_, err := w.conn.ExecParams(ctx, w.script.SQL, values, types, formats, nil).Close()
	return err
}

func (w *writer) bindings() (values [][]byte, types []uint32, formats []int16) {
	params := w.script.Params
	values, types, formats = make([][]byte, len(params)), make([]uint32, len(params)), make([]int16, len(params))
	for i, param := range params {
		if types[i] = param.Type; !param.Null {
			values[i] = append([]byte{}, param.Value...)
		}
		if param.Binary {
			formats[i] = 1
		}
	}
	return values, types, formats
}

func (w *writer) Commit(ctx context.Context) error { return w.own(ctx, "COMMIT", engine.OrderCommit) }

func (w *writer) Close() {
	ctx := context.Background() // the session has its own time limit
	if w.conn.TxStatus() != 'I' {
		_ = w.own(ctx, "ROLLBACK", engine.OrderRollback) // closing rolls back too, but frees the locks later
	}
	_ = w.conn.Close(ctx)
}

func (w *writer) own(ctx context.Context, sql string, order wire.Order) error {
	w.script.ExpectOwn(sql, order)
	return asRejection(w.conn.Exec(ctx, sql).Close())
}

// asRejection turns an error that the session lives on after into a Rejection.
func asRejection(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok || failure.SeverityUnlocalized != "ERROR":
		return err
	case failure.Code == "40001":
		return engine.ErrConflict
	}
	return engine.Reject(failure.Message, "SQLSTATE "+failure.Code)
}

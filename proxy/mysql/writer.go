package mysql

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/wire"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// A writer is the client of a script's session, which ends with the context that it was opened in.
type writer struct {
	script *engine.Script
	conn   *client.Conn
	budget engine.Budget
}

// StandIn is always needed, since a read-only session may not even prepare a write.
func (*Engine) StandIn(sql string, _ bool) wire.StandIn {
	return wire.StandIn{SQL: dialect.StandIn(sql)}
}

// ReplayedSettings are none, since a login carries none. The writer sets them.
func (*Engine) ReplayedSettings(engine.Change) []wire.Setting { return nil }

// OpenWriter logs in to a script's session.
func (*Engine) OpenWriter(ctx context.Context, script *engine.Script) (engine.Writer, error) {
	dial := func(context.Context, string, string) (net.Conn, error) { return script.Conn, nil }
	conn, err := client.ConnectWithDialer(ctx, "tcp", "sqlward", script.Role, script.Password, "", dial)
	if failure, ok := errors.AsType[*mysql.MyError](err); ok {
		return nil, errors.New(failure.Message)
	} else if err != nil {
		return nil, err
	}
	w := &writer{script: script, conn: conn}
	assignments := []string{"sql_select_limit = 18446744073709551615"}
	for _, setting := range script.Settings {
		value := setting.Value
		if _, err := strconv.ParseUint(value, 10, 64); err != nil {
			value = textLiteral([]byte(value))
		}
		assignments = append(assignments, setting.Name+" = "+value)
	}
	if err := w.own("SET SESSION "+strings.Join(assignments, ", "), engine.OrderSetting); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func textLiteral(text []byte) string { return "_utf8mb4 x'" + hex.EncodeToString(text) + "'" }

func (w *writer) Apply(context.Context) error {
	order := *w.script.Statement.Order()
	if w.script.Unanalysed && dialect.MayChangeRows(w.script.SQL) {
		order.Steps = nil // it is then counted as a write, and not sent bare as DDL is
	}
	_, err := w.runChange(order)
	if rejection, ok := errors.AsType[engine.Rejection](err); ok && w.script.Unanalysed {
		return rejection + "; the server can't roll back every statement, so a part of it may have taken effect"
	}
	return err
}

// runChange gives the server's count of affected rows.
func (w *writer) runChange(order wire.Order) (uint64, error) {
	w.script.ExpectChange(order)
	return w.execute(w.script.SQL, w.script.Params, dropRow)
}

// checkPlan keeps a change that the scan guard would stop from having its rows read and locked first.
func (w *writer) checkPlan() error {
	if !w.script.Verdict.NeedsPlan {
		return nil
	}
	w.script.ExpectPlan()
	if _, err := w.execute(w.script.SQL, w.script.Params, dropRow); !errors.Is(err, engine.Rejection(engine.ErrPlanned.Error())) {
		return err
	}
	return nil
}

func dropRow([]mysql.FieldValue) error { return nil }

func (w *writer) Commit(context.Context) error { return w.own("COMMIT", engine.OrderCommit) }

func (w *writer) Close() {
	_ = w.own("ROLLBACK", engine.OrderRollback) // closing rolls back too, but frees the locks later
	hangUp(w.conn)
}

func (w *writer) own(sql string, order wire.Order) error {
	w.script.ExpectOwn(sql, order)
	_, err := w.conn.Execute(sql)
	return asRejection(err)
}

// read runs a query whose columns are all strings.
func (w *writer) read(sql string, params ...proposal.Param) (rows []engine.Row, err error) {
	w.script.ExpectOwn(sql, engine.OrderRead)
	var tooLarge error
	_, err = w.execute(sql, params, func(cells []mysql.FieldValue) error {
		values := make([][]byte, len(cells))
		for i := range cells {
			if cells[i].Type != mysql.FieldValueTypeNull {
				values[i] = append([]byte{}, cells[i].AsString()...)
			}
		}
		var row engine.Row
		if row, tooLarge = w.budget.Keep(values); tooLarge == nil {
			rows = append(rows, row)
		}
		return nil // the rest must be read, for the session to go on
	})
	if rejection, ok := errors.AsType[engine.Rejection](err); ok && !isContention(rejection) {
		return nil, engine.NoDryRun("reading the statement's rows failed: " + rejection.Error())
	}
	return rows, cmp.Or(err, tooLarge)
}

// isContention is true of the errors that the change itself would have met, in waiting for the same rows.
func isContention(r engine.Rejection) bool {
	return r == engine.ErrConflict || strings.HasPrefix(string(r), "sqlward: "+string(wire.TimeLimit))
}

func (w *writer) execute(sql string, params []proposal.Param, visit client.SelectPerRowCallback) (affected uint64, err error) {
	var result mysql.Result
	if len(params) == 0 {
		err = w.conn.ExecuteSelectStreaming(sql, &result, visit, nil)
		return result.AffectedRows, asRejection(err)
	}
	prepared, err := w.conn.Prepare(sql)
	if err != nil {
		return 0, asRejection(err)
	}
	if prepared.ParamNum() != len(params) {
		return 0, engine.Rejection(fmt.Sprintf("the statement has %d parameters, and %d values", prepared.ParamNum(), len(params)))
	}
	args := make([]any, len(params))
	for i, param := range params {
		args[i] = argument(param)
	}
	err = prepared.ExecuteSelectStreaming(&result, visit, nil, args...)
	return result.AffectedRows, asRejection(err)
}

// asRejection turns an error that the session lives on after into a Rejection.
func asRejection(err error) error {
	const connectionException = "08"
	failure, ok := errors.AsType[*mysql.MyError](err)
	switch {
	case !ok || strings.HasPrefix(failure.State, connectionException) || protocol.HangsUpAfter(failure.Code):
		return err
	case failure.Code == mysql.ER_LOCK_DEADLOCK, failure.Code == mysql.ER_CHECKREAD:
		return engine.ErrConflict
	}
	return engine.Reject(failure.Message, fmt.Sprint("error ", failure.Code))
}

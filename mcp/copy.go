package mcp

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// maxParams is as many as either protocol can count.
const maxParams = 1<<16 - 1

type noRowsAnswer struct {
	Status string `json:"status"`
	Table  string `json:"table"`
	Rows   int64  `json:"rows"`
}

func copyData(ctx context.Context, c *call) ([]byte, error) {
	to, into, err := c.destination(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := c.rowsToCopy(ctx)
	if err != nil {
		return nil, err
	}
	insert, err := insertStatement(into, rows)
	if err != nil {
		return nil, err
	}
	if len(rows.rows) == 0 {
		return roleapi.Encode(noRowsAnswer{Status: "no_rows", Table: into.sqlName()})
	}
	return c.change(ctx, to, insert, into.sqlName())
}

func (c *call) destination(ctx context.Context) (target, table, error) {
	to := target{connection: c.connection, database: c.ToDatabase, access: roleapi.ChangesOnly}
	if c.ToConnection != "" {
		var err error
		if to.connection, err = c.connectionNamed(c.ToConnection); err != nil {
			return to, table{}, err
		}
	}
	if to.connection == c.connection && to.database == "" {
		to.database = c.Database
	}
	// A write goes to the database that was named or the default, never to one where a search found the name.
	database, err := c.openDatabase(ctx, to.connection, to.database)
	if err != nil {
		return to, table{}, err
	}
	into, err := catalog{database}.find(c.Table)
	return to, into, err
}

func (c *call) rowsToCopy(ctx context.Context) (*grid, error) {
	rows := &grid{}
	err := c.read(ctx, c.SQL, rows)
	switch {
	case errors.Is(err, errSinkFull):
		return nil, roleapi.Refuse(roleapi.ByteLimit, "nothing was copied, since the rows take more than %d MiB; copy them in smaller ranges", maxGridBytes>>20)
	case leftRowsOut(err):
		return nil, fmt.Errorf("%w\nNothing was copied, since the result would be truncated; copy it in smaller ranges", err)
	case err != nil:
		return nil, err
	}
	for _, column := range rows.columns {
		if column.masked {
			return nil, roleapi.Refuse(roleapi.SensitiveUse, "nothing was copied: %s is masked, so only stand-ins would be stored; leave it out", column.name)
		}
	}
	if width := len(rows.columns); len(rows.rows)*width > maxParams {
		return nil, roleapi.Refuse(roleapi.RowLimit, "nothing was copied: one INSERT takes %d values; copy at most %d rows at a time", maxParams, maxParams/width)
	}
	return rows, nil
}

func insertStatement(into table, rows *grid) (statement, error) {
	names, err := insertColumns(into, rows.columns)
	if err != nil {
		return statement{}, err
	}
	d := into.database.dialect
	var params []param
	tuples := make([]string, len(rows.rows))
	placeholders := make([]string, len(names))
	for i, cells := range rows.rows {
		for j, cell := range cells {
			value, err := paramOf(rows.columns[j].kind, cell)
			if err != nil {
				return statement{}, err
			}
			params = append(params, value)
			placeholders[j] = d.placeholder(len(params))
		}
		tuples[i] = "(" + strings.Join(placeholders, ",") + ")"
	}
	sql := fmt.Sprintf("INSERT INTO %s.%s (%s) VALUES %s",
		d.quote(into.Schema), d.quote(into.Relation), strings.Join(names, ", "), strings.Join(tuples, ","))
	return statement{sql: sql, params: params}, nil
}

// insertColumns gives the quoted name of the table's column for each column of the query.
func insertColumns(into table, columns []column) ([]string, error) {
	names := make([]string, len(columns))
	for i, from := range columns {
		to, found := into.Columns.Find(func(c roleapi.Column) bool { return c.Name == from.name })
		if !found {
			to, found = into.Columns.Find(func(c roleapi.Column) bool { return strings.EqualFold(c.Name, from.name) })
		}
		if !found {
			return nil, roleapi.Refuse(roleapi.UnknownName, "%s has no column %q; use AS to name it after one of: %s",
				into.sqlName(), from.name, strings.Join(into.columnNames(), ", "))
		}
		names[i] = into.database.dialect.quote(to.Name)
	}
	return names, nil
}

func paramOf(kind valueKind, cell []byte) (param, error) {
	switch {
	case cell == nil:
		return param{}, nil
	case kind == kindBool:
		return param{kind, strconv.AppendBool(nil, string(cell) == "t")}, nil
	case kind == kindBytes:
		raw, err := hex.AppendDecode([]byte{}, cell[min(len(`\x`), len(cell)):])
		return param{kind, raw}, err
	}
	return param{kind, cell}, nil
}

package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// A call is one use of a tool.
type call struct {
	arguments
	*link
	role *roleapi.Role
	tag  roleapi.Tag
	// connection is the one that the arguments name, if the tool needs one.
	connection roleapi.Connection
	derived    *derivedCache
	dialog     *dialog
	// receipts signs the ids of changes that needed no proposal.
	receipts signer
	// held is the refusal that made a proposal of its change. The agent gets an answer all the same.
	held error
	// buffer is empty space for the answer.
	buffer []byte
}

func (c *call) run(ctx context.Context, t *tool, given jsontext.Value) ([]byte, error) {
	if err := t.decode(given, &c.arguments); err != nil {
		return nil, err
	}
	if c.dialog != nil && c.dialog.answer != nil {
		return c.dialog.settle(ctx, c)
	}
	if slices.ContainsFunc(t.parameters, func(p parameter) bool { return p.name == connectionParameter.name }) {
		var err error
		if c.connection, err = c.connectionNamed(c.Connection); err != nil {
			return nil, err
		}
	}
	answer, err := t.run(ctx, c)
	if errors.Is(err, context.Canceled) {
		err = errCancelled
	}
	if errors.Is(err, roleapi.ErrUnreachable) || errors.Is(err, errSessionLost) || errors.Is(err, errCancelled) {
		return nil, fmt.Errorf("sqlward: no write happened, and it is safe to call again: %w", err)
	}
	return answer, err
}

func (c *call) connectionNamed(name string) (roleapi.Connection, error) {
	all := c.role.Connections
	if name == "" && len(all) == 1 {
		return all[0], nil
	}
	for _, connection := range all {
		if connection.Name == name {
			return connection, nil
		}
	}
	if name == "" {
		return roleapi.Connection{}, fmt.Errorf("pass connection; role %s has: %s", c.role.Name, connectionList(c.role))
	}
	return roleapi.Connection{}, roleapi.Refuse(roleapi.UnknownName, "no connection %q; role %s has: %s", name, c.role.Name, connectionList(c.role))
}

// read runs a read on the call's database, with the call's parameters.
func (c *call) read(ctx context.Context, sql string, sink rowSink) error {
	to := target{connection: c.connection, database: c.Database, access: roleapi.QueryOnly}
	_, err := c.pool.run(ctx, to, c.tag, c.statement(ctx, sql), sink)
	return err
}

func (c *call) statement(ctx context.Context, sql string) statement {
	return statement{sql: sql, params: c.Params, typeName: func(id uint32) string { return c.typeName(ctx, id) }}
}

// typeName names a PostgreSQL type. One that is not built in is named after the granted columns that have it.
func (c *call) typeName(ctx context.Context, id uint32) string {
	if name := postgresTypeName(id); name != "" {
		return name
	}
	if schema, err := c.api.Schema(ctx, c.connection.Name, c.Database); err == nil && schema.TypeNames[id] != "" {
		return schema.TypeNames[id]
	}
	return "oid:" + strconv.FormatUint(uint64(id), 10)
}

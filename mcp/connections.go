package mcp

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/conc"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// openPatience keeps one connection that does not answer from holding up the list.
const openPatience = 5 * time.Second

type connectionsAnswer struct {
	Role        string            `json:"role"`
	Limits      limitsEntry       `json:"limits"`
	Connections []connectionEntry `json:"connections"`
}

type limitsEntry struct {
	Rows        int64  `json:"rows"`
	Bytes       int64  `json:"bytes"`
	Time        string `json:"time"`
	ScanRows    int64  `json:"scan_rows"`
	ChangedRows int64  `json:"changed_rows"`
}

type connectionEntry struct {
	roleapi.Connection
	Databases []string `json:"databases,omitempty"`
	// Tables counts those that a statement can reach without naming another database.
	Tables int    `json:"tables,omitzero"`
	Error  string `json:"error,omitempty"`
}

func listConnections(ctx context.Context, c *call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, openPatience)
	defer cancel()
	entries := make([]connectionEntry, len(c.role.Connections))
	var opening conc.WaitGroup // it brings a panic back to this goroutine, which survives one
	for i, connection := range c.role.Connections {
		opening.Go(func() { entries[i] = c.connectionEntry(ctx, connection) })
	}
	opening.Wait()
	l := c.role.Limits
	limits := limitsEntry{Rows: l.Rows, Bytes: l.Bytes, Time: time.Duration(l.Time).String(), ScanRows: l.ScanRows, ChangedRows: l.ChangedRows}
	return roleapi.Encode(connectionsAnswer{Role: c.role.Name, Limits: limits, Connections: entries})
}

func (c *call) connectionEntry(ctx context.Context, connection roleapi.Connection) connectionEntry {
	entry := connectionEntry{Connection: connection}
	schema, err := c.api.Schema(ctx, connection.Name, "")
	if err == nil {
		entry.Tables = len(schema.Tables)
		entry.Databases, err = c.api.Databases(ctx, connection.Name)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		entry.Error = "the database did not answer within " + openPatience.String()
	case err != nil:
		entry.Error = err.Error()
	}
	return entry
}

func listDatabases(ctx context.Context, c *call) ([]byte, error) {
	names, err := c.api.Databases(ctx, c.connection.Name)
	if err != nil {
		return nil, err
	}
	return roleapi.Encode(map[string][]string{"databases": names})
}

type sessionsAnswer struct {
	Sessions []jsontext.Value `json:"sessions"`
	paging
}

func listSessions(ctx context.Context, c *call) ([]byte, error) {
	sessions, err := c.api.Sessions(ctx, c.connection.Name)
	if err != nil {
		return nil, err
	}
	entries, next, err := page(sessions, c.Offset, func(s roleapi.Session) roleapi.Session { return s })
	if err != nil {
		return nil, err
	}
	return roleapi.Encode(sessionsAnswer{entries, next})
}

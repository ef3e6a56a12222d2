package twin_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// An answer is everything that a client received for a script.
type answer struct {
	// results has a line for each description, row and command tag, and remarks one for each error, notice and warning.
	results, remarks []string
	// failure is the message of the first error.
	failure string
}

func (a *answer) fail(message, details string) {
	a.remarks = append(a.remarks, message+" "+details)
	if a.failure == "" {
		a.failure = message
	}
}

// refusal gives the code with which sqlward refused, if it did.
func (a *answer) refusal() string {
	rest, refused := strings.CutPrefix(a.failure, "sqlward: ")
	if !refused {
		return ""
	}
	code, _, _ := strings.Cut(rest, ":")
	return code
}

// A session adds what it receives to an answer. An error means that it is lost.
type session interface {
	send(ctx context.Context, s statement, by route, into *answer) error
	close()
}

// silence is how long a session may give no answer before it counts as lost. It is above the roles' time limit.
const silence = 30 * time.Second

func connect(ctx context.Context, db *testdb.Database) (session, error) {
	if db.Server.Kind.IsPostgres() {
		conn, err := pgconn.Connect(ctx, db.URL())
		return postgresSession{conn}, err
	}
	user, password := db.Login()
	conn, err := client.Connect(db.Addr(), user, password, db.Name, func(c *client.Conn) error {
		c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF) // with it, this library drops the count of warnings
		return nil
	})
	return mysqlSession{conn}, err
}

type postgresSession struct{ conn *pgconn.PgConn }

func (p postgresSession) close() { _ = p.conn.Close(context.Background()) }

func (p postgresSession) send(_ context.Context, s statement, by route, into *answer) error {
	if err := p.conn.Conn().SetDeadline(time.Now().Add(silence)); err != nil {
		return err
	}
	wire := p.conn.Frontend()
	for _, message := range postgresRequest(s, by) {
		wire.Send(message)
	}
	if err := wire.Flush(); err != nil {
		return err
	}
	for {
		message, err := wire.Receive()
		if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			into.fail(m.Message, fmt.Sprintf("%+v", *m))
		case *pgproto3.NoticeResponse:
			into.remarks = append(into.remarks, fmt.Sprintf("%+v", *m))
		case *pgproto3.DataRow:
			into.results = append(into.results, joinCells(m.Values))
		case *pgproto3.CopyData:
			// The header of the binary format comes with whichever row is first.
			into.results = append(into.results, strings.TrimPrefix(string(m.Data), copyHeader))
		case *pgproto3.ReadyForQuery:
			into.results = append(into.results, "ready "+string(m.TxStatus))
			return nil
		default:
			encoded, err := m.Encode(nil)
			if err != nil {
				return err
			}
			into.results = append(into.results, string(encoded))
		}
	}
}

const copyHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func postgresRequest(s statement, by route) []pgproto3.FrontendMessage {
	if by == asText {
		return []pgproto3.FrontendMessage{&pgproto3.Query{String: s.sql}}
	}
	parse, bind := &pgproto3.Parse{Query: s.sql}, &pgproto3.Bind{}
	for _, param := range s.params {
		bind.Parameters = append(bind.Parameters, []byte(param))
	}
	if by == prepared || !strings.HasPrefix(s.sql, "SELECT") {
		return []pgproto3.FrontendMessage{parse, &pgproto3.Describe{ObjectType: 'S'}, bind, &pgproto3.Execute{}, &pgproto3.Sync{}}
	}
	bind.ResultFormatCodes = []int16{1}
	return []pgproto3.FrontendMessage{parse, bind, &pgproto3.Execute{MaxRows: 2}, &pgproto3.Execute{}, &pgproto3.Sync{}}
}

func joinCells(cells [][]byte) string {
	var row strings.Builder
	for _, cell := range cells {
		if row.WriteByte('|'); cell == nil {
			row.WriteString("NULL")
		}
		row.Write(cell)
	}
	return row.String()
}

type mysqlSession struct{ conn *client.Conn }

func (m mysqlSession) close() { _ = m.conn.Close() }

func (m mysqlSession) send(_ context.Context, s statement, by route, into *answer) error {
	if err := m.conn.SetDeadline(time.Now().Add(silence)); err != nil {
		return err
	}
	var result mysql.Result
	err := m.stream(s, by, &result, &into.results)
	if failure, ok := errors.AsType[*mysql.MyError](err); ok {
		into.fail(failure.Message, fmt.Sprint(failure.Code, failure.State))
		if into.refusal() != "" {
			return nil
		}
	} else if err != nil {
		return err
	} else {
		into.results = append(into.results, fmt.Sprint("ok ", result.AffectedRows, result.InsertId, result.StatusMessage))
		if result.Warnings == 0 {
			return nil
		}
	}
	err = m.stream(statement{sql: "SHOW WARNINGS"}, asText, &mysql.Result{}, &into.remarks)
	if tooMany, ok := errors.AsType[*mysql.MyError](err); ok {
		into.remarks = append(into.remarks, tooMany.Message)
		return nil
	}
	return err
}

// stream keeps the rows that come before an error too.
func (m mysqlSession) stream(s statement, by route, result *mysql.Result, lines *[]string) error {
	onRow := func(row []mysql.FieldValue) error {
		var line strings.Builder
		for i := range row {
			line.WriteString("|" + row[i].String())
		}
		*lines = append(*lines, line.String())
		return nil
	}
	onColumns := func(described *mysql.Result) error {
		for _, field := range described.Fields {
			*lines = append(*lines, string(field.Data))
		}
		return nil
	}
	if by == asText || s.sql == "BEGIN" { // MySQL cannot prepare that, and the write after it would commit
		return m.conn.ExecuteSelectStreaming(s.sql, result, onRow, onColumns)
	}
	handle, err := m.conn.Prepare(s.sql)
	if err != nil {
		return err
	}
	defer handle.Close()
	params := make([]any, len(s.params))
	for i, param := range s.params {
		params[i] = param
		if number, err := strconv.Atoi(param); err == nil {
			params[i] = number
		}
	}
	return handle.ExecuteSelectStreaming(result, onRow, onColumns, params...)
}

type mcpSession struct {
	client *mcpclient.Client
	twin   twin
}

func connectMCP(ctx context.Context, addr string, as role, w twin) (session, error) {
	bearer := transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + harness.Secret(string(as))})
	agent, err := mcpclient.NewStreamableHttpClient("http://"+addr+"/mcp", bearer)
	if err != nil {
		return nil, err
	}
	_, err = agent.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
		ProtocolVersion: "2025-06-18", ClientInfo: mcp.Implementation{Name: "twin", Version: "1"},
	}})
	return mcpSession{agent, w}, err
}

func (m mcpSession) close() { _ = m.client.Close() }

func (m mcpSession) send(ctx context.Context, s statement, _ route, into *answer) error {
	tool, arguments := "query", map[string]any{"connection": m.twin.name(), "sql": s.sql, "params": append([]string{}, s.params...)}
	if start := strings.Index(s.sql, "SELECT"); strings.HasPrefix(s.sql, "EXPLAIN") && start > 0 {
		tool, arguments["sql"] = "explain", s.sql[start:]
	}
	result, err := m.client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}})
	if err != nil {
		return err
	}
	for _, content := range result.Content {
		if said := mcp.GetTextFromContent(content); result.IsError {
			into.fail(said, "")
		} else {
			into.results = append(into.results, strings.Split(rowsApart.Replace(said), "\n")...)
		}
	}
	return nil
}

// rowsApart puts each row of a query's JSON on its own line.
var rowsApart = strings.NewReplacer("[[", "\n", "],[", "\n", "]]", "\n")

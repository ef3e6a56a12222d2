package mcp

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// maxAnswerBytes bounds the text of a query's answer.
const maxAnswerBytes = 256 << 10

// maxTypeName is the room kept for each type name that has to be looked up after the rows.
const maxTypeName = 160

func query(ctx context.Context, c *call) ([]byte, error) {
	answer := &queryAnswer{text: c.buffer}
	err := c.read(ctx, c.SQL, answer)
	truncated := leftRowsOut(err)
	if err != nil && !truncated {
		return nil, withBetterTool(err)
	}
	if answer.headLength == 0 {
		answer.start(nil)
	}
	if slices.ContainsFunc(answer.columns, func(c column) bool { return c.typeName == "" }) {
		for i, column := range answer.columns {
			answer.columns[i].typeName = c.typeName(ctx, column.typeID)
		}
		answer.text = slices.Replace(answer.text, 0, answer.headLength, appendHead(nil, answer.columns)...)
	}
	return append(strconv.AppendBool(append(answer.text, `],"truncated":`...), truncated), '}'), nil
}

// betterTools says, by a refusal's code, which tool does what the query could not.
var betterTools = map[roleapi.Code]string{
	roleapi.ApprovalRequired: "send it with propose_change",
	roleapi.TableDenied:      "list_tables, search_schema and describe_table show what is granted",
}

func withBetterTool(err error) error {
	if code, _ := roleapi.RefusalOf(err); betterTools[code] != "" {
		return fmt.Errorf("%w; %s", err, betterTools[code])
	}
	return err
}

// A queryAnswer is a sink that appends each row straight to the answer's JSON.
type queryAnswer struct {
	text    []byte
	columns []column
	// headLength is where the rows start in text, and room is where they must end.
	headLength, room int
}

func (a *queryAnswer) start(columns []column) {
	a.columns, a.text = columns, appendHead(a.text[:0], columns)
	a.headLength, a.room = len(a.text), maxAnswerBytes-len(`],"truncated":false}`)
	for _, c := range columns {
		if c.typeName == "" {
			a.room -= maxTypeName
		}
	}
}

func (a *queryAnswer) row(cells [][]byte) bool {
	text := a.text
	if len(text) > a.headLength {
		text = append(text, ',')
	}
	text = append(text, '[')
	for i, cell := range cells {
		if len(text)+len(cell) > a.room {
			return false
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = appendValue(text, a.columns[i].kind, cell)
	}
	if len(text) >= a.room {
		return false
	}
	text = append(text, ']')
	a.text = text
	return true
}

func appendHead(text []byte, columns []column) []byte {
	text = append(text, `{"columns":[`...)
	for i, c := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendString(append(text, `{"name":`...), c.name)
		text = appendString(append(text, `,"type":`...), c.typeName)
		if c.masked {
			text = append(text, `,"masked":true`...)
		}
		text = append(text, '}')
	}
	return append(text, `],"rows":[`...)
}

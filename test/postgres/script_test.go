package postgres_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A script in testdata lists protocol messages, one a line, under a title that starts with ==. It is played to the
// bare server, which supplies the expected replies, and to sqlward, both whole and one byte at a time.
//
//	Query SQL | Parse NAME SQL | Bind PORTAL NAME VALUE… | Describe S|P NAME | Execute PORTAL [ROWS] | Close S|P NAME
//	Sync | Flush | CopyData TEXT | CopyDone | FunctionCall OID
//	Await TYPE   sends what came before, and reads up to a reply of that type
//	Skipped …    a message that will get no ReadyForQuery
//
// A name of - is the unnamed one. {{a|b}} is a for sqlward, and b for the bare server: a statement that sqlward
// refuses or masks, and one that the server itself fails or answers alike. A refusal matches any error.
func TestScriptsGetTheServersOwnReplies(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.script")
	if len(files) == 0 {
		t.Fatal("no scripts")
	}
	onEach(t, "", func(t *testing.T, s stage) {
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, script := range strings.Split(string(text), "== ")[1:] {
				title, lines, _ := strings.Cut(script, "\n")
				t.Run(filepath.Base(file)+"/"+title, func(t *testing.T) { s.compareReplies(t, lines) })
			}
		}
	})
}

var alternatives = regexp.MustCompile(`\{\{(.*?)\|(.*?)\}\}`)

func (s stage) compareReplies(t *testing.T, script string) {
	t.Helper()
	expected := s.play(t, s.db.URL(), alternatives.ReplaceAllString(script, "$2"), false)
	roles := []string{"writer"}
	if !strings.Contains(script, "INSERT") && !strings.Contains(script, "UPDATE") {
		roles = append(roles, "reader")
	}
	for _, role := range roles {
		for _, trickle := range []bool{false, true} {
			got := s.play(t, s.URL(s.db, role), alternatives.ReplaceAllString(script, "$1"), trickle)
			for i := range min(len(got), len(expected)) {
				if strings.HasPrefix(got[i], "Refusal") && strings.HasPrefix(expected[i], "ErrorResponse") {
					got[i] = expected[i]
				}
			}
			if a, b := strings.Join(got, "\n"), strings.Join(expected, "\n"); a != b {
				t.Fatalf("as %s, one byte at a time: %t\nsqlward:\n%s\n\nthe server:\n%s", role, trickle, a, b)
			}
		}
	}
}

// trickler sends each byte in a packet of its own.
type trickler struct{ net.Conn }

func (c trickler) Write(data []byte) (int, error) {
	for i := range data {
		if _, err := c.Conn.Write(data[i : i+1]); err != nil {
			return i, err
		}
	}
	return len(data), nil
}

// play gives the replies to a script, and then what it left in the table notes.
func (s stage) play(t *testing.T, url, script string, trickle bool) (replies []string) {
	t.Helper()
	conn := mustDial(t, url).Conn()
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	if trickle {
		conn = trickler{conn}
	}
	frontend, unready := pgproto3.NewFrontend(conn, conn), 0
	readUntil := func(done func(reply string) bool) {
		err := frontend.Flush()
		for reply := ""; !done(reply); {
			var message pgproto3.BackendMessage
			if err == nil {
				message, err = frontend.Receive()
			}
			if err != nil {
				t.Fatalf("%v, after:\n%s", err, strings.Join(replies, "\n"))
			}
			if reply = render(message); strings.HasPrefix(reply, "ReadyForQuery") {
				unready--
			}
			if reply != "" {
				replies = append(replies, reply)
			}
		}
	}
	for _, line := range append(strings.Split(strings.TrimSpace(script), "\n"), "Query ROLLBACK") {
		if kind, awaited := strings.CutPrefix(line, "Await "); awaited {
			readUntil(func(reply string) bool {
				return strings.HasPrefix(reply, kind) || kind == "ErrorResponse" && strings.HasPrefix(reply, "Refusal")
			})
			continue
		}
		frontend.Send(messageOf(t, strings.TrimPrefix(line, "Skipped ")))
		if verb, _, _ := strings.Cut(line, " "); verb == "Query" || verb == "Sync" || verb == "FunctionCall" {
			unready++
		}
	}
	readUntil(func(string) bool { return unready == 0 })
	return append(replies, fmt.Sprint(s.db.Rows(t, "WITH gone AS (DELETE FROM notes RETURNING *) SELECT * FROM gone ORDER BY id")))
}

func messageOf(t *testing.T, line string) pgproto3.FrontendMessage {
	t.Helper()
	verb, rest, _ := strings.Cut(line, " ")
	words := append(strings.Fields(rest), "")
	name := func(i int) string { return strings.TrimPrefix(words[i], "-") }
	number := func(i int) uint32 { n, _ := strconv.ParseUint(words[i], 10, 32); return uint32(n) }
	switch verb {
	case "Query":
		return &pgproto3.Query{String: rest}
	case "Parse":
		return &pgproto3.Parse{Name: name(0), Query: strings.TrimPrefix(rest, words[0])}
	case "Bind":
		bind := &pgproto3.Bind{DestinationPortal: name(0), PreparedStatement: name(1)}
		for _, value := range words[2 : len(words)-1] {
			bind.Parameters = append(bind.Parameters, []byte(value))
		}
		return bind
	case "Describe":
		return &pgproto3.Describe{ObjectType: rest[0], Name: name(1)}
	case "Execute":
		return &pgproto3.Execute{Portal: name(0), MaxRows: number(1)}
	case "Close":
		return &pgproto3.Close{ObjectType: rest[0], Name: name(1)}
	case "Sync":
		return &pgproto3.Sync{}
	case "Flush":
		return &pgproto3.Flush{}
	case "CopyData":
		return &pgproto3.CopyData{Data: []byte(rest)}
	case "CopyDone":
		return &pgproto3.CopyDone{}
	case "FunctionCall":
		return &pgproto3.FunctionCall{Function: number(0)}
	}
	t.Fatalf("unknown message in %q", line)
	return nil
}

// render gives what must agree between the two servers.
func render(message pgproto3.BackendMessage) string {
	kind := strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		if strings.HasPrefix(m.Message, "sqlward: ") {
			return "Refusal " + m.Message
		}
		return kind + " " + m.Code
	case *pgproto3.NoticeResponse:
		return kind + " " + m.Code
	case *pgproto3.RowDescription:
		for _, field := range m.Fields {
			kind += fmt.Sprintf(" %s:%d", field.Name, field.DataTypeOID)
		}
		return kind
	case *pgproto3.ParameterStatus:
		return "" // the two sessions start from different values
	}
	encoded, _ := message.Encode(nil)
	return fmt.Sprintf("%s %q", kind, encoded[5:])
}

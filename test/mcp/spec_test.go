package mcp_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/sqlward/sqlward/test/testdb"
)

// postText sends a body as it is. Headers are pairs of name and value, and an empty value removes one.
func (a *httpAgent) postText(t *testing.T, body string, headers ...string) (int, string) {
	t.Helper()
	request, err := a.newRequest(t.Context(), args{"method": "tools/call", "params": args{"name": "query"}})
	if err != nil {
		t.Fatal(err)
	}
	request.Body, request.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	response := fetch(t, request)
	return response.Status, response.Body
}

func queryText(id any, sql string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":"query","arguments":{"sql":%q}}}`, id, sql)
}

func TestShortcutAnswersAsTheLibraryDoes(t *testing.T) {
	const (
		modern       = mcpgo.ProtocolVersion20260728
		revision     = `"io.modelcontextprotocol/protocolVersion":"` + modern + `"`
		capabilities = `,"io.modelcontextprotocol/clientCapabilities":`
		// viaLibrary is a type that the shortcut leaves alone.
		viaLibrary = "application/json; via=library"
	)
	p := startShop(t)
	for _, c := range []struct {
		revision, old, changed, meta string
		headers                      []string
		runs                         bool
	}{
		{runs: true},
		{old: `"id":1`, changed: `"id":"\u0061"`, runs: true},
		{old: `"id":1`, changed: `"id":1.0`, runs: true},
		{old: `"id":1`, changed: `"id":9007199254740993`, runs: true},
		{old: `"id":1`, changed: `"id":null`},
		{old: `"id":1`, changed: `"id":true`},
		{old: `"id":1,`},
		{old: `"id":1`, changed: `"id":1,"id":2`},
		{old: `"id":1`, changed: `"id":1,"result":{}`},
		{old: `"2.0"`, changed: `"1.0"`},
		{old: `"method"`, changed: `"Method"`},
		{old: `"name":"query"`, changed: `"name":"list_tables","name":"query"`},
		{old: `"name":"query"`, changed: `"NAME":"query"`},
		{old: `"query"`, changed: `"no_such_tool"`},
		{old: `"sql"`, changed: `"sql":"SELECT 0","sql"`},
		{old: `+ 1`, changed: `+ 1 -- \ud800`},
		{old: `+ 1`, changed: `+ 1 FROM vault`},
		{old: `}}}`, changed: `}}} {}`},
		{meta: `"progressToken":7,"vendor/key":[1]`, runs: true},
		{meta: revision + capabilities + "{}"},
		{headers: []string{"Mcp-Protocol-Version", "", "Mcp-Session-Id", ""}, runs: true},
		{revision: modern, meta: revision + capabilities + `{"elicitation":{}},"io.modelcontextprotocol/clientInfo":{"name":"a","version":"1"}`, runs: true},
		{revision: modern, meta: revision + capabilities + "{}", headers: []string{"Mcp-Session-Id", "ignored"}, runs: true},
		{revision: modern, meta: revision + capabilities + "{}", old: `+ 1`, changed: `+ 1 FROM vault`},
		{revision: modern},
		{revision: modern, meta: revision},
		{revision: modern, meta: revision + capabilities + "null"},
		{revision: modern, meta: revision + capabilities + `{"roots":1}`},
		{revision: modern, meta: revision + capabilities + "{}", headers: []string{"Mcp-Method", "tools/list"}},
		{revision: modern, meta: revision + capabilities + "{}", headers: []string{"Mcp-Name", "list_tables"}},
		{revision: modern, meta: revision + capabilities + "{}", headers: []string{"Mcp-Name", ""}},
		{revision: modern, meta: revision + capabilities + "{}", headers: []string{"Last-Event-Id", "1"}, runs: true},
		{revision: modern, meta: revision + capabilities + "{}", headers: []string{"Mcp-Protocol-Version", "2099-01-01"}},
	} {
		a := overHTTP(t, cmp.Or(c.revision, usualRevision), p.MCPAddr, "analyst")
		body := strings.Replace(queryText(1, "SELECT 41 + 1"), c.old, c.changed, 1)
		if c.meta != "" {
			body = strings.Replace(body, `"params":{`, `"params":{"_meta":{`+c.meta+`},`, 1)
		}
		gotStatus, got := a.postText(t, body, c.headers...)
		wantStatus, want := a.postText(t, body, append(c.headers, "Content-Type", viaLibrary)...)
		if gotStatus != wantStatus || got != want && !reflect.DeepEqual(decode[any](t, got), decode[any](t, want)) || strings.Contains(got, "[[42]]") != c.runs {
			t.Errorf("%s with %q\ngot  %d %s\nwant %d %s", body, c.headers, gotStatus, got, wantStatus, want)
		}
	}
}

const initializedText = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

var batchText = "[" + queryText(1, "SELECT 41 + 1") + "," + initializedText + `,{"jsonrpc":"2.0","id":"two","method":"ping"}]`

func answersTheBatch(t *testing.T, text string) {
	t.Helper()
	if replies := decode[[]args](t, text); len(replies) != 2 {
		t.Errorf("got %s", text)
	}
	has(t, text, `"id":1`, "[[42]]", `"id":"two"`)
}

func TestBatchOverHTTP(t *testing.T) {
	a := overHTTP(t, mcpgo.ProtocolVersion20250326, startShop(t).MCPAddr, "analyst")
	_, text := a.postText(t, batchText, "Mcp-Protocol-Version", "")
	answersTheBatch(t, text)
	for _, c := range []struct {
		body    string
		headers []string
		status  int
	}{
		{"[" + initializedText + "]", nil, http.StatusAccepted},
		{queryText("null", "SELECT 1"), nil, http.StatusBadRequest},
		{"[" + queryText("null", "SELECT 1") + "]", nil, http.StatusOK},
		{"[]", nil, http.StatusBadRequest},
		{"[{", nil, http.StatusBadRequest},
		{"[" + strings.Repeat(initializedText+",", 100) + initializedText + "]", nil, http.StatusBadRequest},
		{batchText, []string{"Mcp-Protocol-Version", usualRevision}, http.StatusBadRequest},
		{batchText, []string{"Mcp-Session-Id", "invented"}, http.StatusNotFound},
		{"[" + queryText(1, strings.Repeat(" ", 4<<20)) + "]", nil, http.StatusRequestEntityTooLarge},
	} {
		if status, text := a.postText(t, c.body, c.headers...); status != c.status {
			t.Errorf("%.100s with %q gave %d %s", c.body, c.headers, status, text)
		}
	}
}

func TestEndedSessionIsGone(t *testing.T) {
	p := startShop(t)
	ended, other := overHTTP(t, usualRevision, p.MCPAddr, "analyst"), overHTTP(t, usualRevision, p.MCPAddr, "analyst")
	for _, step := range []struct {
		method string
		status int
	}{
		{http.MethodPut, http.StatusMethodNotAllowed}, {http.MethodDelete, http.StatusOK},
		{http.MethodPost, http.StatusNotFound}, {http.MethodGet, http.StatusNotFound}, {http.MethodDelete, http.StatusNotFound},
	} {
		request, err := ended.newRequest(t.Context(), decode[args](t, queryText(1, "SELECT 1")))
		if err != nil {
			t.Fatal(err)
		}
		request.Method = step.method
		if got := fetch(t, request).Status; got != step.status {
			t.Errorf("%s gave %d, not %d", step.method, got, step.status)
		}
	}
	other.stillAnswers(t)
}

func TestCancellingWithoutASessionStopsNobodyElse(t *testing.T) {
	s := testdb.Get(t, testdb.Postgres18)
	db := s.Empty(t)
	db.Exec(t, "CREATE TABLE gate (n int)")
	p := startOpen(t, db)
	a, stranger := overHTTP(t, mcpgo.ProtocolVersion20260728, p.MCPAddr, "writer"), overHTTP(t, usualRevision, p.MCPAddr, "writer")
	a.stillAnswers(t)
	go func() { _ = db.Run(t.Context(), "SELECT pg_sleep(300) FROM (SELECT count(*) FROM gate) g") }()
	db.Exec(t, `CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN LOCK gate; RETURN NEW; END';
		CREATE TABLE notes (n int); CREATE TRIGGER pass BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION pass()`)
	awaitRunning(t, s, db, "SELECT pg_sleep", "1")
	id, done := a.begin(t.Context(), "propose_change", args{"sql": "INSERT INTO notes VALUES (1)"})
	awaitRunning(t, s, db, "INSERT", "1")

	stranger.session = ""
	stranger.notify(t, "notifications/cancelled", args{"requestId": id})
	db.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT pg_sleep%'")
	has(t, (<-done).text, `"status":"committed"`)
}

func TestLinesOnStdio(t *testing.T) {
	s := testdb.Get(t, testdb.Postgres18)
	db := s.Empty(t)
	slowTable(t, db)
	cmd := mcpCommand(t, nil, "--config", startOpen(t, db).ConfigFile, "--role", "reader")
	input, _ := cmd.StdinPipe() // these fail only on a command that has started
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	exchange := func(lines ...string) string {
		fmt.Fprintln(input, strings.Join(lines, "\n"))
		line, _ := output.ReadString('\n')
		return line
	}
	answersTheBatch(t, exchange("", "["+initializedText+"]", batchText))
	has(t, exchange("[]"), "-32600")
	nullID := queryText("null", "SELECT 1")
	has(t, exchange(nullID), "-32600")
	has(t, exchange("["+nullID+"]"), "-32600")
	has(t, exchange("["+nullID+","+queryText(2, "SELECT 41 + 1")+"]"), "-32600", "[[42]]")
	has(t, exchange(strings.Repeat(" ", 64<<20)+initializedText), "-32600", "64 MiB")
	has(t, exchange("not JSON\r"), "Parse error")

	// More than the pipes hold is sent in both directions before anything is read.
	const many = 20
	for id := range many {
		fmt.Fprintln(input, queryText(100+id, "SELECT '"+strings.Repeat("x", 100_000)+"'"))
	}
	for range many {
		line, _ := output.ReadString('\n')
		has(t, line, "xxx")
	}

	fmt.Fprintln(input, queryText(`"slow"`, slowQuery))
	awaitRunning(t, s, db, slowStart, "1")
	fmt.Fprintln(input, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"\u0073low"}}`)
	awaitRunning(t, s, db, slowStart, "0")
	has(t, exchange(queryText(3, "SELECT 41 + 1")), "[[42]]")
	_ = input.Close()
	if rest, _ := io.ReadAll(output); len(rest) > 0 || cmd.Wait() != nil {
		t.Errorf("the cancelled call was answered, or the process failed: %s", rest)
	}
}

//go:build linux && soak

package load_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// What a refusal may cost, on top of what its limit lets sqlward take first.
const (
	refusalTime   = 500 * time.Millisecond
	refusalMemory = 32 * mib
)

// An excess goes past a limit, mostly far past it.
type excess struct {
	role string
	send func(r *rig, session *testdb.Session) error
	// want is in the refusal.
	want string
	// taken is the work that comes before the limit is reached.
	taken cost
}

func statement(text string) func(*rig, *testdb.Session) error {
	return func(r *rig, session *testdb.Session) error { return query(r.t.Context(), session, text) }
}

// repeated tries until an error, up to so many times.
func repeated(most int, try func(r *rig, session *testdb.Session, i int) error) func(*rig, *testdb.Session) error {
	return func(r *rig, session *testdb.Session) (err error) {
		for i := 0; i < most && err == nil; i++ {
			err = try(r, session, i)
		}
		return err
	}
}

func prepareMany(count int, padding string) func(*rig, *testdb.Session) error {
	return repeated(count, func(r *rig, session *testdb.Session, i int) error {
		_, err := session.PrepareContext(r.t.Context(), fmt.Sprintf("SELECT %d /* %s */", i, padding))
		return err
	})
}

func insertParam(size int) func(*rig, *testdb.Session) error {
	return func(r *rig, session *testdb.Session) error {
		return queryPrepared(r.t.Context(), session, "INSERT INTO notes VALUES ("+r.db.ForEngine("$1", "?")+")", strings.Repeat("x", size))
	}
}

func nested(depth int, open, middle, end string) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

// starsOverAWideRow is a short text that stands for a thousand columns at each star.
func starsOverAWideRow(stars int) string {
	return "WITH wide AS (SELECT " + list(1000, ", ", "1 AS c%d") + ") SELECT " + list(stars, ", ", "(SELECT count(*) FROM (SELECT * FROM wide) t%d)")
}

func sqlExcesses() map[string]excess {
	const deep = 30_000
	return map[string]excess{
		"statement":  {send: statement("SELECT '" + strings.Repeat("x", 60*mib) + "'"), want: "over the limit of 1 MiB"},
		"operators":  {send: statement("SELECT 1" + strings.Repeat(" + 1", deep)), want: "unparsable"},
		"brackets":   {send: statement("SELECT " + nested(deep, "(", "1", ")")), want: "unparsable"},
		"calls":      {send: statement("SELECT " + nested(deep, "abs(", "1", ")")), want: "unparsable"},
		"cases":      {send: statement("SELECT " + nested(deep, "CASE WHEN true THEN ", "1", " END")), want: "unparsable"},
		"negations":  {send: statement("SELECT " + nested(deep, "NOT ", "true", "")), want: "unparsable"},
		"subqueries": {send: statement(nested(deep, "SELECT * FROM (", "SELECT 1", ") t")), want: "unparsable"},
		"unions":     {send: statement("SELECT 1" + strings.Repeat(" UNION SELECT 1", deep)), want: "unparsable"},
		"joins":      {send: statement("SELECT 1 FROM notes " + list(deep, " ", "CROSS JOIN notes n%d")), want: "unparsable"},
		"analysis":   {send: statement(starsOverAWideRow(5000)), want: "too complex", taken: cost{cpu: time.Second, peak: 128 * mib}},
		"parameters": {send: insertParam(300 * mib), want: "64 MiB", taken: cost{cpu: time.Second, peak: 288 * mib}},
		"prepared":   {send: prepareMany(10_001, ""), want: "may keep 10000", taken: cost{cpu: 3 * time.Second, peak: 16 * mib}},
		"prepared text": {
			send: prepareMany(70, strings.Repeat("x", mib-100)), want: "64 MiB of text", taken: cost{cpu: 3 * time.Second, peak: 192 * mib},
		},
		"rows":         {send: statement("SELECT a.id FROM people a, people b"), want: "row_limit"},
		"bytes":        {send: statement("SELECT repeat('x', 60000000)"), want: "byte_limit"},
		"changed rows": {send: statement("UPDATE people SET visits = 1 WHERE id > 0"), want: "change_limit"},
		"scanned rows": {role: "tight", send: statement("SELECT sum(visits) FROM people"), want: "full_scan"},
		"time":         {role: "hasty", send: statement("SELECT count(*) FROM " + list(5, ", ", "(SELECT 1 UNION "+list(99, " UNION ", "SELECT %d")+") t%d")), want: "time_limit"},
		"rows an hour": {role: "rationed", send: statement("SELECT id FROM people WHERE id <= 100"), want: "50 rows an hour"},
		"statements a minute": {role: "rationed", want: "100 statements a minute", send: repeated(101, func(r *rig, session *testdb.Session, _ int) error {
			return query(r.t.Context(), session, "SELECT id FROM people WHERE id = 0")
		})},
		"connections": {want: "its 20 connections", send: repeated(20, func(r *rig, _ *testdb.Session, _ int) error {
			session, err := r.dial("usual")
			if err == nil {
				r.t.Cleanup(session.Close)
			}
			return err
		})},
		"a proposal's parameters": {role: "agent", send: insertParam(17 * mib), want: "16 MiB", taken: cost{peak: 96 * mib}},
		"waiting proposals": {role: "agent", want: "100 proposals waiting", send: repeated(101, func(r *rig, session *testdb.Session, i int) error {
			if err := session.Run(r.t.Context(), fmt.Sprintf("INSERT INTO notes VALUES ('%d')", i)); wantRefusal(err, "approval_required") != nil {
				return err
			}
			return nil
		})},
	}
}

func declareCursor(r *rig, session *testdb.Session, i int) error {
	return session.Run(r.t.Context(), fmt.Sprintf("DECLARE c%d CURSOR WITH HOLD FOR SELECT 1", i))
}

func TestSoakLimitsOfSQL(t *testing.T) {
	eachEngine(t, func(r *rig) {
		excesses := sqlExcesses()
		if r.db.Server.Kind.IsPostgres() {
			excesses["cursors"] = excess{send: repeated(10_002, declareCursor), want: "may keep 10000", taken: cost{cpu: 5 * time.Second, peak: 48 * mib}}
		}
		r.refusesEach(excesses)
	})
}

func (r *rig) refusesEach(excesses map[string]excess) {
	for _, name := range slices.Sorted(maps.Keys(excesses)) {
		r.t.Run(name, func(t *testing.T) {
			r, e := r.in(t), excesses[name]
			if e.role == "" {
				e.role = "usual"
			}
			session := r.connect(e.role)
			spent := r.measure(func() { check(t, wantRefusal(e.send(r, session), e.want)) })
			if t.Log(spent); spent.cpu > e.taken.cpu+refusalTime || spent.peak > e.taken.peak+refusalMemory {
				t.Error("that is too much")
			}
			check(t, session.PingContext(t.Context()))
		})
	}
}

// endless is a body that repeats a byte.
type endless byte

func (e endless) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = byte(e)
	}
	return len(into), nil
}

func gigabyteAfter(start string) io.Reader {
	return io.MultiReader(strings.NewReader(start), io.LimitReader(endless('x'), 1<<30))
}

// post gives the answer as an error.
func (r *rig) post(client *http.Client, page string, body io.Reader, header ...string) error {
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, "http://"+page, body)
	check(r.t, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + harness.Secret("agent")}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the status may be all that comes before the hang-up
	return fmt.Errorf("%s: %s", response.Status, text)
}

func posted(path string, body func() io.Reader, header ...string) func(*rig, *testdb.Session) error {
	return func(r *rig, _ *testdb.Session) error {
		return r.post(http.DefaultClient, r.MCPAddr+path, body(), header...)
	}
}

func text(body string) func() io.Reader { return func() io.Reader { return strings.NewReader(body) } }

func called(tool string, arguments map[string]any) func(*rig, *testdb.Session) error {
	return func(r *rig, _ *testdb.Session) error {
		answer, err := r.CallTool(r.t.Context(), harness.Secret("ample"), tool, arguments)
		return errors.Join(err, errors.New(answer[max(0, len(answer)-300):]))
	}
}

// console gives a client that a person has logged in with.
func (r *rig) console() *http.Client {
	link, err := r.ConsoleLink(r.t.Context(), harness.Binary(r.t))
	check(r.t, err)
	jar, err := cookiejar.New(nil)
	check(r.t, err)
	client := &http.Client{Jar: jar}
	response, err := client.Get(link)
	check(r.t, err)
	check(r.t, response.Body.Close())
	return client
}

// greet sends an opening that claims to be huge, and reads until sqlward hangs up.
func greet(r *rig, _ *testdb.Session) error {
	conn, err := net.Dial("tcp", r.WireAddr)
	check(r.t, err)
	defer conn.Close()
	sent, _ := io.Copy(conn, gigabyteAfter(r.db.ForEngine("\x3f\xff\xff\xff\x00\x03\x00\x00", "\xff\xff\xff\x01"))) // it ends in a reset
	if sent < 64*mib {
		return errors.New("hung up")
	}
	return nil
}

func TestSoakLimitsOfRequests(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	huge := func() io.Reader { return gigabyteAfter(`{"id":"`) }
	eachEngine(t, func(r *rig) {
		person := r.console()
		r.refusesEach(map[string]excess{
			"login":     {send: greet, want: "hung up"},
			"header":    {send: posted("/mcp", text(ping), "X-Padding", strings.Repeat("x", 100*kib)), want: "431"},
			"MCP body":  {send: posted("/mcp", huge), want: "413"},
			"MCP batch": {send: posted("/mcp", text("["+strings.Repeat(ping+",", 50_000)+ping+"]")), want: "400"},
			"MCP depth": {send: posted("/mcp", text(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+nested(mib, "[", "", "]")+"}")), want: "400"},
			"reason":    {send: called("propose_change", map[string]any{"sql": "DELETE FROM notes WHERE body = ''", "reason": strings.Repeat("x", 3*mib)}), want: "2000 bytes"},
			"answer":    {send: called("query", map[string]any{"sql": "SELECT a.note FROM people a, people b"}), want: `"truncated":true`},
			"one value": {send: called("query", map[string]any{"sql": "SELECT repeat('x', 6000000)"}), want: `"truncated":true`, taken: cost{peak: 32 * mib}},
			"copied rows": {
				send: called("copy_data", map[string]any{"sql": "SELECT repeat(note, 500) AS body FROM people", "table": "notes"}), want: "16 MiB", taken: cost{peak: 32 * mib},
			},
			"role API call":     {send: posted("/role/v1/calls", huge), want: "too large"},
			"role API question": {send: posted("/role/v1/question", huge), want: "too large"},
			"console form": {want: "too large", send: func(r *rig, _ *testdb.Session) error {
				return r.post(person, r.Vars["ADMIN_ADDR"]+"/proposals/x/reject", huge(), "Content-Type", "application/x-www-form-urlencoded")
			}},
		})
	})
}

package proposals_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestApproveAndReject(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		agent := d.as(t, "agent")
		raise := d.either("UPDATE items SET price = price + $1 WHERE id = $2", "UPDATE items SET price = price + ? WHERE id = ?")
		id, another := propose(t, agent, raise, 5, 1), propose(t, agent, raise, 5, 2)
		if again := propose(t, agent, raise, 5, 1); again != id || another == id {
			t.Errorf("a repeat of %s is %s, and other values give %s", id, again, another)
		}
		has(t, d.must(t, "dry-run", id), raise, "$1 = 5", "$2 = 1", "1 row changed", "update id=1  price: 10 -> 15")
		has(t, d.mustFail(t, "approve", id), "[y/N]", "still waits")
		d.wantValue(t, "SELECT sum(price) FROM items", "60")

		if err := d.Stop(); err != nil { // nothing below needs a server
			t.Fatal(err)
		}
		has(t, d.must(t, "approve", id, "--yes"), "price: 10 -> 15", "Committed.")
		has(t, d.mustFail(t, "approve", id, "--yes"), "its status is committed")
		d.must(t, "reject", another, "--reason", "not that one")
		has(t, d.mustFail(t, "approve", another, "--yes"), "its status is rejected")
		has(t, d.mustFail(t, "show", "nothing"), "no such proposal")
		d.wantValue(t, "SELECT sum(price) FROM items", "65")

		var story []string
		for _, r := range d.Audit(t) {
			if r.Proposal == id && r.Client != "dry run" {
				story = append(story, fmt.Sprint(r.Event, " ", r.Verdict, " ", r.Outcome, " ", r.Person != ""))
			}
		}
		has(t, strings.Join(story, "\n"), "statement ask  false",
			"proposal  approved true\nstatement allow started true\nstatement allow done true\nproposal  committed true")
	})
}

func TestCommitComparesWithTheDryRunThatWasShown(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		id := propose(t, d.as(t, "agent"), "UPDATE items SET price = 0 WHERE price < 25")
		for _, meanwhile := range []string{
			"UPDATE items SET name = 'uno' WHERE id = 1",
			"UPDATE items SET secret = 'zq9-new' WHERE id = 2",
			"INSERT INTO items VALUES (4, 'four', 4, NULL)",
			"UPDATE items SET price = CASE id WHEN 3 THEN 4 ELSE 30 END WHERE id >= 3",
		} {
			d.must(t, "dry-run", id)
			d.db.Exec(t, meanwhile)
			for range 2 { // a failed approval is not a dry run that anyone saw
				has(t, d.mustFail(t, "approve", id, "--yes"), "nothing was committed")
			}
			d.wantValue(t, "SELECT count(*) FROM items WHERE price = 0", "0")
		}
		d.must(t, "dry-run", id)
		d.db.Exec(t, "UPDATE items SET name = 'unrelated' WHERE id = 4")
		d.must(t, "approve", id, "--yes")
		d.wantValue(t, "SELECT count(*) FROM items WHERE price = 0", "3")
		files, _ := filepath.Glob(filepath.Join(d.StateDir, "state.db*"))
		for _, file := range files {
			if stored, _ := os.ReadFile(file); strings.Contains(string(stored), canary) {
				t.Errorf("%s holds a secret", file)
			}
		}
	})
}

func TestSettingsAndBinaryValuesAreReplayed(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		d.db.Exec(t, d.either("CREATE TABLE kinds (at timestamptz, day date, raw bytea, big bigint, approx float8, note text)",
			"CREATE TABLE kinds (at timestamp NULL, day datetime, raw blob, big bigint, approx double, note text)"))
		agent := d.as(t, "agent")
		insert := "INSERT INTO kinds VALUES ('2026-03-04 09:00:00', " + d.either("$1, $2, $3, $4, $5)", "?, ?, ?, ?, ?)")
		args := []any{time.Date(2026, 2, 28, 0, 0, 0, 0, time.UTC), []byte{0, 0xff}, int64(9007199254740993), 0.1, nil}
		inDefaultZone := propose(t, agent, insert, args...)
		if _, err := agent.ExecContext(t.Context(), d.either("SET TIME ZONE 'Asia/Tokyo'", "SET time_zone = '+09:00'")); err != nil {
			t.Fatal(err)
		}
		id := propose(t, agent, insert, args...)
		if id == inDefaultZone {
			t.Error("proposals in two time zones were folded")
		}
		has(t, d.must(t, "approve", id, "--yes"), d.either("TimeZone=Asia/Tokyo", "time_zone=+09:00"),
			"$1 = '2026-02-28", `$2 = '\x00ff'`, "$3 = 9007199254740993", "$4 = 0.1", "$5 = NULL")
		d.wantValue(t, d.either(
			"SELECT concat_ws(' ', extract(epoch FROM at)::int8, day, upper(encode(raw, 'hex')), big, approx, note) FROM kinds",
			"SELECT concat_ws(' ', unix_timestamp(at), date(day), hex(raw), big, approx, note) FROM kinds"),
			"1772582400 2026-02-28 00FF 9007199254740993 0.1")
	})
}

func TestNamesMustStillMeanTheSame(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), strings.Replace(policy, `["*", `, `["*.*", `, 1))
	d.db.Exec(t, "CREATE SCHEMA first; CREATE TABLE first.anything (n int)")
	agent := d.as(t, "agent")
	harness.Eventually(t, "the new schema can be searched", func() bool {
		_, err := agent.ExecContext(t.Context(), "SET search_path = first, public")
		return err == nil
	})
	id := propose(t, agent, "DELETE FROM items WHERE id = 1")
	has(t, d.must(t, "dry-run", id), "first, public", "public.items: 1 row")
	d.db.Exec(t, "CREATE TABLE first.items AS TABLE public.items")
	has(t, d.mustFail(t, "approve", id, "--yes"), "no longer mean")
	d.wantValue(t, "SELECT count(*) FROM first.items", "3")
}

func TestPolicyAndSharingAreCheckedAgain(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	id := propose(t, d.as(t, "agent"), "DELETE FROM items WHERE id = 1")
	d.must(t, "dry-run", id)
	text, _ := os.ReadFile(d.ConfigFile)
	for _, edit := range []struct{ from, to, want string }{
		{"mode: confirm", "mode: read_only", "write_denied"},
		{"!vault", "!items", "not granted"},
		{"    listen:", "    shared: false\n    listen:", "not_shared"},
		{"/" + d.db.Name, "/postgres", "no such proposal"},
	} {
		edited := d
		edited.Proxy = &harness.Proxy{ConfigFile: filepath.Join(t.TempDir(), "sqlward.yaml")}
		if err := os.WriteFile(edited.ConfigFile, []byte(strings.Replace(string(text), edit.from, edit.to, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		has(t, edited.mustFail(t, "approve", id, "--yes"), edit.want)
	}
	d.wantValue(t, "SELECT count(*) FROM items", "3")
	d.must(t, "approve", id, "--yes")
}

func TestLimitsAndScrubbingHoldAfterApproval(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		d.db.Exec(t, "CREATE TABLE parts (id int PRIMARY KEY, item int, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE); INSERT INTO parts VALUES (1, 1), (2, 1)")
		d.addLargeTable(t)
		limited := d.as(t, "other")
		for statement, want := range map[string]string{
			"UPDATE items SET price = 0 WHERE id > 0":          "change_limit",
			"DELETE FROM items WHERE id = 1":                   "change_limit",
			"DELETE FROM large WHERE n = 7":                    "full_scan",
			"UPDATE items SET secret = 'same' WHERE id < 3":    d.either("23505", "1062"),
			"UPDATE items SET price = price - 11 WHERE id = 1": "constraint",
		} {
			id := propose(t, limited, statement)
			has(t, strings.ToLower(d.mustFail(t, "dry-run", id)), want)
			has(t, strings.ToLower(d.mustFail(t, "approve", id, "--yes")), "status is failed", want)
		}
		id := propose(t, d.as(t, "hasty"), "UPDATE items SET price = 0 WHERE id = 2")
		harness.Eventually(t, "a dry run within the role's second", func() bool {
			output, succeeded := run(t, d.command(t, "dry-run", id))
			return succeeded && strings.Contains(output, "price: 20 -> 0")
		})
		unlock := d.lockItems(t)
		has(t, d.mustFail(t, "approve", id, "--yes"), "time_limit")
		unlock()
		d.wantValue(t, "SELECT sum(price) FROM items", "60")
		d.wantValue(t, "SELECT count(*) FROM large", "20000")
	})
}

func (d desk) addLargeTable(t *testing.T) {
	t.Helper()
	d.db.Exec(t, "CREATE TABLE large (id int PRIMARY KEY, n int); CREATE TABLE ten (n int); INSERT INTO ten VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);"+
		"INSERT INTO large SELECT n, n FROM (SELECT a.n + 10 * b.n + 100 * c.n + 1000 * d.n + 10000 * e.n AS n FROM ten a, ten b, ten c, ten d, ten e WHERE e.n < 2) x;"+
		d.either("ANALYZE large", "ANALYZE TABLE large"))
}

func TestARoleHasAHundredWaiting(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	agent := d.as(t, "agent")
	var last string
	for n := range proposal.MostWaiting {
		last = propose(t, agent, "DELETE FROM items WHERE id = $1", n)
	}
	_, err := agent.ExecContext(t.Context(), "DELETE FROM items WHERE id = -1")
	has(t, fmt.Sprint(err), "sqlward: rate_limit:")
	propose(t, agent, "DELETE FROM items WHERE id = $1", 0)
	propose(t, d.as(t, "other"), "DELETE FROM items WHERE id = -1")
	d.must(t, "reject", last)
	propose(t, agent, "DELETE FROM items WHERE id = -1")
}

func TestWhatAnAgentWroteStaysText(t *testing.T) {
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy)
	id := propose(t, d.as(t, "agent"), "UPDATE items SET name = $1 /* \x1b[2J\r\u202e\nCommitted. */ WHERE id = 1", "a\u200b\nb\u009b")
	shown := d.must(t, "dry-run", id)
	has(t, shown, "<U+001B>[2J<U+000D><U+202E>\n  | Committed.", "$1 = 'a<U+200B><U+000A>b<U+009B>'", "-> 'a<U+200B>")
	lacks(t, shown+d.must(t, "list")+d.must(t, "list", "--json"), "\x1b", "\r", "\u202e", "\u200b", "\u009b")
}

func TestWebhook(t *testing.T) {
	posts, release := make(chan string, 2), make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Header.Get("Content-Type") + string(body)
		<-release
		w.WriteHeader(http.StatusGone)
	}))
	defer hook.Close()
	d := newDesk(t, testdb.Get(t, testdb.Postgres18), policy+"approvals: {webhook: "+hook.URL+"/token}\n")
	d.db.Exec(t, `CREATE TABLE "<!channel>" (a text, b text)`)
	agent := d.as(t, "agent")
	const insert = `INSERT INTO "<!channel>" VALUES ('literal', $1)`
	id := propose(t, agent, insert, "parameter") // it returns while the webhook has not answered
	propose(t, agent, insert, "parameter")
	post := <-posts
	close(release)
	has(t, post, `application/json{"text":"`, id, `\u0026lt;!channel\u0026gt;`)
	lacks(t, post, "literal", "parameter", "agent-secret")
	harness.Eventually(t, "the failure is logged", func() bool { return strings.Contains(d.Output(), "410 Gone") })
	lacks(t, d.Output(), "/token")
	if len(posts) > 0 {
		t.Error("a repeat was announced")
	}
	d.AwaitAudit(t, func(r audit.Record) bool { return r.Proposal == id })
}

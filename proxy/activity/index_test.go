package activity

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
	"github.com/sqlward/sqlward/test/testdb"
)

const series = "20300101T000000Z-aaaaaaaa"

func newIndex(t testing.TB, fleet config.Secret) *Index {
	t.Helper()
	store, err := state.Open(t.Context(), &config.Config{StateDir: t.TempDir(), State: fleet})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return NewIndex(store, t.TempDir(), 0)
}

func onBothStores(t *testing.T, test func(*testing.T, *Index)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newIndex(t, "")) })
	t.Run("postgres", func(t *testing.T) {
		test(t, newIndex(t, config.Secret(testdb.Get(t, testdb.Postgres18).Empty(t).URL())))
	})
}

func line(r audit.Record) string {
	text, _ := json.Marshal(r)
	return string(text) + "\n"
}

// statements are numbered from 1, and all of one instant.
func statements(n int, at time.Time) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(audit.Record{
			Time: at, Event: audit.Statement, Role: "analyst", Session: "s", Seq: int64(i + 1), Statement: fmt.Sprint("SELECT ", i+1), Verdict: policy.Allow,
		}))
	}
	return text.String()
}

func (x *Index) write(t testing.TB, number int, text string) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(x.dir, fmt.Sprintf("%s-%06d.jsonl", series, number)), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
}

func (x *Index) drain(t testing.TB) {
	t.Helper()
	for first := true; first || x.Behind() > 0; first = false {
		if err := x.Drain(t.Context(), time.Now().Add(time.Hour)); err != nil {
			t.Error(err)
			return
		}
	}
}

// all follows the pages to the end, and gives the statements.
func (x *Index) all(t *testing.T, filter Filter) (found []string) {
	t.Helper()
	for page, first := (Page{}), true; first || !page.Older.IsZero(); first = false {
		var err error
		if page, err = x.List(t.Context(), filter, page.Older); err != nil {
			t.Fatal(err)
		}
		for _, e := range page.Entries {
			found = append(found, e.Statement)
		}
	}
	return found
}

func TestEachRecordCountsOnceHoweverTheFileGrowsAndWhoeverReadsIt(t *testing.T) {
	onBothStores(t, func(t *testing.T, x *Index) {
		now := time.Now()
		long := line(audit.Record{Time: now, Event: audit.Statement, Role: "analyst", Statement: strings.Repeat("x", 3*stretchBytes)})
		rival := NewIndex(x.store, x.dir, 0)
		for piece := range slices.Chunk([]byte(statements(600, now)+long+"damaged\n"+statements(600, now)), 70_001) {
			x.write(t, 1, string(piece))
			var readers sync.WaitGroup
			readers.Go(func() { rival.drain(t) })
			x.drain(t)
			readers.Wait()
		}
		counts, err := x.Counts(t.Context(), Filter{Role: "analyst"}, now.Add(-time.Hour), time.Hour, 2)
		if found := x.all(t, Filter{}); err != nil || len(found) != 1201 || !slices.Equal(counts, []Count{{}, {Allowed: 1201}}) {
			t.Errorf("listed %d and counted %v (%v), want 1201", len(found), counts, err)
		}
	})
}

func TestTheNewestAreIndexedFirst(t *testing.T) {
	x := newIndex(t, "")
	x.write(t, 1, statements(2000, time.Now()))
	if err := x.Drain(t.Context(), time.Now()); err != nil {
		t.Fatal(err)
	}
	if found := x.all(t, Filter{}); !slices.Contains(found, "SELECT 2000") || slices.Contains(found, "SELECT 1") || x.Behind() == 0 {
		t.Errorf("one step indexed %d entries, and left %d bytes", len(found), x.Behind())
	}
}

func TestASearchGoesOnPastItsDepth(t *testing.T) {
	onBothStores(t, func(t *testing.T, x *Index) {
		const needle = `SELECT "100%", '\_'`
		old := audit.Record{Time: time.Now().Add(-time.Hour), Event: audit.Statement, Role: "analyst", Statement: needle}
		x.write(t, 1, line(old)+statements(25, time.Now()))
		x.drain(t)
		x.searchDepth = 10
		if found := x.all(t, Filter{Role: "analyst", Text: strings.ToLower(needle)}); !slices.Equal(found, []string{needle}) {
			t.Errorf("found %q", found)
		}
	})
}

func TestASearchIgnoresCaseInAnyAlphabet(t *testing.T) {
	x := newIndex(t, "")
	x.write(t, 1, line(audit.Record{Time: time.Now(), Event: audit.Statement, Role: "analyst", Statement: "SELECT Ölpreis, ЦЕНА"}))
	x.drain(t)
	if found := x.all(t, Filter{Text: "ölpreis, цена"}); len(found) != 1 {
		t.Errorf("found %q", found)
	}
}

func TestAWriteIsListedOnceAndAnUnfinishedOneToo(t *testing.T) {
	x := newIndex(t, "")
	write := func(seq int64, outcome audit.Outcome) string {
		return line(audit.Record{Time: time.Now(), Event: audit.Statement, Role: "writer", Session: "s", Seq: seq, Outcome: outcome, Statement: fmt.Sprint(seq, " ", outcome)})
	}
	x.write(t, 1, write(1, audit.Started)+write(1, audit.Done)+write(2, audit.Started))
	x.drain(t)
	if found := x.all(t, Filter{}); !slices.Equal(found, []string{"2 started", "1 done"}) {
		t.Errorf("found %q", found)
	}
}

func TestNamesThatAClientMadeUpStopNothing(t *testing.T) {
	onBothStores(t, func(t *testing.T, x *Index) {
		name := "\x00" + strings.Repeat("é", 10_000)
		x.write(t, 1, line(audit.Record{Time: time.Now(), Event: audit.Login, Role: name, Agent: name, Verdict: policy.Deny, Statement: "found"}))
		x.drain(t)
		if found := x.all(t, Filter{Role: name, Session: name}); !slices.Equal(found, []string{"found"}) {
			t.Errorf("found %q", found)
		}
	})
}

func TestOldAndSurplusEntriesArePrunedForGood(t *testing.T) {
	onBothStores(t, func(t *testing.T, x *Index) {
		now := time.Now()
		x.write(t, 1, statements(3, now.Add(-Retention-time.Hour))+statements(1, now.Add(-48*time.Hour))+statements(2, now.Add(-time.Hour))+statements(1, now))
		x.drain(t)
		for _, c := range []struct {
			retention      time.Duration
			capacity, want int64
		}{{0, 100, 4}, {24 * time.Hour, 100, 3}, {0, 1, 1}} {
			restarted := NewIndex(x.store, x.dir, c.retention)
			restarted.capacity = c.capacity
			if err := restarted.CatchUp(t.Context()); err != nil {
				t.Fatal(err)
			}
			restarted.drain(t)
			if found := x.all(t, Filter{}); int64(len(found)) != c.want {
				t.Errorf("%+v: these are left: %q", c, found)
			}
		}
	})
}

func TestAResponseIsKeptForADayAndForItsOwnRole(t *testing.T) {
	onBothStores(t, func(t *testing.T, x *Index) {
		call := &Entry{Record: audit.Record{Time: time.Now(), Role: "analyst", Call: "c-1"}, series: series}
		notes := NewNotes(x.store, series)
		notes.AddResponse("analyst", "c-1", "the answer\x00")
		notes.AddResponse("other", "c-1", "another role's")
		check := func(want string) {
			t.Helper()
			if err := notes.Flush(t.Context()); err != nil {
				t.Fatal(err)
			}
			if got, err := x.Response(t.Context(), call); got != want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
		check("the answer\x00")

		if _, err := x.store.ExecContext(t.Context(), "UPDATE sqlward_activity_responses SET at = at - $1", int64(ResponseRetention)); err != nil {
			t.Fatal(err)
		}
		notes = NewNotes(x.store, series)
		check("")
		var left int
		if err := x.store.QueryRowContext(t.Context(), "SELECT count(*) FROM sqlward_activity_responses").Scan(&left); err != nil || left != 0 {
			t.Errorf("%d batches are left (%v)", left, err)
		}
	})
}

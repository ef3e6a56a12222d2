package audit

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
)

// A site is a state_dir.
type site struct {
	dir    string
	ledger *Ledger
}

func newSite(t testing.TB) *site {
	t.Helper()
	cfg := &config.Config{StateDir: t.TempDir()}
	store, err := state.Open(t.Context(), cfg)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	ledger, err := OpenLedger(t.Context(), cfg, store)
	check(t, err)
	return &site{Dir(cfg), ledger}
}

func (s *site) open(t testing.TB, fileSize int64) *Log {
	t.Helper()
	log, err := open(newSeries(s.dir, fileSize), &keeper{ledger: s.ledger, log: hclog.NewNullLogger(), dir: s.dir})
	check(t, err)
	t.Cleanup(func() { check(t, log.Close()) })
	return log
}

// write logs three files of three records, a day apart and ending yesterday, and stops cleanly.
func (s *site) write(t *testing.T) (paths []string) {
	t.Helper()
	log := s.open(t, 450)
	for seq := range int64(9) {
		check(t, log.Commit(&Record{Time: daysAgo(3 - int(seq)/3).Truncate(time.Second), Seq: seq + 1, Role: "analyst", Statement: "SELECT 1 FROM orders"}))
	}
	check(t, log.Close())
	if paths = files(s.dir); len(paths) != 3 {
		t.Fatalf("wrote %v", paths)
	}
	return paths
}

func daysAgo(days int) time.Time { return time.Now().Add(-time.Duration(days) * 24 * time.Hour) }

// wantFindings takes a part of each finding's text, after "!" if it is damage.
func (s *site) wantFindings(t *testing.T, want ...string) {
	t.Helper()
	v, err := s.ledger.Verify(t.Context(), Scope{Dir: s.dir})
	check(t, err)
	if !slices.EqualFunc(v.Findings, want, func(f Finding, want string) bool {
		text, damage := strings.CutPrefix(want, "!")
		return f.Damage == damage && strings.Contains(f.Where+": "+f.What, text)
	}) {
		t.Errorf("found %+v, want %q", v.Findings, want)
	}
}

func (s *site) sql(t *testing.T, statement string) {
	t.Helper()
	_, err := s.ledger.store.ExecContext(t.Context(), statement)
	check(t, err)
}

// killed puts the head back to where a process that was killed could have left it.
func (s *site) killed(t *testing.T, path string, line int) {
	t.Helper()
	sealed, _ := splitLine([]byte(readLines(t, path)[line]))
	s.sql(t, "DELETE FROM sqlward_audit_anchors")
	check(t, s.ledger.save(t.Context(), anchor{chain: SeriesOf(filepath.Base(path)), side: head, link: sealed.link(), file: 1}))
}

func readLines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return slices.Collect(strings.Lines(string(text)))
}

func rewrite(t *testing.T, path string, change func(lines []string) []string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(strings.Join(change(readLines(t, path)), "")), 0o600))
}

func TestVerifyNamesWhatHappenedToALine(t *testing.T) {
	edit := func(line int, old, text string) func([]string) []string {
		return func(l []string) []string {
			l[line] = strings.Replace(l[line], old, text, 1)
			return l
		}
	}
	pick := func(order ...int) func([]string) []string {
		return func(l []string) (picked []string) {
			for _, i := range order {
				picked = append(picked, l[i])
			}
			return picked
		}
	}
	for name, c := range map[string]struct {
		file   int
		change func([]string) []string
		want   []string
	}{
		"nothing":          {1, pick(0, 1, 2), nil},
		"edited":           {1, edit(1, "orders", "others"), []string{"!000002.jsonl:2: record 5 was edited"}},
		"first edited":     {0, edit(0, "analyst", "someone"), []string{"!record 1 was edited"}},
		"last edited":      {2, edit(2, "analyst", "someone"), []string{"!record 9 was edited"}},
		"key added":        {1, edit(1, "}\n", `,"role":"x"}`+"\n"), []string{"!:2: the line was edited or added"}},
		"dropped":          {1, pick(0, 2), []string{"!000002.jsonl:2: record 5 is missing"}},
		"first dropped":    {0, pick(1, 2), []string{"!record 1 is missing"}},
		"file's end cut":   {1, pick(0), []string{"!000003.jsonl:1: records 5 to 6 are missing"}},
		"swapped":          {1, pick(1, 0, 2), []string{"!record 4 is out of order"}},
		"last two swapped": {2, pick(0, 2, 1), []string{"!record 8 is out of order"}},
		"repeated":         {1, pick(0, 1, 1, 2), []string{"!record 5 is repeated"}},
		"end cut":          {2, pick(0), []string{"!its end was cut: records 8 to 9 are missing"}},
		"emptied":          {2, pick(), []string{"!its end was cut: records 7 to 9"}},
		"cut in a line":    {2, edit(2, "\"}\n", ""), []string{"incomplete", "!its end was cut: record 9"}},
		"line added":       {2, edit(2, "\n", "\n{}\n"), []string{"!:4: the line was edited or added"}},
		"unended line":     {2, edit(2, "\n", "\n{}"), []string{"!:4: the line was edited or added"}},
		"MAC edited": {1, func(l []string) []string {
			l[1] = l[1][:len(l[1])-len(lineEnd)-1] + "x" + lineEnd
			return l
		}, []string{"!record 5 was edited"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			rewrite(t, s.write(t)[c.file], c.change)
			s.wantFindings(t, c.want...)
		})
	}
}

func TestVerifyFindsWhatHappenedToFilesAndAnchors(t *testing.T) {
	for name, c := range map[string]struct {
		change func(t *testing.T, s *site, paths []string)
		want   []string
	}{
		"first file": {func(t *testing.T, _ *site, p []string) { check(t, os.Remove(p[0])) },
			[]string{"!records 1 to 3 are missing", "!000001.jsonl: the file is missing"}},
		"last file": {func(t *testing.T, _ *site, p []string) { check(t, os.Remove(p[2])) },
			[]string{"!000003.jsonl: the file is missing", "!its end was cut"}},
		"whole folder": {func(t *testing.T, s *site, _ []string) { check(t, os.RemoveAll(s.dir)) },
			[]string{"!000001", "!000002", "!000003", "!records 1 to 9 are missing"}},
		"file added": {func(t *testing.T, _ *site, p []string) {
			check(t, os.WriteFile(strings.Replace(p[0], "000001.", "000000.", 1), []byte("{}\n"), 0o600))
		}, []string{"!renamed or added"}},
		"file renumbered": {func(t *testing.T, _ *site, p []string) {
			check(t, os.Rename(p[2], strings.Replace(p[2], "000003.", "000004.", 1)))
		}, []string{"!the file was renamed"}},
		"anchor removed": {func(t *testing.T, s *site, _ []string) { s.sql(t, "DELETE FROM sqlward_audit_anchors") }, []string{"!no anchor"}},
		"anchor edited":  {func(t *testing.T, s *site, _ []string) { s.sql(t, "UPDATE sqlward_audit_anchors SET record = 8") }, []string{"!anchor in the state store was edited"}},
		"another key":    {func(_ *testing.T, s *site, _ []string) { s.ledger.key = []byte("other") }, []string{"!another key"}},
		"killed in a line": {func(t *testing.T, s *site, p []string) {
			s.killed(t, p[0], 2)
			rewrite(t, p[2], func(l []string) []string { return append(l[:2], l[2][:40]) })
		}, []string{"incomplete", "records 4 to 8 are not anchored"}},
		"rewritten with the key": {func(t *testing.T, s *site, p []string) {
			rewrite(t, p[2], func(l []string) []string {
				before, _ := splitLine([]byte(l[1]))
				forger := sealer{newSigner(s.ledger.key), before.n, before.mac}
				return append(l[:2], string(forger.appendSealed(forger.appendSealed(nil, &Record{}), &Record{})))
			})
		}, []string{"!the chain was rewritten", "!added after the process had stopped"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			c.change(t, s, s.write(t))
			s.wantFindings(t, c.want...)
		})
	}
}

func TestAnyChangedByteIsDamage(t *testing.T) {
	s := newSite(t)
	path := s.write(t)[2]
	text, err := os.ReadFile(path)
	check(t, err)
	for i := range text {
		changed := bytes.Clone(text)
		changed[i] ^= 1
		check(t, os.WriteFile(path, changed, 0o600))
		if v, err := s.ledger.Verify(t.Context(), Scope{Dir: s.dir}); err != nil || v.Intact() {
			t.Fatalf("a change to byte %d passed: %v", i, err)
		}
	}
}

func TestALogInUseIsIntactAndGetsAnchored(t *testing.T) {
	s := newSite(t)
	log := s.open(t, 1000)
	for range 30 {
		check(t, log.Commit(&full))
		if v, err := s.ledger.Verify(t.Context(), Scope{Dir: s.dir}); err != nil || !v.Intact() {
			t.Fatalf("found %+v, %v", v, err)
		}
	}
	await(t, "the head is anchored", func() bool {
		v, err := s.ledger.Verify(t.Context(), Scope{Dir: s.dir})
		return err == nil && len(v.Findings) == 0 && v.Records == 30
	})
}

func TestScopeLeavesOutOldChainsAndOtherReplicas(t *testing.T) {
	s := newSite(t)
	s.write(t)
	check(t, os.RemoveAll(s.dir))
	intact := func(scope Scope) bool {
		scope.Dir = s.dir
		v, err := s.ledger.Verify(t.Context(), scope)
		check(t, err)
		return v.Intact()
	}
	if intact(Scope{Since: daysAgo(1)}) || !intact(Scope{Since: daysAgo(-1)}) {
		t.Error("since should leave out only the chains before it")
	}
	s.ledger.place = "another replica"
	if !intact(Scope{}) || intact(Scope{WholeFleet: true}) {
		t.Error("another replica's files are expected only for the whole fleet")
	}
}

func TestRetentionRemovesOnlyWhatTheRecordsShowToBeOld(t *testing.T) {
	s := newSite(t)
	paths := s.write(t)
	for _, path := range paths {
		check(t, os.Chtimes(path, daysAgo(100), daysAgo(100)))
	}
	prune := func(days int, left ...string) {
		t.Helper()
		check(t, s.ledger.prune(t.Context(), s.dir, daysAgo(days).Add(time.Hour)))
		if got := files(s.dir); !slices.Equal(got, left) {
			t.Fatalf("left %v, want %v", got, left)
		}
	}
	prune(10, paths...)
	prune(3, paths[1:]...)
	s.wantFindings(t, "records 1 to 3 are past retention")

	intact := readLines(t, paths[1])
	rewrite(t, paths[1], func(l []string) []string { return append(l[:2], `{"time":"1999`+l[2][len(`{"time":"1999`):]) })
	check(t, os.Chtimes(paths[1], daysAgo(100), daysAgo(100)))
	prune(3, paths[1:]...)
	rewrite(t, paths[1], func([]string) []string { return intact[1:] })
	s.wantFindings(t, "!record 4 is missing", "past retention")

	check(t, os.Chtimes(paths[1], daysAgo(100), daysAgo(100)))
	prune(1)
	s.wantFindings(t)
	if anchors, err := s.ledger.load(t.Context()); err != nil || len(anchors) > 0 {
		t.Errorf("anchors are left: %v, %v", anchors, err)
	}
}

func TestAProcessAppliesRetentionOnceItLogs(t *testing.T) {
	s := newSite(t)
	paths := s.write(t)
	check(t, os.Chtimes(paths[0], daysAgo(3), daysAgo(3)))
	log, err := open(newSeries(s.dir, defaultFileSize), &keeper{ledger: s.ledger, log: hclog.NewNullLogger(), dir: s.dir, retention: 60 * time.Hour})
	check(t, err)
	check(t, log.Commit(&full))
	await(t, "the expired file is gone", func() bool { return !slices.Contains(files(s.dir), paths[0]) })
	check(t, log.Close())
	s.wantFindings(t, "records 1 to 3 are past retention")
}

func TestANewDayStartsANewFile(t *testing.T) {
	s := newSeries(t.TempDir(), defaultFileSize)
	for _, wantFiles := range []int{1, 2} {
		_, err := s.write([]byte("{}\n"))
		check(t, err)
		if s.day = s.day.Add(-24 * time.Hour); len(files(s.dir)) != wantFiles {
			t.Errorf("there are %v", files(s.dir))
		}
	}
	check(t, s.close())
}

func TestTheCopyHasTheFilesLinesAndHoldsUpNothing(t *testing.T) {
	s := newSite(t)
	log := s.open(t, defaultFileSize)
	reader, writer := io.Pipe()
	log.CopyTo(writer)
	for range 3 {
		check(t, log.Commit(&full)) // while nobody reads the copy
	}
	want := strings.Join(readLines(t, files(s.dir)[0]), "")
	got := make([]byte, len(want))
	if _, err := io.ReadFull(reader, got); err != nil || string(got) != want {
		t.Errorf("the copy is %s, %v", got, err)
	}
}

func BenchmarkAppend(b *testing.B) {
	log := newSite(b).open(b, defaultFileSize)
	record := pointRead
	for b.Loop() {
		if err := log.Append(&record); err != nil {
			b.Fatal(err)
		}
	}
}

var pointRead = Record{
	Time: time.Now(), Event: Statement, Session: "ABCDEFGHIJKLMNOP", Seq: 12345, Role: "analyst", Client: "127.0.0.1:54321",
	Application: "pgbench", Connection: "shop", Database: "shop", Statement: "SELECT abalance FROM pgbench_accounts WHERE aid = 123456;",
	Verdict: "allow", Tables: []string{"public.pgbench_accounts"}, Rows: 1, Duration: 90 * time.Microsecond, Outcome: Done,
}

package audit

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unicode"

	"go.uber.org/goleak"

	"github.com/sqlward/sqlward/policy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLog(t *testing.T) (*Log, string) {
	t.Helper()
	s := newSite(t)
	return s.open(t, defaultFileSize), s.dir
}

func readAll(t *testing.T, dir string) (records []Record) {
	t.Helper()
	for record, err := range Read(dir, time.Time{}) {
		check(t, err)
		records = append(records, record)
	}
	return records
}

func wantSeqs(t *testing.T, dir string, want ...int64) {
	t.Helper()
	var got []int64
	for _, record := range readAll(t, dir) {
		got = append(got, record.Seq)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log holds %v, want %v", got, want)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func files(dir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	return paths
}

var full = Record{
	Time: time.Date(2026, 3, 4, 5, 6, 7, 8000, time.UTC), Event: Statement, Session: "s", Seq: 2,
	Agent: "a", Call: "c", Tool: "query", Arguments: `{"sql":"SELECT 1"}`,
	Person: "operator", Proposal: "p", Role: "analyst", Client: "127.0.0.1:5", Application: "psql", Connection: "shop", Database: "shop",
	Statement: "SELECT email, password_hash\nFROM \"café\"", Verdict: policy.Allow, Code: "row_limit", Reason: "why",
	SearchPath: "hr", QueryOnly: true, Proposes: true, Stage: AfterPolicy,
	Tables: []string{"public.a", "public.b"}, Masked: []string{"email"},
	Rows: 3, Duration: 1500 * time.Microsecond, Outcome: Stopped, Error: "57014",
}

func TestEveryFieldIsLogged(t *testing.T) {
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("the sample record leaves out %s", field.Name)
		}
	}
	log, dir := openLog(t)
	check(t, log.Commit(&full))
	if got := readAll(t, dir); !reflect.DeepEqual(got, []Record{full}) {
		t.Errorf("read back %+v", got)
	}
	for _, path := range append(files(dir), dir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not for its owner only", path)
		}
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(100, func() { buffer = full.AppendJSON(buffer[:0]) }); n != 0 {
		t.Errorf("encoding allocates %v times", n)
	}
}

func TestAppendedRecordsArriveUnasked(t *testing.T) {
	log, dir := openLog(t)
	check(t, log.Append(&Record{Seq: 1}))
	await(t, "the record is written", func() bool { return len(readAll(t, dir)) == 1 })
}

func TestConcurrentWritersKeepTheirOrderAcrossFiles(t *testing.T) {
	s := newSite(t)
	log, other, dir := s.open(t, 1<<20), s.open(t, defaultFileSize), s.dir
	const each = 300
	long := strings.Repeat("x", 10_000) // enough to fill the queue
	var writers sync.WaitGroup
	for session, write := range map[string]func(*Record) error{"a": log.Append, "b": log.Append, "c": log.Commit, "d": other.Append} {
		writers.Go(func() {
			for seq := range int64(each) {
				if err := write(&Record{Session: session, Seq: seq, Statement: long}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	check(t, errors.Join(log.Close(), other.Close()))

	s.wantFindings(t)
	next := map[string]int64{}
	for _, record := range readAll(t, dir) {
		if record.Seq != next[record.Session] {
			t.Fatalf("session %s has %d where %d belongs", record.Session, record.Seq, next[record.Session])
		}
		next[record.Session]++
	}
	if want := map[string]int64{"a": each, "b": each, "c": each, "d": each}; !reflect.DeepEqual(next, want) || len(files(dir)) < 3 {
		t.Errorf("got %v records in %d files", next, len(files(dir)))
	}
	if !errors.Is(log.Append(&full), ErrClosed) || !errors.Is(log.Commit(&full), ErrClosed) || !errors.Is(log.Err(), ErrClosed) {
		t.Error("a closed log should refuse")
	}
}

func TestLogMovesOnFromAFileThatIsTamperedWith(t *testing.T) {
	for name, tamper := range map[string]func(path string) error{
		"file removed":   os.Remove,
		"folder removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"file replaced":  func(path string) error { return errors.Join(os.Remove(path), os.WriteFile(path, nil, 0o600)) },
		"file cut short": func(path string) error { return os.Truncate(path, 10) },
	} {
		t.Run(name, func(t *testing.T) {
			log, dir := openLog(t)
			check(t, log.Commit(&Record{Seq: 1}))
			check(t, tamper(files(dir)[0]))
			check(t, log.Commit(&Record{Seq: 2}))
			wantSeqs(t, dir, 2)
		})
	}
}

func TestLogFailsWhileItsFolderIsBlocked(t *testing.T) {
	log, dir := openLog(t)
	await(t, "a file takes the folder's place", func() bool { return errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600)) == nil })
	await(t, "the log notices", func() bool { return log.Err() != nil })
	if log.Append(&Record{Seq: 1}) == nil || log.Commit(&Record{Seq: 2}) == nil {
		t.Error("a failing log should say so")
	}
	if _, err := open(newSeries(dir, defaultFileSize), nil); err == nil {
		t.Error("Open should fail too")
	}
	check(t, os.Remove(dir))
	await(t, "the log recovers", func() bool { return log.Err() == nil })
	wantSeqs(t, dir, 1, 2)
}

// limitFileSize makes writes stop short as on a full disk.
func limitFileSize(t *testing.T, size uint64) (lift func()) {
	t.Helper()
	signal.Ignore(syscall.SIGXFSZ)
	var old syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	return func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
}

func TestFullDiskLosesAndTearsNothing(t *testing.T) {
	s := newSite(t)
	log, dir := s.open(t, defaultFileSize), s.dir
	long := strings.Repeat("x", 1<<20)
	lift := sync.OnceFunc(limitFileSize(t, 3<<19))
	defer lift()
	check(t, log.Commit(&Record{Seq: 1, Statement: long}))
	if log.Commit(&Record{Seq: 2, Statement: long}) == nil || log.Err() == nil {
		t.Error("the second record cannot have fitted")
	}
	// The queue holds four of these, and then turns them away.
	for seq := range int64(10) {
		_ = log.Append(&Record{Seq: 3 + seq, Statement: long})
	}
	lift()
	await(t, "the log recovers", func() bool { return log.Err() == nil })
	wantSeqs(t, dir, 1, 2, 3, 4, 5, 6)
	check(t, log.Close())
	s.wantFindings(t)
}

func TestAnUnusedLogLeavesNoFile(t *testing.T) {
	log, dir := openLog(t)
	check(t, log.Close())
	if left := files(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestReadReportsDamageAndGoesOn(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a.jsonl"), []byte("{\"seq\":1}\nnonsense\n{\"seq\":2}\n{\"seq\":3,"), 0o600))
	var got []string
	for record, err := range Read(dir, time.Time{}) {
		if err != nil && strings.Contains(err.Error(), "a.jsonl:2:") {
			got = append(got, "damage")
		} else {
			got = append(got, strconv.FormatInt(record.Seq, 10))
		}
	}
	if want := []string{"1", "damage", "2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReadMergesProcessesByTime(t *testing.T) {
	s := newSite(t)
	logs, began := []*Log{s.open(t, 100), s.open(t, 100)}, time.Now()
	for seq := range int64(6) {
		check(t, logs[seq%2].Commit(&Record{Seq: seq, Time: began.Add(time.Duration(seq))}))
	}
	wantSeqs(t, s.dir, 0, 1, 2, 3, 4, 5)
}

func FuzzAnyTextIsOneLineOfJSON(f *testing.F) {
	for _, seed := range []string{"\x00\x1b[2J\x7f\u009b", "\xff\xc3", "\"\\\n\r\u2028\u202e", "😀\U000e0041", "PASSWORD 'a\\", `["password $a$ x://a:b@"]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		record := Record{Application: text, Statement: text, Arguments: text, Tables: []string{text}}
		record.Arguments, record.Statement, record.Reason = record.withoutPasswords()
		line := record.AppendJSON(nil)
		record = Record{}
		check(t, json.Unmarshal(line, &record))
		if record.Application != string([]rune(text)) || strings.ContainsFunc(string(line), unicode.IsControl) {
			t.Errorf("%q was logged as %q", text, line)
		}
	})
}

package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sqlward/sqlward/proxy/audit"
)

// AuditDir is the folder of the audit log.
func (p *Proxy) AuditDir() string {
	return filepath.Join(p.StateDir, "audit")
}

// AuditText returns the audit log as it stands on disk. Records of reads arrive in batches: see AwaitAudit.
func (p *Proxy) AuditText(t testing.TB) []byte {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(p.AuditDir(), "*.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, content...)
	}
	return text
}

// A Record is one line of the audit log. The alias serves tests that may not import the proxy.
type Record = audit.Record

// Audit returns the records on disk. A damaged one fails the test.
func (p *Proxy) Audit(t testing.TB) []Record {
	t.Helper()
	var records []Record
	for record, err := range audit.Read(p.AuditDir(), time.Time{}) {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

// AwaitAudit waits for an audit record that matches, and returns the first.
func (p *Proxy) AwaitAudit(t testing.TB, matches func(Record) bool) Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var found Record
	err := p.Await(ctx, func(context.Context) error {
		records := p.Audit(t)
		i := slices.IndexFunc(records, matches)
		if i < 0 {
			return fmt.Errorf("none of %d audit records matches", len(records))
		}
		found = records[i]
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

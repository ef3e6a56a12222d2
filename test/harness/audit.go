package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const auditPatience = 15 * time.Second

// AuditText returns the audit log as it stands on disk. Records of reads arrive in batches: see AwaitAudit.
func (p *Proxy) AuditText(t testing.TB) []byte {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(p.StateDir, "audit", "*.jsonl"))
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

// Audit decodes each complete line of the audit log as a Record.
func Audit[Record any](t testing.TB, p *Proxy) []Record {
	t.Helper()
	var records []Record
	for line := range bytes.Lines(p.AuditText(t)) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var record Record
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatalf("audit line %q: %v", line, err)
		}
		records = append(records, record)
	}
	return records
}

// AwaitAudit waits for an audit record that matches, and returns the first.
func AwaitAudit[Record any](t testing.TB, p *Proxy, matches func(Record) bool) Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), auditPatience)
	defer cancel()
	var found Record
	err := p.Await(ctx, func(context.Context) error {
		records := Audit[Record](t, p)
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

package mcp

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// faulty is a proxy that panics when it is asked about a database.
type faulty struct {
	fullDisk
	recorded chan roleapi.Call
}

func (faulty) Databases(context.Context, string) ([]string, error) { panic("a planted fault") }

func (faulty) Schema(context.Context, string, string) (*roleapi.Schema, error) {
	panic("a planted fault")
}

func (f faulty) Record(_ context.Context, call roleapi.Call) error {
	f.recorded <- call
	return nil
}

// list_connections asks on goroutines of its own.
func TestAPanicFailsOneCall(t *testing.T) {
	for _, tool := range []string{"list_databases", "list_connections"} {
		var log, out bytes.Buffer
		api := faulty{recorded: make(chan roleapi.Call, 1)}
		s, err := NewServer(t.Context(), api, "secret", Options{Log: hclog.New(&hclog.LoggerOptions{Output: &log})})
		if err != nil {
			t.Fatal(err)
		}
		in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `"}}`)
		if err := s.ServeStdio(t.Context(), in, &out); err != nil {
			t.Fatal(err)
		}
		s.Close()
		if !strings.Contains(out.String(), errFault.Error()) || !strings.Contains(log.String(), "a planted fault") || !(<-api.recorded).Failed {
			t.Errorf("%s: got %s, and the log has %s", tool, &out, &log)
		}
	}
}

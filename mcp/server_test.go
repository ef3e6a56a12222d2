package mcp

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// fullDisk is a proxy that knows its databases but cannot write its audit log.
type fullDisk struct{ roleapi.API }

func (fullDisk) Role(context.Context) (*roleapi.Role, error) {
	return &roleapi.Role{Connections: []roleapi.Connection{{Name: "db"}}}, nil
}

func (fullDisk) Databases(context.Context, string) ([]string, error) { return []string{"payroll"}, nil }

func (fullDisk) Record(context.Context, roleapi.Call) error { return errors.New("no space left") }

func TestUnrecordedReadIsNotAnswered(t *testing.T) {
	s, err := NewServer(t.Context(), fullDisk{}, "secret", Options{Log: hclog.NewNullLogger()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var out bytes.Buffer
	in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_databases"}}`)
	if err := s.ServeStdio(t.Context(), in, &out); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Contains(got, "payroll") || !strings.Contains(got, "no space left") {
		t.Errorf("got %s", got)
	}
}

package mcp

import (
	"context"
	"net"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// mute is a proxy that never gets through a login.
type mute struct {
	roleapi.API
	engine roleapi.Engine
	// meanwhile is given the proxy's end of the session.
	meanwhile func(net.Conn)
}

type untaggedWire struct{ net.Conn }

func (untaggedWire) Tag(roleapi.Tag) {}

func (m mute) Role(context.Context) (*roleapi.Role, error) {
	role := &roleapi.Role{Name: "agent", Connections: []roleapi.Connection{{Name: "db", Engine: m.engine}}}
	role.Limits.Connections = 1
	return role, nil
}

func (m mute) Dial(context.Context, string, roleapi.Access) (roleapi.Wire, error) {
	near, far := net.Pipe()
	m.meanwhile(far)
	return untaggedWire{near}, nil
}

func (mute) Record(context.Context, roleapi.Call) error { return nil }

func TestALoginThatIsCutOffIsToldInPlainWords(t *testing.T) {
	for _, engine := range []roleapi.Engine{roleapi.Postgres, roleapi.MySQL} {
		for _, cause := range []error{errCancelled, errSessionLost} {
			ctx, cancel := context.WithCancel(t.Context())
			cutOff := map[error]func(net.Conn){errCancelled: func(net.Conn) { cancel() }, errSessionLost: func(far net.Conn) { _ = far.Close() }}
			s, err := NewServer(ctx, mute{engine: engine, meanwhile: cutOff[cause]}, "secret", Options{Log: hclog.NewNullLogger()})
			if err == nil {
				_, err = s.Query(ctx, "person", []byte(`{"sql":"SELECT 1"}`))
			}
			if cancel(); err == nil || err.Error() != "sqlward: no write happened, and it is safe to call again: "+cause.Error() {
				t.Errorf("%s: got %v, where %v", engine, err, cause)
			}
		}
	}
}

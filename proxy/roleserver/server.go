// Package roleserver answers the role API from a proxy, in memory and over HTTP. It gives a role nothing that it may not have.
package roleserver

import (
	"cmp"
	"context"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

// A Server has the API of each of a proxy's roles.
type Server struct {
	proxy *proxy.Server
	roles map[*config.Role]roleapi.API
}

// New returns the role API of a proxy.
func New(p *proxy.Server) *Server {
	s := &Server{proxy: p, roles: map[*config.Role]roleapi.API{}}
	for _, role := range p.Config().Roles {
		s.roles[role] = &roleAPI{proxy: p, role: role, summary: summarize(p.Config(), role), views: map[viewKey]*view{}}
	}
	return s
}

// As returns the API of the role that has a secret, or nil if none has.
func (s *Server) As(secret string) roleapi.API { return s.roles[s.proxy.Authenticate(secret)] }

type roleAPI struct {
	proxy   *proxy.Server
	role    *config.Role
	summary *roleapi.Role

	mu    sync.Mutex
	views map[viewKey]*view
}

type viewKey struct{ connection, database string }

// A view is what the role knows of one snapshot of a catalog. Each part is built when it is first needed.
type view struct {
	judge    *policy.Judge
	schema   func() *roleapi.Schema
	outliner func() *outliner
}

func summarize(cfg *config.Config, role *config.Role) *roleapi.Role {
	l := role.Limits
	summary := &roleapi.Role{Name: role.Name, Limits: roleapi.Limits{
		Rows: l.Rows, Bytes: l.Bytes, Time: l.Time, ScanRows: l.ScanRows, ChangedRows: l.ChangedRows, Connections: l.Connections,
	}}
	for _, c := range cfg.Connections {
		if grant := role.On(c.Name); grant != nil {
			summary.Connections = append(summary.Connections, roleapi.Connection{Name: c.Name, Engine: roleapi.Engine(c.Engine), Mode: string(grant.Mode)})
		}
	}
	return summary
}

func (a *roleAPI) Role(context.Context) (*roleapi.Role, error) { return a.summary, nil }

func (a *roleAPI) Databases(ctx context.Context, connection string) ([]string, error) {
	return a.proxy.Databases(ctx, a.role, connection)
}

func (a *roleAPI) Schema(ctx context.Context, connection, database string) (*roleapi.Schema, error) {
	v, err := a.view(ctx, connection, database)
	if err != nil {
		return nil, err
	}
	return v.schema(), nil
}

func (a *roleAPI) Sessions(ctx context.Context, connection string) ([]roleapi.Session, error) {
	databases, err := a.Databases(ctx, connection)
	if err != nil || len(databases) == 0 {
		return nil, err
	}
	activity, err := a.proxy.Activity(ctx, connection)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(activity, busiestFirst)
	var sessions []roleapi.Session
	for _, other := range activity {
		// A MySQL session need not have a database.
		database := cmp.Or(other.Database, databases[0])
		if !slices.Contains(databases, database) {
			continue
		}
		v, err := a.view(ctx, connection, database)
		if err != nil {
			return nil, err
		}
		sessions = append(sessions, roleapi.Session{
			ID: other.ID, User: other.User, Database: other.Database, Application: other.Application, State: other.State, Wait: other.Wait,
			Seconds: math.Round(other.Running.Seconds()*10) / 10, Statement: v.outliner().outline(other.Statement),
		})
	}
	return sessions, nil
}

func busiestFirst(a, b proxy.Activity) int {
	busyTime := func(s proxy.Activity) time.Duration {
		if s.Statement == "" || s.State == "idle" {
			return -1
		}
		return s.Running
	}
	return cmp.Compare(busyTime(b), busyTime(a))
}

func (a *roleAPI) Record(_ context.Context, call roleapi.Call) error {
	record := audit.Record{
		Time: time.Now().Add(-call.Duration), Event: audit.Call, Agent: call.Session, Call: call.Call, Tool: call.Tool, Arguments: call.Arguments,
		Role: a.role.Name, Client: call.Client, Connection: call.Connection, Database: call.Database,
		Code: call.Code, Reason: call.Reason, Duration: call.Duration, Outcome: audit.Done,
	}
	if call.Failed {
		record.Outcome = audit.Failed
	}
	a.proxy.NoteResponse(a.role.Name, call.Call, call.Response)
	return a.proxy.Audit().Append(&record)
}

func (a *roleAPI) Dial(ctx context.Context, connection string, access roleapi.Access) (roleapi.Wire, error) {
	if a.role.On(connection) == nil {
		return nil, policy.Refuse(policy.NotShared, "no connection %q is shared with the role %s", connection, a.role.Name)
	}
	ours, theirs := net.Pipe()
	// The session outlives the call that opens it.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	origin := &proxy.Origin{Client: "mcp", QueryOnly: access != roleapi.AsGranted, MarkMasks: true}
	go a.proxy.Attach(ctx, connection, theirs, origin)
	return &pipeWire{Conn: ours, origin: origin, stop: stop}, nil
}

func (a *roleAPI) view(ctx context.Context, connection, database string) (*view, error) {
	judge, err := a.proxy.Judge(ctx, a.role, connection, database)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	key := viewKey{connection, judge.Catalog().Database}
	if v := a.views[key]; v == nil || v.judge != judge {
		a.views[key] = newView(judge, roleapi.Engine(a.proxy.Config().Connection(connection).Engine))
	}
	return a.views[key], nil
}

func newView(judge *policy.Judge, engine roleapi.Engine) *view {
	schema := sync.OnceValue(func() *roleapi.Schema { return grantedSchema(judge) })
	return &view{
		judge: judge, schema: schema,
		outliner: sync.OnceValue(func() *outliner { return newOutliner(engine, schema(), judge.Catalog().Functions) }),
	}
}

// A pipeWire is the client's end of a session that the proxy serves in memory.
type pipeWire struct {
	net.Conn
	origin *proxy.Origin
	stop   context.CancelFunc
}

func (w *pipeWire) Tag(tag roleapi.Tag) { w.origin.SetCall(tag.Session, tag.Call) }

func (w *pipeWire) Close() error {
	w.stop()
	return w.Conn.Close()
}

// Package roleserver answers the role API from a proxy, in memory and over HTTP. It gives a role nothing that it may not have.
package roleserver

import (
	"cmp"
	"context"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

// A Server has the API of each of a proxy's roles, under whichever config the proxy has.
type Server struct {
	proxy *proxy.Server
	// roles has the *roleAPI of each role's name, under the last secret that was used.
	roles sync.Map
}

// New returns the role API of a proxy.
func New(p *proxy.Server) *Server { return &Server{proxy: p} }

// As returns the API of the role that has a secret, or nil if none has. It works for as long as the role keeps that secret.
func (s *Server) As(secret string) roleapi.API {
	role := s.proxy.Authenticate(secret)
	if role == nil {
		return nil
	}
	if known, ok := s.roles.Load(role.Name); ok && known.(*roleAPI).role.Secret == role.Secret {
		return known.(*roleAPI)
	}
	api := &roleAPI{proxy: s.proxy, role: role, views: map[roleapi.Location]*view{}}
	s.roles.Store(role.Name, api)
	return api
}

type roleAPI struct {
	proxy *proxy.Server
	// role is good for the name and the secret. Its rules may have been reloaded since.
	role    *config.Role
	summary atomic.Pointer[summary]

	mu    sync.Mutex
	views map[roleapi.Location]*view
}

// A summary is what the role may know of its rights under one config.
type summary struct {
	config *config.Config
	role   *roleapi.Role
}

// A view is what the role knows of one snapshot of a catalog. Each part is built when it is first needed.
type view struct {
	judge    *policy.Judge
	schema   func() *roleapi.Schema
	outliner func() *outliner
}

// Summarize gives what a role may know of its own rights.
func Summarize(cfg *config.Config, role *config.Role) *roleapi.Role {
	l := role.Limits
	summary := &roleapi.Role{Name: role.Name, Limits: roleapi.Limits{
		Rows: l.Rows, Bytes: l.Bytes, Time: roleapi.Nanoseconds(l.Time), ScanRows: l.ScanRows, ChangedRows: l.ChangedRows, Connections: l.Connections,
	}}
	for _, c := range cfg.Connections {
		if grant := role.On(c.Name); grant != nil {
			summary.Connections = append(summary.Connections, roleapi.Connection{Name: c.Name, Engine: roleapi.Engine(c.Engine), Mode: string(grant.Mode)})
		}
	}
	return summary
}

func (a *roleAPI) Role(context.Context) (*roleapi.Role, error) {
	cfg := a.proxy.Config()
	if last := a.summary.Load(); last != nil && last.config == cfg {
		return last.role, nil
	}
	role := cfg.Role(a.role.Name)
	if role == nil || role.Secret != a.role.Secret {
		return nil, roleapi.ErrUnauthorized
	}
	latest := &summary{cfg, Summarize(cfg, role)}
	a.summary.Store(latest)
	return latest.role, nil
}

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
	others, err := a.proxy.Sessions(ctx, connection)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(others, busiestFirst)
	var sessions []roleapi.Session
	for _, other := range others {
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

func busiestFirst(a, b engine.Session) int {
	busyTime := func(s engine.Session) time.Duration {
		if s.Statement == "" || s.State == "idle" {
			return -1
		}
		return s.Running
	}
	return cmp.Compare(busyTime(b), busyTime(a))
}

func (a *roleAPI) Record(_ context.Context, call roleapi.Call) error {
	took := time.Duration(call.Duration)
	record := audit.Record{
		Time: time.Now().Add(-took), Event: audit.Call, Agent: call.Session, Call: call.Call, Tool: call.Tool, Arguments: call.Arguments,
		Role: a.role.Name, Client: call.Client, Connection: call.Connection, Database: call.Database,
		Code: string(call.Code), Reason: call.Reason, Duration: took, Outcome: audit.Done,
	}
	if call.Failed {
		record.Outcome = audit.Failed
	}
	a.proxy.NoteResponse(a.role.Name, call.Call, call.Response)
	a.proxy.Metrics().ToolCall(a.role.Name, string(record.Outcome))
	return a.proxy.Audit().Append(&record)
}

func (a *roleAPI) Dial(ctx context.Context, connection string, access roleapi.Access) (roleapi.Wire, error) {
	if _, err := a.engineOf(ctx, connection); err != nil {
		return nil, err
	}
	ours, theirs := newPipe()
	// The session outlives the call that opens it.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	origin := &proxy.Origin{Client: "mcp", QueryOnly: access != roleapi.ChangesOnly, Proposes: access == roleapi.ChangesOnly, MarkMasks: true}
	go a.proxy.Attach(ctx, connection, theirs, origin)
	return &pipeWire{Conn: ours, origin: origin, stop: stop}, nil
}

// engineOf refuses a connection on which the role has no grant just now.
func (a *roleAPI) engineOf(ctx context.Context, connection string) (roleapi.Engine, error) {
	role, err := a.Role(ctx)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(role.Connections, func(c roleapi.Connection) bool { return c.Name == connection })
	if at < 0 {
		return "", policy.Refuse(policy.NotShared, "no connection %q is shared with the role %s", connection, role.Name)
	}
	return role.Connections[at].Engine, nil
}

func (a *roleAPI) view(ctx context.Context, connection, database string) (*view, error) {
	engine, err := a.engineOf(ctx, connection)
	if err != nil {
		return nil, err
	}
	judge, err := a.proxy.Judge(ctx, a.role, connection, database)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	key := roleapi.Location{Connection: connection, Database: judge.Catalog().Database}
	if v := a.views[key]; v == nil || v.judge != judge {
		a.views[key] = newView(judge, engine)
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

func (w *pipeWire) Tag(tag roleapi.Tag) { w.origin.SetCall(tag.Session, tag.Call, tag.Purpose) }

func (w *pipeWire) Close() error {
	w.stop()
	return w.Conn.Close()
}

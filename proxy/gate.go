package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"sync/atomic"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/throttle"
	"github.com/sqlward/sqlward/wire"
)

// An Origin says where a session comes from. None of its options lets anything run that the role may not.
type Origin struct {
	Client string
	// QueryOnly refuses everything but single reads that leave no state behind.
	QueryOnly bool
	// Proposes refuses everything but changes, and lets text that sqlward can't read be put to a person.
	Proposes bool
	// MarkMasks points out the masked columns of each result.
	MarkMasks bool

	call atomic.Pointer[toolCall]
}

type toolCall struct{ agent, id, purpose string }

// SetCall ties the session's next statements to an agent's tool call in the audit log. Any goroutine may call it.
// Purpose is the agent's reason for any proposal that they make.
func (o *Origin) SetCall(agentSession, callID, purpose string) {
	o.call.Store(&toolCall{agentSession, callID, purpose})
}

// A gate admits one client.
type gate struct {
	connection *connection
	origin     *Origin
	// certificate is nil if the client is to log in without TLS.
	certificate *tls.Certificate
	leaveLobby  func()
	// The client is to leave between two transactions when welcome ends, and at once when session does.
	welcome, session context.Context
	endSession       func()
	// account is the one whose secret the client is asked to prove.
	account *account
}

func (g *gate) Certificate() *tls.Certificate { return g.certificate }

func (g *gate) Secret(user string) (string, bool) {
	if g.account = g.connection.server.lineup.Load().accounts[user]; g.account == nil {
		return "", false
	}
	return string(g.account.secret), true
}

func (g *gate) Pace(user string, proved bool) *wire.Refusal {
	if proved && g.account != nil && throttle.Unguessable(string(g.account.secret)) {
		return nil
	}
	server := g.connection.server
	if err := server.brake.Try(g.session, throttle.SourceOf(g.origin.Client), user, func() bool { return proved }); err != nil {
		server.metrics.FailedLogin(string(g.connection.config.Engine))
		return wire.Refuse(wire.RateLimit, "%v", err)
	}
	return nil
}

func (g *gate) Reject(login wire.Login, reason string) {
	g.connection.server.metrics.FailedLogin(string(g.connection.config.Engine))
	record := g.loginRecord(login)
	if g.account == nil && g.connection.server.Authenticate(login.User) != nil {
		record.Role = "" // a secret was typed in place of the name
	}
	record.Verdict, record.Reason = policy.Deny, reason
	_ = g.connection.server.audit.Append(&record) // the client is turned away regardless
}

func (g *gate) loginRecord(login wire.Login) audit.Record {
	return audit.Record{
		Event: audit.Login, Session: rand.Text()[:16], Role: login.User, Client: g.origin.Client,
		Application: login.Application, Connection: g.connection.config.Name, Database: login.Database,
	}
}

func (g *gate) Admit(ctx context.Context, login wire.Login, connect func(wire.Terms) error) (admitted wire.Guard, _ error) {
	g.leaveLobby()
	server := g.connection.server
	session := server.newGuard(g.account, g.origin, g.loginRecord(login))
	defer func() {
		if admitted == nil { // after a refusal or a panic
			session.Close()
		}
	}()
	refusal := g.admit(ctx, session, login, connect)

	record := session.newRecord()
	record.Verdict = policy.Allow
	if refusal != nil {
		record.Verdict, record.Code, record.Reason = policy.Deny, string(refusal.Code), refusal.Reason
	}
	if err := server.audit.Append(record); err != nil && refusal == nil {
		refusal = errAuditFailing
	}
	if refusal != nil {
		return nil, refusal
	}
	session.identity.Event, session.identity.QueryOnly, session.identity.Proposes = audit.Statement, g.origin.QueryOnly, g.origin.Proposes
	return session, nil
}

func (g *gate) admit(ctx context.Context, session *guard, login wire.Login, connect func(wire.Terms) error) *wire.Refusal {
	c := g.connection
	if g.account == nil || g.account.name != login.User {
		return wire.Refuse(wire.NotShared, "the role %s has not logged in", login.User)
	}
	database, refusal := g.enter(ctx, session, login)
	if refusal != nil {
		return wireRefusal(refusal)
	}
	for _, setting := range login.Settings {
		if refusal := session.judge.CheckSetting(setting.Name, setting.Value); refusal != nil {
			return wireRefusal(refusal)
		}
	}
	role := session.judge.Role()
	if !g.account.takeSeat(role.Limits.Connections) {
		return wire.Refuse(wire.RateLimit, "the role %s already has its %d connections open; close one and try again", role.Name, role.Limits.Connections)
	}
	session.counts = c.server.metrics.OpenSession(c.config.Name, role.Name)
	stopWatching := context.AfterFunc(g.account.life, g.endSession)
	session.leave = func() {
		stopWatching()
		session.counts.Close()
		g.account.leaveSeat()
	}
	err := connect(wire.Terms{
		Database: database, Settings: login.Settings, Limits: &session.limits,
		MayWrite: role.MayWrite() && !g.origin.QueryOnly, MayMigrate: role.MayMigrate() && !g.origin.QueryOnly && !g.origin.Proposes,
		MarkMasks: g.origin.MarkMasks, Welcome: g.welcome,
	})
	if err != nil {
		c.server.log.Warn("cannot open a session upstream", "connection", c.config.Name, "role", login.User, "error", err)
		return wire.Refuse(wire.NotShared, "sqlward could not open a session on the database of %s: %s", c.config.Name, describeFailure(err))
	}
	return nil
}

// enter gives the session the catalog of the database that it asked for, and returns that database's name.
func (g *gate) enter(ctx context.Context, session *guard, login wire.Login) (string, *policy.Refusal) {
	c, database := g.connection, login.Database
	t, j, refusal := c.open(ctx, login.User, database)
	// libpq sends the user's name when it was given no database.
	if refusal != nil && refusal.Missing == policy.ObjectDatabase && (database == login.User || database == c.config.Name) {
		database = ""
		t, j, refusal = c.open(ctx, login.User, database)
	}
	if refusal != nil {
		return "", refusal
	}
	session.tracker = t
	session.setJudge(j)
	session.identity.Database = cmp.Or(database, t.database)
	return session.identity.Database, nil
}

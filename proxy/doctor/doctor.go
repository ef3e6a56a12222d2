package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/proxy/sharing"
	"github.com/sqlward/sqlward/proxy/state"
)

// defaultAccount is granted to in place of a superuser, which no grant could narrow.
const defaultAccount = "sqlward"

// Options narrow a review.
type Options struct {
	// Connection is empty for all.
	Connection string
	// Account is the one to write grants for. Empty means the upstream's own.
	Account string
}

// Review examines a config and its databases. What cannot be examined is a finding.
func Review(ctx context.Context, cfg *config.Config, options Options) (*Report, error) {
	if err := config.CheckName("connection", options.Connection, cfg.ConnectionNames()); options.Connection != "" && err != nil {
		return nil, err
	}
	r := &Report{Findings: []*Finding{}, Reach: []*Reach{}, Grants: []*Grants{}}
	r.reviewListeners(cfg, time.Now())
	access, err := readSharing(ctx, cfg)
	if err != nil {
		r.add("", noState, "", err.Error())
	}
	for _, c := range cfg.Connections {
		if options.Connection == "" || c.Name == options.Connection {
			visit := &visit{report: r, config: cfg, connection: c, access: access[c.Name], account: options.Account}
			visit.review(ctx)
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b *Finding) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
	return r, ctx.Err()
}

func readSharing(ctx context.Context, cfg *config.Config) (map[string]sharing.Access, error) {
	store, err := state.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	shared, err := sharing.Read(ctx, store, nil)
	if err != nil {
		return nil, err
	}
	return shared.Connections, nil
}

func (r *Report) reviewListeners(cfg *config.Config, now time.Time) {
	if cfg.TLS.Cert != "" {
		if pair, err := tls.LoadX509KeyPair(cfg.TLS.Cert, cfg.TLS.Key); err != nil {
			r.add("", badCertificate, "", err.Error())
		} else if now.After(pair.Leaf.NotAfter) {
			r.add("", badCertificate, "", "it expired on "+pair.Leaf.NotAfter.Format(time.DateOnly))
		}
		return
	}
	addresses := []string{cfg.MCP.Listen, cfg.Admin.Listen}
	for _, c := range cfg.Connections {
		addresses = append(addresses, c.Listen)
	}
	for _, address := range addresses {
		if address != "" && !config.IsLoopback(address) {
			r.add("", plainListener, "", address)
		}
	}
}

// A visit is the review of one connection.
type visit struct {
	report     *Report
	config     *config.Config
	connection *config.Connection
	access     sharing.Access
	account    string
	// databases are those that have been read, the default one first.
	databases []*database
}

func (v *visit) add(topic Topic, role, text string) {
	v.report.add(v.connection.Name, topic, role, text)
}

func (v *visit) review(ctx context.Context) {
	if !v.access.Shared(v.connection, time.Now()) {
		v.add(lessShared, "", "sharing is off")
	} else if v.access.Narrowed {
		v.add(lessShared, "", "sharing is narrowed to some tables")
	}
	e, err := proxy.NewEngine(v.connection)
	if err != nil {
		v.add(unreachable, "", err.Error())
		return
	}
	others, err := v.reviewDatabase(ctx, e, e.DefaultDatabase())
	for _, name := range others {
		if name != e.DefaultDatabase() && v.mayBeGranted(name) {
			if _, failure := v.reviewDatabase(ctx, e, name); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
			}
		}
	}
	if err != nil {
		v.add(unreachable, "", err.Error())
		return
	}
	v.reviewPatterns()
}

func (v *visit) mayBeGranted(database string) bool {
	return slices.ContainsFunc(v.config.Roles, func(role *config.Role) bool {
		grants := role.On(v.connection.Name)
		return grants != nil && slices.ContainsFunc(grants.Tables, func(p policy.TablePattern) bool { return p.GrantsIn(database) })
	})
}

// reviewDatabase also lists the server's databases that have catalogs of their own.
func (v *visit) reviewDatabase(ctx context.Context, e engine.Engine, name string) (others []string, err error) {
	inspector, err := e.Inspect(ctx, name)
	if err != nil {
		return nil, err
	}
	defer inspector.Close()
	catalog, err := engine.LoadCatalog(ctx, inspector)
	if err != nil {
		return nil, err
	}
	catalog.IsDefault = name == e.DefaultDatabase()
	examination, err := inspector.Examine(ctx, catalog)
	if err != nil {
		return nil, err
	}
	d := newDatabase(v, e.Dialect(), catalog, examination)
	v.databases = append(v.databases, d)
	needs := d.needs()
	d.reviewAccount(needs)
	d.reviewRoles()

	grants := &Grants{Connection: v.connection.Name, Database: catalog.Database, Account: cmp.Or(v.account, examination.Account)}
	if v.account == "" && examination.Superuser {
		grants.Account = defaultAccount
	}
	if grants.SQL, err = inspector.Grants(ctx, grants.Account, needs); err != nil {
		return nil, err
	}
	for _, routine := range d.unread {
		grants.SQL = append(grants.SQL, "-- Add whatever "+proposal.VisibleLine(routine)+" needs: it runs as this account, and its body could not be read.")
	}
	v.report.Grants = append(v.report.Grants, grants)
	if !e.SharesCatalog() {
		others, err = inspector.Databases(ctx)
	}
	// This comes last, since a sample that runs out of time breaks the session.
	d.findUnmasked(ctx, inspector)
	return others, err
}

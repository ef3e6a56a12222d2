package proxy

import (
	"context"
	"errors"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/sharing"
)

// A branch is one catalog's part of a connection's tree, with what it was built from.
type branch struct {
	config    *config.Config
	catalog   *loadedCatalog
	marked    []policy.SensitiveRule
	databases []sharing.Database
}

// Tree gives all that the config grants on a connection, whether or not it is shared just now. It is for people only.
func (s *Server) Tree(ctx context.Context, connection string) (*sharing.Tree, error) {
	now := s.lineup.Load()
	c := now.connections[connection]
	if c == nil {
		return nil, config.CheckName("connection", connection, now.config.ConnectionNames())
	}
	state, err := s.Sharing(ctx)
	if err != nil {
		return nil, err
	}
	trackers, err := c.grantedTrackers(ctx, now.config)
	if err != nil {
		return nil, err
	}
	tree := &sharing.Tree{Connection: connection, Access: state.Connections[connection]}
	for _, t := range trackers {
		catalog := t.catalog.current()
		if catalog.failure != nil && t == c.home {
			return nil, errors.New(catalog.failure.Reason)
		} else if catalog.failure == nil {
			tree.Databases = append(tree.Databases, t.branchOn(now.config, catalog, tree.Access).databases...)
		}
	}
	return tree, nil
}

// grantedTrackers gives those of the catalogs that some role's grants could reach, the default one first.
func (c *connection) grantedTrackers(ctx context.Context, cfg *config.Config) ([]*tracker, error) {
	trackers := []*tracker{c.home}
	for i := 0; i < len(cfg.Roles) && len(trackers) == 1 && !c.engine.SharesCatalog(); i++ {
		names, refusal := c.otherDatabases(ctx, cfg.Roles[i].Name)
		if refusal != nil {
			return nil, errors.New(refusal.Reason)
		}
		for _, name := range names {
			trackers = append(trackers, c.tracker(name))
		}
	}
	return trackers, nil
}

func (t *tracker) branchOn(cfg *config.Config, catalog *loadedCatalog, access sharing.Access) *branch {
	if b := t.branch.Load(); b != nil && b.config == cfg && b.catalog == catalog && slices.Equal(b.marked, access.Marked) {
		return b
	}
	schema, roles := t.newSchema(cfg, catalog, access), grantsOn(cfg, t.connection.config.Name)
	b := &branch{config: cfg, catalog: catalog, marked: access.Marked, databases: sharing.Granted(schema, roles)}
	t.branch.Store(b)
	return b
}

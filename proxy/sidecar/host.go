package sidecar

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleserver"
	"github.com/sqlward/sqlward/proxy/setup"
)

// A Host gives `sqlward mcp` the API of its role under the config as it stands: that of a running server
// which has the same config, or else that of a proxy of its own.
type Host struct {
	// Role is the role as it was at the start. The agent's session lasts only as long as its secret does.
	Role *config.Role

	log    hclog.Logger
	config atomic.Pointer[config.Config]
	// reloads is nil for a bare URL, which has no file to follow.
	reloads   *reloader
	stop      context.CancelFunc
	following sync.WaitGroup

	mu  sync.Mutex
	own *proxy.Server
}

// OpenHost loads an agent's config, and follows it until Close.
func OpenHost(ctx context.Context, agent setup.Agent, log hclog.Logger) (*Host, error) {
	files := agent.Source.Follow()
	cfg, role, err := agent.Load(ctx, files, log)
	if err != nil {
		return nil, err
	}
	h := &Host{Role: role, log: log}
	h.config.Store(cfg)
	ctx, h.stop = context.WithCancel(ctx)
	go paceMemory(ctx)
	if agent.URL == "" {
		h.reloads = newReloader(files, log)
		h.reloads.apply = func(cfg *config.Config) error {
			agent.Access.Narrow(cfg, role.Name)
			return h.adopt(ctx, cfg)
		}
		h.following.Go(func() { h.reloads.run(ctx) })
	}
	return h, nil
}

// Summary is what the role may know of its own rights. It needs neither a server nor the state.
func (h *Host) Summary() *roleapi.Role { return roleserver.Summarize(h.config.Load(), h.Role) }

func (h *Host) adopt(ctx context.Context, cfg *config.Config) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.own != nil {
		if err := h.own.Reload(ctx, cfg); err != nil {
			return err
		}
	}
	h.config.Store(cfg)
	return nil
}

// Connect gives the API. When that says roleapi.ErrUnreachable, call Connect again.
func (h *Host) Connect(ctx context.Context) (roleapi.API, error) {
	if h.reloads != nil {
		// A server that has moved on to a narrower file must not be replaced by a proxy that has yet to.
		h.reloads.catchUp(ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	cfg := h.config.Load()
	if role := cfg.Role(h.Role.Name); role == nil || role.Secret != h.Role.Secret {
		return nil, roleapi.ErrUnauthorized
	}
	if h.own == nil {
		if api := roleserver.Find(ctx, cfg, h.Role); api != nil {
			h.log.Info("going through the running server", "role", h.Role.Name)
			return borrowed{api, h, cfg}, nil
		}
		own, err := proxy.Open(cfg, h.log)
		if err != nil {
			return nil, err
		}
		h.own = own
	}
	return roleserver.New(h.own).Standalone(string(h.Role.Secret)), nil
}

// Close ends the host's own proxy, if it has one.
func (h *Host) Close() error {
	h.stop()
	h.following.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.own == nil {
		return nil
	}
	return h.own.Close()
}

// borrowed is a running server's API, which is good for as long as the host keeps the config by which it found it.
type borrowed struct {
	roleapi.API
	host    *Host
	foundBy *config.Config
}

// Role is what each tool call asks first.
func (b borrowed) Role(ctx context.Context) (*roleapi.Role, error) {
	if b.host.config.Load() != b.foundBy {
		return nil, roleapi.ErrUnreachable
	}
	return b.API.Role(ctx)
}

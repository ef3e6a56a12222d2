package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
)

const (
	agentRole  = "agent"
	peopleRole = "people"
)

// An Agent is the command line of `sqlward mcp`, as far as it decides the policy.
type Agent struct {
	Source Source
	// URL, if set, is an upstream to serve with no config file.
	URL string
	// Role may be empty if the config has one role, or one named agent.
	Role   string
	Access Access
}

// ForAgent gives the config that an agent works under, and its role in it.
func ForAgent(ctx context.Context, agent Agent, log hclog.Logger) (*config.Config, *config.Role, error) {
	return agent.Load(ctx, agent.Source.Follow(), log)
}

// Load is ForAgent, for a caller that goes on to follow the files of the agent's source.
func (a Agent) Load(ctx context.Context, files *Follower, log hclog.Logger) (*config.Config, *config.Role, error) {
	if err := a.Access.check(); err != nil {
		return nil, nil, err
	}
	cfg, err := a.config(ctx, files, log)
	if err != nil {
		return nil, nil, err
	}
	role, err := chooseRole(cfg, a.Role)
	if err != nil {
		return nil, nil, err
	}
	if err := a.Access.checkFits(grantsOf(cfg, role.Name), role); err != nil {
		return nil, nil, err
	}
	a.Access.Narrow(cfg, role.Name)
	return cfg, role, nil
}

func (a Agent) config(ctx context.Context, files *Follower, log hclog.Logger) (*config.Config, error) {
	if a.URL == "" {
		return files.Load(log)
	}
	if a.Source != (Source{}) {
		return nil, errors.New("give either a database URL or a config, not both")
	}
	// A wrong URL is easier to understand here than in the answer to a tool call.
	found, inspector, err := reach(ctx, a.URL)
	if err != nil {
		return nil, err
	}
	inspector.Close()
	// Going through the text of a config keeps one set of defaults and checks.
	text, err := draft{
		survey: found, Upstream: config.Literal(a.URL), AgentSecret: rand.Text(), Mode: a.Access.mode(), MayDrop: a.Access.AllowDrop,
	}.render()
	if err != nil {
		return nil, err
	}
	if err := remember(a.URL, text, a.Access); err != nil {
		log.Warn("`sqlward proposals`, `share` and `console` will not find this database", "error", err)
	}
	return config.Parse("the config for the URL", []byte(text))
}

func chooseRole(cfg *config.Config, name string) (*config.Role, error) {
	switch {
	case name != "":
		return cfg.Role(name), config.CheckName("role", name, cfg.RoleNames())
	case len(cfg.Roles) == 1:
		return cfg.Roles[0], nil
	case cfg.Role(agentRole) != nil:
		return cfg.Role(agentRole), nil
	}
	return nil, fmt.Errorf("choose a role with --role: %s", strings.Join(cfg.RoleNames(), ", "))
}

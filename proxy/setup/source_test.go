package setup_test

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/setup"
)

const workspaceConfig = `connections:
  crm: {upstream: "mysql://app@localhost/crm"}
roles:
  agent: {secret: s, mode: "${file:mode}", tables: {crm: "*"}}
`

// connectionsOf gives the names of the connections found, or else the error.
func connectionsOf(source setup.Source) string {
	cfg, err := source.Load(quiet)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, connection := range cfg.Connections {
		names = append(names, connection.Name)
	}
	return fmt.Sprint(names)
}

func TestFindingTheUsersConfig(t *testing.T) {
	home, _ := newUser(t)
	wantText(t, connectionsOf(setup.Source{}), "sqlward init URL")

	staging := filepath.Join(home, ".config/sqlward/staging.yaml")
	write(t, staging, strings.ReplaceAll(userConfig, "shop", "stage"))
	wantText(t, connectionsOf(setup.Source{}), "--profile: staging")

	write(t, userFile(home), userConfig)
	for source, want := range map[setup.Source]string{
		{}:                                 "[shop]",
		{Profile: "staging"}:               "[stage]",
		{Config: staging}:                  "[stage]",
		{Workspace: filepath.Dir(staging)}: "[shop]",
		{Profile: "stagin"}:                `did you mean "staging"?`,
		{Profile: "../x"}:                  "use --config",
		{Config: "nowhere.yaml"}:           "no such file",
		{Workspace: "nowhere"}:             "cannot use the workspace",
	} {
		wantText(t, connectionsOf(source), want)
	}
}

func TestAWorkspaceCountsOnlyAsItWasTrusted(t *testing.T) {
	home, workspace := newUser(t)
	var here setup.Source
	write(t, "sqlward.yaml", workspaceConfig)
	write(t, "mode", "read_only")
	wantText(t, connectionsOf(here), "is not trusted")

	var summary strings.Builder
	check(t, here.Trust(&summary))
	wantText(t, summary.String(), "crm (mysql)", "role agent: read_only")
	wantText(t, connectionsOf(here), "[crm]")

	write(t, "mode", "write")
	wantText(t, connectionsOf(here), "has changed")
	check(t, here.Trust(io.Discard))
	write(t, "sqlward.yaml", workspaceConfig+"# more\n")
	wantText(t, connectionsOf(here), "has changed")

	write(t, userFile(home), userConfig)
	wantText(t, connectionsOf(here), "[shop]")
	check(t, here.Trust(io.Discard))
	wantText(t, connectionsOf(here), "[shop crm]")

	t.Chdir(t.TempDir())
	wantText(t, connectionsOf(setup.Source{Workspace: workspace}), "[shop crm]")
	write(t, "sqlward.yaml", workspaceConfig+"# more\n")
	write(t, "mode", "write")
	wantText(t, connectionsOf(here), "[shop]") // the same text in another folder
}

func TestABrokenWorkspaceIsNotTrusted(t *testing.T) {
	newUser(t)
	write(t, "sqlward.yaml", "rolse:\n")
	wantText(t, setup.Source{}.Trust(io.Discard), `did you mean "roles"?`)
	wantText(t, connectionsOf(setup.Source{}), "is not trusted")
}

func TestFlagsOnlyNarrowARoleFromAFile(t *testing.T) {
	home, _ := newUser(t)
	write(t, userFile(home), userConfig)
	for agent, want := range map[setup.Agent]string{
		{}:                                       "agent confirm allow",
		{Role: "reader"}:                         "reader read_only deny",
		{Access: setup.Access{ReadOnly: true}}:   "agent read_only deny",
		{Access: setup.Access{SafeMode: true}}:   "agent strict deny",
		{Access: setup.Access{AllowWrite: true}}: "agent confirm allow",
		{Access: setup.Access{AllowDrop: true}}:  "flags only narrow",
		{Role: "reader", Access: setup.Access{AllowWrite: true}}: "flags only narrow",
		{Access: setup.Access{ReadOnly: true, AllowWrite: true}}: "cannot go with",
		{Role: "raeder"}: `did you mean "reader"?`,
		{URL: "postgres://localhost/shop", Source: setup.Source{Profile: "p"}}: "not both",
	} {
		_, role, err := setup.ForAgent(t.Context(), agent, quiet)
		if err != nil {
			wantText(t, err, want)
			continue
		}
		wantText(t, fmt.Sprintf("%s %s %s", role.Name, role.On("shop").Mode, role.On("shop").Decide(policy.Insert)), want)
	}

	write(t, userFile(home), strings.Replace(userConfig, "agent:", "writer:", 1))
	_, _, err := setup.ForAgent(t.Context(), setup.Agent{}, quiet)
	wantText(t, err, "--role: writer, reader")
}

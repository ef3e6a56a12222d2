package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"al.essio.dev/pkg/shellescape"
	"github.com/hashicorp/go-hclog"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

const (
	schemaFile = "sqlward.schema.json"
	mcpAddress = "127.0.0.1:6480"
)

var wireAddresses = map[config.Engine]string{config.Postgres: "127.0.0.1:6432", config.MySQL: "127.0.0.1:6306"}

// Init is the command line of `sqlward init`.
type Init struct {
	URL string
	// Name is the connection's. Empty means the database's own.
	Name string
	// Target is the file to write: Config, else the file of Workspace if one is named, else the user's.
	Target Source
}

// A destination is where a new config and its secrets go.
type destination struct {
	path, secretsDir string
	inWorkspace      bool
}

// Run surveys the database and writes a config for it. It overwrites nothing, and leaves no file behind if it fails.
func (i Init) Run(ctx context.Context, out io.Writer) error {
	to, err := i.destination()
	if err != nil {
		return err
	}
	if _, err := os.Lstat(to.path); err == nil {
		return fmt.Errorf("%s exists, and init overwrites nothing: write another with --profile NAME or --config FILE", to.path)
	}
	found, err := surveyDatabase(ctx, i.URL)
	if err != nil {
		return err
	}
	found.Name = cmp.Or(i.Name, found.Name)
	if to.inWorkspace && i.Target.userHas(found.Name) {
		return fmt.Errorf("your own config, which a workspace's joins, already has a connection named %q: choose another with --name", found.Name)
	}
	var files newFiles
	if err := i.write(&files, to, found); err != nil {
		return errors.Join(err, files.remove())
	}
	return i.report(out, to, found)
}

func (i Init) destination() (to destination, err error) {
	switch {
	case i.Target.Config != "":
		to.path, err = filepath.Abs(i.Target.Config)
	case i.Target.Workspace != "":
		if to.path, err = i.Target.workspacePath(); err != nil {
			return to, err
		}
		to.inWorkspace = true
		to.secretsDir, err = workspaceDir(to.path)
		return to, err
	default:
		to.path, err = i.Target.userPath()
	}
	to.secretsDir = secretsDirOf(to.path)
	return to, err
}

func secretsDirOf(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".secrets"
}

func (i Init) write(files *newFiles, to destination, found *survey) error {
	var errs []error
	store := func(name, secret string) (reference string) {
		path := filepath.Join(to.secretsDir, name)
		err := files.create(path, secret+"\n")
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s is left from an earlier config, and init overwrites nothing: remove that folder first", to.secretsDir)
		}
		errs = append(errs, err)
		if !to.inWorkspace {
			path = filepath.Join(filepath.Base(to.secretsDir), name)
		}
		return "${file:" + path + "}"
	}
	store(".gitignore", "*")
	d := draft{
		survey: found, Mode: policy.Confirm, Upstream: store("upstream", strings.TrimSpace(i.URL)),
		AgentSecret: store(agentRole, rand.Text()), PeopleSecret: store(peopleRole, rand.Text()),
	}
	if password := environmentPassword(found.engine, i.URL); password != "" {
		d.Password = store("password", password)
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	// A workspace's file joins the user's, whose ports it must not take.
	if !to.inWorkspace {
		d.Listen, d.MCPListen, d.Schema = wireAddresses[found.engine], mcpAddress, schemaFile
		if err := files.create(filepath.Join(filepath.Dir(to.path), schemaFile), config.JSONSchema); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return i.writeConfig(files, to, d)
}

// environmentPassword gives PGPASSWORD if the login used it, since an MCP client will start sqlward without it.
func environmentPassword(engine config.Engine, upstream string) string {
	password := os.Getenv("PGPASSWORD")
	if engine != config.Postgres || password == "" {
		return ""
	}
	if parsed, err := pgconn.ParseConfig(upstream); err == nil && parsed.Password != password {
		return ""
	}
	return password
}

// writeConfig ends by loading the config as other commands will, so that what init leaves is known to work.
func (i Init) writeConfig(files *newFiles, to destination, d draft) error {
	text, err := d.render()
	if err != nil {
		return err
	}
	if err := files.create(to.path, strings.TrimLeft(text, "\n")); err != nil {
		return err
	}
	if to.inWorkspace {
		return i.Target.Trust(io.Discard)
	}
	_, err = Source{Config: to.path}.Load(hclog.NewNullLogger())
	return err
}

func (i Init) report(out io.Writer, to destination, found *survey) error {
	fmt.Fprintf(out, "Read %s of %s, and masked %s:\n", counted(len(found.tables), "table"), found.Name, counted(len(found.Report.Rules()), "column"))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, rule := range found.Rules() {
		mask := string(rule.Mask)
		if rule.Kind.IsSuggestion() {
			mask = "not masked"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", rule.Column, mask, rule.Kind)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if warning := found.Warning(); warning != "" {
		fmt.Fprintln(out, "Note:", warning)
	}
	flags, err := i.Target.flags()
	if err != nil {
		return err
	}
	command := func(words ...string) string { return shellescape.QuoteCommand(append(words, flags...)) }
	fmt.Fprintf(out, "\nWrote %s\nIts secrets are in %s\n\n", to.path, to.secretsDir)
	fmt.Fprintf(out, "Check its sensitive list, which is a guess; the mask none clears a column. Then give it to an agent (%s):\n  %s\n",
		strings.Join(Clients(), ", "), command("sqlward", "connect", claudeCode))
	if !to.inWorkspace {
		fmt.Fprintf(out, "or serve SQL clients on %s, as the user %s:\n  %s\n", wireAddresses[found.engine], peopleRole, command("sqlward", "serve"))
	}
	return nil
}

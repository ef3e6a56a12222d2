package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/audit/listing"
	"github.com/sqlward/sqlward/proxy/check"
	"github.com/sqlward/sqlward/proxy/setup"
)

type checkOptions struct {
	source         setup.Source
	session        check.Session
	filter         listing.Filter
	file, dir      string
	replay, asJSON bool
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check {SQL | --file FILE | --replay}",
		Short: "Say what the policy would decide, without running anything",
		Long: `Prints allow or the refusal's code, the reason, and where each column comes from. It exits 0 only for allow.
With --file it tests a list of statements against their expected verdicts. With --replay it shows
what this config would have decided differently on the audit log. It reads the database's schema only.`,
		Example: `  sqlward check --role analyst "SELECT name, email FROM customers"
  sqlward check --file policy-tests.yaml
  sqlward check --replay --since 7d --config next.yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args:              o.checkArguments,
		RunE:              o.run,
	}
	addSourceFlags(cmd, &o.source)
	addAuditDirFlag(cmd, &o.dir)
	addPeriodFlags(cmd, &o.filter)
	flags := cmd.Flags()
	flags.StringVar(&o.session.Role, "role", "", "judge as the role of this `NAME` (default the only one)")
	flags.StringVar(&o.session.Connection, "connection", "", "judge on the connection of this `NAME` (default the role's only one)")
	flags.StringVar(&o.session.Database, "database", "", "judge in the database of this `NAME` (default the connection's own)")
	flags.StringVar(&o.session.SearchPath, "search-path", "", "judge under this search `PATH`")
	flags.BoolVar(&o.session.QueryOnly, "query-only", false, "judge as MCP's query tool does, which takes single reads")
	flags.StringVarP(&o.file, "file", "f", "", "test the statements in this YAML `FILE`")
	flags.BoolVar(&o.replay, "replay", false, "judge the audit log's statements again")
	flags.BoolVar(&o.asJSON, "json", false, "print JSON")
	for _, other := range []string{"file", "database", "search-path", "query-only"} {
		cmd.MarkFlagsMutuallyExclusive("replay", other)
	}
	return cmd
}

func (o *checkOptions) checkArguments(cmd *cobra.Command, args []string) error {
	switch flags := cmd.Flags(); {
	case !o.replay && (flags.Changed("dir") || flags.Changed("since") || flags.Changed("until")):
		return errors.New("--dir, --since and --until go with --replay")
	case (o.replay || o.file != "") && len(args) > 0:
		return errors.New("with --file or --replay, check takes no statement")
	case !o.replay && o.file == "" && (len(args) != 1 || strings.TrimSpace(args[0]) == ""):
		return errors.New(`check takes one statement, in quotes: sqlward check --role analyst "SELECT * FROM orders"`)
	}
	return nil
}

func (o *checkOptions) run(cmd *cobra.Command, args []string) (err error) {
	log := newLogger(cmd)
	cfg, err := o.source.Load(log)
	if err != nil {
		return err
	}
	server, err := proxy.Open(cfg, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	var result report
	switch checker := check.New(server); {
	case o.replay:
		o.filter.Role, o.filter.Connection = o.session.Role, o.session.Connection
		result, err = checker.Replay(cmd.Context(), cmp.Or(o.dir, audit.Dir(cfg)), o.filter)
	case o.file != "":
		result, err = checker.File(cmd.Context(), o.file, o.session)
	default:
		result, err = checker.Statement(cmd.Context(), o.session, args[0])
	}
	if err != nil {
		return err
	}
	return printReport(cmd.OutOrStdout(), result, o.asJSON)
}

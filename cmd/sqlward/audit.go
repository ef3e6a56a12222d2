package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/audit/listing"
	"github.com/sqlward/sqlward/proxy/setup"
)

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List the audit log, or verify that it is whole",
		Example: `  sqlward audit list --role analyst
  sqlward audit verify`,
		Args: refuseUnknownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newAuditListCommand(), newAuditVerifyCommand())
	return cmd
}

func newAuditVerifyCommand() *cobra.Command {
	var source setup.Source
	var scope audit.Scope
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Find records that were edited, dropped or reordered",
		Long: `Checks each process's hash chain against the key and against its ends, which the state store holds.
It exits 0 if nothing was changed or lost. The log may be in use.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := source.Load(newLogger(cmd))
			if err != nil {
				return err
			}
			scope.Dir = cmp.Or(scope.Dir, audit.Dir(cfg))
			return listing.Verify(cmd.Context(), cmd.OutOrStdout(), cfg, scope)
		},
	}
	addSourceFlags(cmd, &source)
	addAuditDirFlag(cmd, &scope.Dir)
	addTimeFlag(cmd, &scope.Since, "since", "only the processes that started at or after this `TIME`")
	cmd.Flags().BoolVar(&scope.WholeFleet, "whole-fleet", false, "expect the files of every replica in the folder")
	return cmd
}

func newAuditListCommand() *cobra.Command {
	var source setup.Source
	var filter listing.Filter
	var dir string
	var asJSON, asCSV bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print records, oldest first",
		Example: `  sqlward audit list --verdict deny --since 24h
  sqlward audit list --table customers --since 2026-01-01 --until 2026-04-01 --csv > q1.csv`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if dir == "" {
				cfg, err := source.Load(newLogger(cmd))
				if err != nil {
					return err
				}
				dir = audit.Dir(cfg)
			}
			write := listing.Table
			if asJSON {
				write = listing.JSON
			} else if asCSV {
				write = listing.CSV
			}
			return listing.Read(cmd.Context(), dir, filter, func(records listing.Records) error { return write(cmd.OutOrStdout(), records) })
		},
	}
	addSourceFlags(cmd, &source)
	addAuditDirFlag(cmd, &dir)
	addPeriodFlags(cmd, &filter)
	flags := cmd.Flags()
	flags.StringVar(&filter.Role, "role", "", "only the role of this `NAME`")
	flags.StringVar(&filter.Connection, "connection", "", "only the connection of this `NAME`")
	flags.StringVar(&filter.Table, "table", "", "only statements that name this `TABLE`, with or without its schema")
	flags.StringVar((*string)(&filter.Verdict), "verdict", "", "only this `VERDICT`: allow, ask or deny")
	flags.StringVar(&filter.Code, "code", "", "only refusals with this `CODE`, such as sensitive_use")
	flags.BoolVar(&asJSON, "json", false, "print a JSON array")
	flags.BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return cmd
}

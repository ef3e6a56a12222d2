package main

import (
	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/doctor"
	"github.com/sqlward/sqlward/proxy/setup"
)

func newDoctorCommand() *cobra.Command {
	var source setup.Source
	var options doctor.Options
	var asJSON, onlyGrants bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Review the config against its databases",
		Long: `Shows what each role can reach, what the upstream account could do if the proxy failed, what leaks
past the masks, and the least grants that the account needs. It reads the schema and a few rows of each
granted table, prints no values and changes nothing. It exits 0 unless a finding is serious.`,
		Example: `  sqlward doctor
  sqlward doctor --grants --account sqlward > grants.sql`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := source.Load(newLogger(cmd))
			if err != nil {
				return err
			}
			report, err := doctor.Review(cmd.Context(), cfg, options)
			if err != nil {
				return err
			}
			if onlyGrants {
				return report.PrintGrants(cmd.OutOrStdout())
			}
			return printReport(cmd.OutOrStdout(), report, asJSON)
		},
	}
	addSourceFlags(cmd, &source)
	cmd.Flags().StringVar(&options.Connection, "connection", "", "review only the connection of this `NAME`")
	cmd.Flags().StringVar(&options.Account, "account", "", "write the grants for this `ACCOUNT`, on MySQL user or user@host (default the upstream's, or sqlward for a superuser)")
	cmd.Flags().BoolVar(&onlyGrants, "grants", false, "print only the grants, as a script")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every list in full")
	cmd.MarkFlagsMutuallyExclusive("grants", "json")
	return cmd
}

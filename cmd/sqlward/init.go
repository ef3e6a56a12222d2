package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/setup"
)

func newInitCommand() *cobra.Command {
	var options setup.Init
	cmd := &cobra.Command{
		Use:   "init URL",
		Short: "Write a config from a database's schema",
		Long: `Reads the schema and a few rows of each table, and writes a config with a role for agents,
a role for people's tools, and masks on the columns that look sensitive. Secrets go in
files of their own. It prints no values and overwrites nothing.`,
		Example: `  sqlward init postgres://app:secret@localhost/shop
  sqlward init mysql://app:secret@localhost/crm --profile crm
  sqlward init "$DATABASE_URL" --config ./sqlward.yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("init takes one database URL, in quotes if it has spaces: sqlward init postgres://user:password@host/database")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.URL = args[0]
			return options.Run(cmd.Context(), cmd.OutOrStdout())
		},
	}
	addSourceFlags(cmd, &options.Target)
	cmd.Flag("config").Usage = "write this `FILE`, not ~/.config/sqlward/sqlward.yaml"
	cmd.Flag("profile").Usage = "write ~/.config/sqlward/`NAME`.yaml"
	cmd.Flag("workspace").Usage = "write sqlward.yaml in this `FOLDER`, and trust it"
	cmd.Flags().StringVar(&options.Name, "name", "", "call the connection `NAME` (default the database's name)")
	return cmd
}

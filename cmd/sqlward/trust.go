package main

import (
	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/setup"
)

func newTrustCommand() *cobra.Command {
	var source setup.Source
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let a workspace's sqlward.yaml count, as it is now",
		Long: `An agent can write the files of its workspace, so the sqlward.yaml there is ignored until
you have read it and run this, and again after each change.`,
		Example: `  sqlward trust
  sqlward trust --workspace ~/src/shop`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return source.Trust(cmd.OutOrStdout()) },
	}
	addLookupFlags(cmd, &source)
	cmd.Flag("workspace").Usage = "trust the sqlward.yaml of this `FOLDER` (default the current one)"
	return cmd
}

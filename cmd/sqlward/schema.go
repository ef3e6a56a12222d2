package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/config"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of the config file, for editors",
		Example: "  sqlward schema > sqlward.schema.json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), config.JSONSchema)
			return err
		},
	}
}

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/audit/listing"
	"github.com/sqlward/sqlward/proxy/setup"
)

// addSourceFlags gives a command the flags by which every command finds its config.
func addSourceFlags(cmd *cobra.Command, source *setup.Source) {
	cmd.Flags().StringVarP(&source.Config, "config", "c", "", "use this config `FILE` alone")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
	addLookupFlags(cmd, source)
	cmd.MarkFlagsMutuallyExclusive("config", "profile")
	cmd.MarkFlagsMutuallyExclusive("config", "workspace")
}

func addLookupFlags(cmd *cobra.Command, source *setup.Source) {
	cmd.Flags().StringVar(&source.Profile, "profile", "", "use ~/.config/sqlward/`NAME`.yaml as your config (default sqlward)")
	cmd.Flags().StringVar(&source.Workspace, "workspace", "", "add the trusted sqlward.yaml of this `FOLDER` (default the current one)")
	profiles := func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return setup.Profiles(), cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(errors.Join(cmd.RegisterFlagCompletionFunc("profile", profiles), cmd.MarkFlagDirname("workspace")))
}

func addNarrowingFlags(cmd *cobra.Command, access *setup.Access) {
	cmd.Flags().BoolVar(&access.ReadOnly, "read-only", false, "refuse every change")
	cmd.Flags().BoolVar(&access.SafeMode, "safe-mode", false, "allow only plain SELECTs")
}

func addAccessFlags(cmd *cobra.Command, access *setup.Access) {
	addNarrowingFlags(cmd, access)
	cmd.Flags().BoolVar(&access.AllowWrite, "allow-write", false, "with a URL: run INSERT, UPDATE and DELETE without approval")
	cmd.Flags().BoolVar(&access.AllowDrop, "allow-drop", false, "with a URL: let DROP, TRUNCATE and the like be put up for approval")
}

// noArguments is cobra.NoArgs without the echo of the argument, which may be a URL with a password.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags; see `%s --help`", cmd.Name(), cmd.CommandPath())
	}
	return nil
}

func addAuditDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", "", "read the audit log in this `FOLDER` (default audit under state_dir)")
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
}

func addPeriodFlags(cmd *cobra.Command, filter *listing.Filter) {
	addTimeFlag(cmd, &filter.Since, "since", "only records from this `TIME` on: a date in UTC, an RFC 3339 time, or an age such as 2h or 7d")
	addTimeFlag(cmd, &filter.Until, "until", "only records before this `TIME`")
}

func addTimeFlag(cmd *cobra.Command, moment *time.Time, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*moment, err = listing.ParseTime(text, time.Now())
		return err
	})
}

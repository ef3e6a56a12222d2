package main

import (
	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/review"
)

func newProposalsCommand() *cobra.Command {
	cmd := newProposalsListCommand()
	cmd.Use, cmd.Short = "proposals", "See and decide the changes that wait for a person"
	cmd.Long = `A change that a role may not make alone becomes a proposal, and waits for a day.
These commands need no running server, and no config after "sqlward mcp URL".`
	cmd.Example = `  sqlward proposals list
  sqlward proposals dry-run kqtbmxdrsfhn
  sqlward proposals approve kqtbmxdrsfhn
  sqlward proposals reject kqtbmxdrsfhn --reason "Only the open orders, please"`
	cmd.Args = refuseUnknownCommand

	var yes bool
	approve := newProposalCommand("approve", "Commit a proposal, if it still does what its last dry run showed",
		func(cmd *cobra.Command, r review.Terminal) error { return r.Approve(cmd.Context(), yes) })
	approve.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	var reason string
	reject := newProposalCommand("reject", "Reject a proposal",
		func(cmd *cobra.Command, r review.Terminal) error { return r.Reject(cmd.Context(), reason) })
	reject.Flags().StringVar(&reason, "reason", "", "give the agent this `TEXT`")

	cmd.AddCommand(newProposalsListCommand(), approve, reject,
		newProposalCommand("show", "Show a proposal and its last dry run",
			func(cmd *cobra.Command, r review.Terminal) error { return r.Show(cmd.Context()) }),
		newProposalCommand("dry-run", "Run a proposal, show the rows that it changes, and roll it back",
			func(cmd *cobra.Command, r review.Terminal) error { return r.DryRun(cmd.Context()) }))
	return cmd
}

func newProposalsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List the waiting proposals, and then the latest others", Args: noArguments}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return runForPerson(cmd, func(cmd *cobra.Command, servers []*proxy.Server, _ []string) error {
		return review.List(cmd.Context(), cmd.OutOrStdout(), servers, asJSON)
	})
}

func newProposalCommand(name, short string, run func(*cobra.Command, review.Terminal) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Args: cobra.ExactArgs(1)}
	return runForPerson(cmd, func(cmd *cobra.Command, servers []*proxy.Server, args []string) error {
		server, p, err := review.Find(cmd.Context(), servers, args[0])
		if err != nil {
			return err
		}
		return run(cmd, review.Terminal{Server: server, Proposal: p, Person: personName(), In: cmd.InOrStdin(), Out: cmd.OutOrStdout()})
	})
}

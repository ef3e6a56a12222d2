package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/proxy/sharing"
)

func newShareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "share",
		Short: "Show, stop or narrow what agents can reach",
		Long: `Alone, it shows what is shared. Each change returns once every running server obeys it,
and holds after a restart. Nothing here shares more than the config grants.`,
		Example: `  sqlward share
  sqlward share off --all
  sqlward share on shop --for 1h
  sqlward share only shop orders products
  sqlward share mark shop customers.name --mask pseudonym`,
		Args: refuseUnknownCommand,
	}
	runForPerson(cmd, showSharing)
	cmd.AddCommand(newShareOnCommand(), newShareOffCommand(), newShareOnlyCommand(), newShareWidenCommand(), newShareMarkCommand(), newShareUnmarkCommand())
	return cmd
}

func showSharing(cmd *cobra.Command, servers []*proxy.Server, _ []string) error {
	for _, server := range servers {
		state, err := server.Sharing(cmd.Context())
		if err != nil {
			return err
		}
		for _, connection := range server.Config().Connections {
			for _, line := range state.Connections[connection.Name].Describe(connection, time.Now()) {
				fmt.Fprintln(cmd.OutOrStdout(), proposal.VisibleLine(line))
			}
		}
	}
	return nil
}

// A changeMaker builds the change that a command's arguments ask for. The first of those is a connection.
type changeMaker func(ctx context.Context, server *proxy.Server, args []string) (sharing.Change, error)

func (makeChange changeMaker) run(cmd *cobra.Command, servers []*proxy.Server, args []string) error {
	named := slices.DeleteFunc(slices.Clone(servers), func(s *proxy.Server) bool { return s.Config().Connection(args[0]) == nil })
	if len(named) == 0 {
		named = servers[:1] // which refuses the name, and suggests another
	}
	for _, server := range named {
		change, err := makeChange(cmd.Context(), server, args)
		if err == nil {
			err = server.Share(cmd.Context(), personName(), change)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", change.Connection, proposal.VisibleLine(change.Summary))
	}
	return nil
}

func newChangeCommand(use, short string, count cobra.PositionalArgs, makeChange changeMaker) *cobra.Command {
	return runForPerson(&cobra.Command{Use: use, Short: short, ValidArgsFunction: cobra.NoFileCompletions, Args: func(cmd *cobra.Command, args []string) error {
		if count(cmd, args) != nil {
			return fmt.Errorf("write it as: sqlward share %s", use)
		}
		return nil
	}}, makeChange.run)
}

func newShareOnCommand() *cobra.Command {
	var span string
	var cmd *cobra.Command
	cmd = newChangeCommand("on CONNECTION", "Share a connection", cobra.ExactArgs(1),
		func(_ context.Context, _ *proxy.Server, args []string) (_ sharing.Change, err error) {
			var until time.Time
			if cmd.Flags().Changed("for") {
				until, err = sharing.ParseEnd(span, time.Now())
			}
			return sharing.TurnOn(args[0], until), err
		})
	cmd.Flags().StringVar(&span, "for", "", "stop after this `TIME`: today, or a span such as 1h (default until turned off)")
	return cmd
}

func newShareOffCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{Use: "off CONNECTION|--all", Short: "Stop sharing a connection, or all of them", Args: func(_ *cobra.Command, args []string) error {
		if all && len(args) == 0 || !all && len(args) == 1 {
			return nil
		}
		return errors.New("name one connection, or pass --all")
	}}
	cmd.Flags().BoolVar(&all, "all", false, "turn off the switch of every connection")
	turnOff := changeMaker(func(_ context.Context, _ *proxy.Server, args []string) (sharing.Change, error) {
		return sharing.TurnOff(args[0]), nil
	})
	return runForPerson(cmd, func(cmd *cobra.Command, servers []*proxy.Server, args []string) (err error) {
		if !all {
			return turnOff.run(cmd, servers, args)
		}
		for _, server := range servers {
			err = errors.Join(err, server.StopAllSharing(cmd.Context(), personName())) // one that fails must not spare the rest
		}
		return errors.Join(err, showSharing(cmd, servers, nil))
	})
}

func newShareOnlyCommand() *cobra.Command {
	return newChangeCommand("only CONNECTION NAME...", "Share only these databases, schemas or tables", cobra.MinimumNArgs(2),
		func(ctx context.Context, server *proxy.Server, args []string) (sharing.Change, error) {
			tree, err := server.Tree(ctx, args[0])
			places := make([]policy.Place, len(args)-1)
			for i := 0; err == nil && i < len(places); i++ {
				places[i], err = tree.FindPlace(args[i+1])
			}
			return sharing.NarrowTo(args[0], places), err
		})
}

func newShareWidenCommand() *cobra.Command {
	return newChangeCommand("widen CONNECTION", "Undo only: share all the tables that the config grants", cobra.ExactArgs(1),
		func(_ context.Context, _ *proxy.Server, args []string) (sharing.Change, error) {
			return sharing.Widen(args[0]), nil
		})
}

func newShareMarkCommand() *cobra.Command {
	var maskName string
	cmd := newChangeCommand("mark CONNECTION TABLE.COLUMN", "Mark a column as sensitive", cobra.ExactArgs(2),
		func(ctx context.Context, server *proxy.Server, args []string) (sharing.Change, error) {
			mask, maskErr := sharing.ParseMask(maskName)
			tree, err := server.Tree(ctx, args[0])
			if err = errors.Join(maskErr, err); err != nil {
				return sharing.Change{}, err
			}
			column, err := tree.FindColumn(args[1])
			return sharing.Mark(args[0], column, mask), err
		})
	cmd.Flags().StringVar(&maskName, "mask", string(policy.Redact), fmt.Sprint("hide it with this `MASK`, one of ", policy.Masks))
	return cmd
}

func newShareUnmarkCommand() *cobra.Command {
	return newChangeCommand("unmark CONNECTION TABLE.COLUMN", "Undo mark", cobra.ExactArgs(2),
		func(ctx context.Context, server *proxy.Server, args []string) (sharing.Change, error) {
			state, err := server.Sharing(ctx)
			if err != nil {
				return sharing.Change{}, err
			}
			column, err := state.Connections[args[0]].FindMarked(args[1])
			return sharing.Unmark(args[0], column), err
		})
}

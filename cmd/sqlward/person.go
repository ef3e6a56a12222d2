package main

import (
	"os"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/setup"
)

// openForPerson opens a proxy, with no ports, on each config that a person's command acts on. There is at least one.
func openForPerson(cmd *cobra.Command, source setup.Source) (servers []*proxy.Server, closeAll func(), err error) {
	log := newLogger(cmd)
	configs, err := setup.ForPerson(source, log)
	if err != nil {
		return nil, nil, err
	}
	var opened []*proxy.Server
	closeAll = func() {
		for _, server := range opened {
			if err := server.Close(); err != nil {
				log.Error("cannot close the state", "error", err)
			}
		}
	}
	for _, cfg := range configs {
		server, err := proxy.Open(cfg, log)
		if err != nil {
			closeAll()
			return nil, nil, err
		}
		opened = append(opened, server)
	}
	return opened, closeAll, nil
}

// personName is who runs the command, for the audit log.
func personName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

// runForPerson gives a command the flags that find a config, and runs it on the servers that they stand for.
func runForPerson(cmd *cobra.Command, run func(cmd *cobra.Command, servers []*proxy.Server, args []string) error) *cobra.Command {
	var source setup.Source
	addSourceFlags(cmd, &source)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		servers, closeAll, err := openForPerson(cmd, source)
		if err != nil {
			return err
		}
		defer closeAll()
		return run(cmd, servers, args)
	}
	return cmd
}

package main

import (
	"errors"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
)

// A logFormat is the value of --log-format. Empty leaves the choice to the command.
type logFormat string

const (
	logText logFormat = "text"
	logJSON logFormat = "json"
)

func (f *logFormat) String() string { return string(*f) }
func (*logFormat) Type() string     { return "FORMAT" }

func (f *logFormat) Set(text string) error {
	if *f = logFormat(text); *f != logText && *f != logJSON {
		return errors.New("the choices are text and json")
	}
	return nil
}

func addLogFlags(root *cobra.Command) {
	root.PersistentFlags().BoolP("verbose", "v", false, "log details too")
	root.PersistentFlags().Var(new(logFormat), "log-format", "log as text or json (default json for a server without a terminal, else text)")
}

// newLogger logs to stderr, since stdout may be carrying MCP.
func newLogger(cmd *cobra.Command) hclog.Logger { return loggerOr(cmd, logText) }

// newServerLogger takes a server without a terminal to have a log collector.
func newServerLogger(cmd *cobra.Command) hclog.Logger {
	if isatty.IsTerminal(os.Stderr.Fd()) {
		return newLogger(cmd)
	}
	return loggerOr(cmd, logJSON)
}

func loggerOr(cmd *cobra.Command, format logFormat) hclog.Logger {
	if flag := cmd.Flag("log-format"); flag.Changed {
		format = logFormat(flag.Value.String())
	}
	level := hclog.Info
	if verbose, _ := cmd.Flags().GetBool("verbose"); verbose {
		level = hclog.Debug
	}
	return hclog.New(&hclog.LoggerOptions{Name: "sqlward", Output: cmd.ErrOrStderr(), Level: level, JSONFormat: format == logJSON})
}

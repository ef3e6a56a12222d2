// Command bench compares sqlward with a direct connection and with a proxy that checks nothing.
// Run it with `make bench`, and pass flags in ARGS.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

type settings struct {
	binary          string
	loads           *regexp.Regexp
	rounds, seconds int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var s settings
	only := flag.String("engine", "all", "postgres, mysql or all")
	loads := flag.String("loads", "", "run only the loads whose name matches this `pattern`")
	flag.StringVar(&s.binary, "sqlward", "bin/sqlward", "the sqlward `binary`")
	flag.IntVar(&s.rounds, "rounds", 3, "turns that each route takes at each load")
	flag.IntVar(&s.seconds, "seconds", 3, "the length of a turn")
	flag.Parse()

	var err error
	if s.binary, err = filepath.Abs(s.binary); err != nil {
		return err
	}
	if s.loads, err = regexp.Compile(*loads); err != nil {
		return fmt.Errorf("-loads: %w", err)
	}
	if s.rounds < 1 || s.seconds < 1 {
		return errors.New("-rounds and -seconds must be at least 1")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ran := false
	for _, e := range []engine{postgres, mysql} {
		e.loads = slices.DeleteFunc(slices.Clone(e.loads), func(l load) bool { return !s.loads.MatchString(l.name) })
		if len(e.loads) == 0 || *only != "all" && *only != e.name {
			continue
		}
		if err := e.compare(ctx, s); err != nil {
			return err
		}
		ran = true
	}
	if !ran {
		return fmt.Errorf("no load matches -engine %q and -loads %q: the engines are postgres, with %v, and mysql, with %v",
			*only, *loads, postgres.loads, mysql.loads)
	}
	return nil
}

// Command bench measures sqlward beside its peers, and prints the figures as Markdown.
// Run it with `make bench`, and pass flags in ARGS.
//
// A section is a table of loads (sections.go). Each load is run on several routes to the database (route.go),
// which take turns (measure.go).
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
	"time"
)

type settings struct {
	sqlward, before string // binaries
	chart           string
	onlyEngine      string
	rounds, seconds int

	sections, loads, routes pattern
}

func (s settings) turnLength() time.Duration { return time.Duration(s.seconds) * time.Second }

// A pattern is a flag that picks names. Unset, it picks all.
type pattern struct{ regexp *regexp.Regexp }

func (p *pattern) set(text string) (err error) {
	p.regexp, err = regexp.Compile("(?i)" + text)
	return err
}

func (p *pattern) picks(name string) bool { return p.regexp == nil || p.regexp.MatchString(name) }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) == 4 && os.Args[1] == relayCommand {
		return serveRelay(os.Args[2], os.Args[3])
	}
	s, err := parseFlags()
	if err != nil {
		return err
	}
	picked := s.pick(sections())
	if len(picked) == 0 {
		return fmt.Errorf("no load matches -engine, -sections and -loads. These exist:\n%s", index(sections()))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l := newLab(s)
	return errors.Join(l.report(ctx, picked), l.lasting.run())
}

func parseFlags() (s settings, err error) {
	flag.StringVar(&s.onlyEngine, "engine", "all", "postgres, mysql or all")
	flag.Func("sections", "run only the sections whose name matches this `pattern`", s.sections.set)
	flag.Func("loads", "run only the loads whose name matches this `pattern`", s.loads.set)
	flag.Func("routes", "beside sqlward, take only the routes whose name matches this `pattern`", s.routes.set)
	flag.StringVar(&s.sqlward, "sqlward", "bin/sqlward", "the sqlward `binary`")
	flag.StringVar(&s.before, "before", "", "another sqlward `binary` to compare it with")
	flag.StringVar(&s.chart, "chart", "", "draw the ratios and their goals in this SVG `file`")
	flag.IntVar(&s.rounds, "rounds", 3, "turns that each route takes at each load")
	flag.IntVar(&s.seconds, "seconds", 1, "the length of a turn")
	flag.Usage = func() {
		flag.PrintDefaults()
		fmt.Fprintf(flag.CommandLine.Output(), "\nThe sections and their loads:\n%s\n", index(sections()))
	}
	flag.Parse()

	if flag.NArg() > 0 {
		return s, fmt.Errorf("%q is not a flag: see -help", flag.Arg(0))
	}
	if s.rounds < 1 || s.seconds < 1 {
		return s, errors.New("-rounds and -seconds must be at least 1")
	}
	if s.sqlward, err = filepath.Abs(s.sqlward); err == nil && s.before != "" {
		s.before, err = filepath.Abs(s.before)
	}
	return s, err
}

// pick leaves the sections and loads that the flags ask for.
func (s settings) pick(all []section) []section {
	var picked []section
	for _, sec := range all {
		sec.loads = slices.DeleteFunc(sec.loads, func(l load) bool { return !s.loads.picks(l.name) })
		if len(sec.loads) > 0 && s.sections.picks(sec.name) && (s.onlyEngine == "all" || s.onlyEngine == sec.engine.name) {
			picked = append(picked, sec)
		}
	}
	return picked
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/test/install"
)

// A result holds a route's figures from each round.
type result struct {
	perSecond []float64
	cpu       []float64 // the proxy's seconds per statement
}

func (r result) String() string {
	if r.cpu == nil {
		return fmt.Sprintf("%.0f", median(r.perSecond))
	}
	return fmt.Sprintf("%.0f, %.0f µs", median(r.perSecond), median(r.cpu)*1e6)
}

func (r result) ratioTo(other result) string {
	return fmt.Sprintf("%.2f", median(r.perSecond)/median(other.perSecond))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// measure lets the routes take turns, a different one first in each round, so that a change in the machine's speed falls on all alike.
func (e engine) measure(ctx context.Context, s settings, l load, routes []route) ([]result, error) {
	results := make([]result, len(routes))
	for round := range s.rounds {
		for turn := range routes {
			i := (round + turn) % len(routes)
			before, beforeErr := routes[i].cpuSeconds(ctx)
			got, err := e.generate(ctx, routes[i].db, l, s.seconds)
			after, afterErr := routes[i].cpuSeconds(ctx)
			if err := errors.Join(beforeErr, err, afterErr); err != nil {
				return nil, err
			}
			results[i].perSecond = append(results[i].perSecond, got.perSecond)
			if routes[i].proxy != nil {
				results[i].cpu = append(results[i].cpu, (after-before)/got.statements)
			}
		}
	}
	return results, nil
}

var (
	// User and system time are the 12th and 13th fields after the program's name, in hundredths of a second.
	procTimes = regexp.MustCompile(`\) (?:\S+ ){11}(\d+) (\d+) `)
	psTime    = regexp.MustCompile(`(\d+):([\d.]+)`)
)

// cpuSeconds is the time that the route's proxy has used so far.
func (r route) cpuSeconds(ctx context.Context) (float64, error) {
	if r.proxy == nil {
		return 0, nil
	}
	pid := strconv.Itoa(r.proxy.PID)
	if runtime.GOOS != "linux" { // Linux's ps gives whole seconds only
		minutes, seconds, err := runAndScan(exec.CommandContext(ctx, "ps", "-o", "time=", "-p", pid), psTime)
		return minutes*60 + seconds, err
	}
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return 0, err
	}
	user, system, err := scan(string(stat), procTimes)
	return (user + system) / 100, err
}

func runAndScan(cmd *exec.Cmd, pattern *regexp.Regexp) (first, second float64, err error) {
	out, err := install.Output(cmd)
	if err != nil {
		return 0, 0, err
	}
	return scan(out, pattern)
}

// scan reads the numbers in a pattern's two groups.
func scan(text string, pattern *regexp.Regexp) (first, second float64, err error) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0, 0, fmt.Errorf("nothing matches %s in:\n%s", pattern, text)
	}
	_, err = fmt.Sscan(strings.Join(match[1:], " "), &first, &second)
	return first, second, err
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
)

// A command is one that a person runs.
type command struct {
	// prepare returns its arguments.
	prepare func(ctx context.Context, s *stage, binary string) ([]string, error)
	// prints shows that it did all its work. Its exit status does not: doctor fails a superuser's account.
	prints string
}

func (c command) open(ctx context.Context, s *stage, r route) (turn, error) {
	home, err := s.folder(child.NewDir)
	if err != nil {
		return nil, err
	}
	args, err := c.prepare(ctx, s, r.binary)
	return timed(1, func(ctx context.Context) error {
		cmd := exec.CommandContext(ctx, r.binary, args...)
		cmd.Dir, cmd.Env = home.Path, append(os.Environ(), "XDG_CONFIG_HOME="+home.Path, "XDG_STATE_HOME="+home.Path)
		if out, err := cmd.CombinedOutput(); !bytes.Contains(out, []byte(c.prints)) {
			return errors.Join(fmt.Errorf("it did not print %q:\n%.2000s", c.prints, out), err)
		}
		return nil
	}), err
}

func prepareInit(_ context.Context, s *stage, _ string) ([]string, error) {
	return []string{"init", s.engine.url(s.db, false)}, nil
}

func prepareDoctor(ctx context.Context, s *stage, binary string) ([]string, error) {
	file, err := s.configure(ctx, binary)
	return []string{"doctor", "--config", file}, err
}

const thousandRows = "UPDATE stock SET amount = amount + 1 WHERE id <= 1000"

func prepareDryRun(ctx context.Context, s *stage, binary string) ([]string, error) {
	proxy, err := s.serve(ctx, binary, access{})
	if err != nil {
		return nil, err
	}
	client, err := dialMCP(ctx, proxy.MCPAddr, proposer)
	if err != nil {
		return nil, err
	}
	id, err := client.propose(thousandRows)
	return []string{"proposals", "dry-run", id, "--config", proxy.ConfigFile}, errors.Join(err, client.Close())
}

func prepareVerify(ctx context.Context, s *stage, binary string) ([]string, error) {
	file, err := s.configure(ctx, binary)
	if err != nil {
		return nil, err
	}
	return []string{"audit", "verify", "--config", file}, writeRecords(ctx, file)
}

// activityPage is the console's first page, once it shows entries.
type activityPage struct{}

func (activityPage) open(ctx context.Context, s *stage, r route) (turn, error) {
	proxy, err := s.serve(ctx, r.binary, access{})
	if err != nil {
		return nil, err
	}
	link, linkErr := proxy.ConsoleLink(ctx, r.binary)
	jar, jarErr := cookiejar.New(nil)
	browser := &http.Client{Transport: &harness.Keyed{RoundTripper: http.DefaultTransport}, Jar: jar}
	_, loginErr := fetch(ctx, browser, link)
	if err := errors.Join(linkErr, jarErr, loginErr, writeRecords(ctx, proxy.ConfigFile)); err != nil {
		return nil, err
	}
	return timed(15, func(ctx context.Context) error {
		return proxy.Await(ctx, func(ctx context.Context) error {
			page, err := fetch(ctx, browser, "http://"+proxy.Vars["ADMIN_ADDR"])
			if err == nil && !strings.Contains(page, "balance") {
				return errors.New("the console shows no statement")
			}
			return err
		})
	}), nil
}

func fetch(ctx context.Context, browser *http.Client, link string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return "", err
	}
	response, err := browser.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}

const recordCount = 1_000_000

// writeRecords fills the audit log with a day of point reads, as sqlward's own writer does. To send them would take a minute.
func writeRecords(ctx context.Context, configFile string) error {
	cfg, err := config.Load(configFile)
	if err != nil {
		return err
	}
	store, err := state.Open(ctx, cfg)
	if err != nil {
		return err
	}
	log, err := audit.Open(ctx, cfg, store, hclog.NewNullLogger())
	if err != nil {
		return errors.Join(err, store.Close())
	}
	const day, perSession = 24 * time.Hour, 50
	record := audit.Record{
		Time: time.Now().Add(-day), Event: audit.Statement, Role: reader, Client: "127.0.0.1:50000", Connection: "bench", Database: "bench",
		Verdict: policy.Allow, Tables: []string{"public.accounts"}, Masked: []string{redacted}, Rows: 1, Duration: time.Millisecond, Outcome: audit.Done,
	}
	for n := int64(0); n < recordCount && err == nil; n++ {
		record.Time = record.Time.Add(day / recordCount)
		record.Session, record.Seq, record.Statement = fmt.Sprintf("S%015d", n/perSession), n%perSession+1, pointRead.text()
		err = log.Append(&record)
	}
	return errors.Join(err, log.Close(), store.Close())
}

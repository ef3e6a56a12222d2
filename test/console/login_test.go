package console_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

var pages = []string{"/", "/proposals", "/access", "/access?table=public.customers", "/try", "/connect"}

func TestOnlyALinkSignsIn(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	secret := harness.Secret("proposer")
	_, token, _ := strings.Cut(s.link(), "=")
	port := find(t, s.url, `\d+$`)
	for name, header := range map[string]http.Header{
		"nothing":                  nil,
		"a role's bearer token":    {"Authorization": {"Bearer " + secret}},
		"a secret as the session":  {"Cookie": {"sqlward" + port + "_session=" + secret}},
		"a link's token as cookie": {"Cookie": {"sqlward" + port + "_session=" + token}},
	} {
		for _, path := range append([]string{"/events", "/login?token=" + secret, "/login"}, pages...) {
			if r := stranger(t, s.url).send(path, nil, header); r.status != http.StatusUnauthorized || !strings.Contains(r.body, "sqlward console") {
				t.Errorf("%s with %s: %d %s", path, name, r.status, words(r.body))
			}
		}
		if r := stranger(t, s.url).send("/access/stop", url.Values{}, header); r.status != http.StatusUnauthorized {
			t.Errorf("a form with %s: %d", name, r.status)
		}
	}
}

func TestALinkWorksOnce(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	path := strings.TrimPrefix(s.link(), s.url)
	var admitted atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if stranger(t, s.url).send(path, nil, nil).status == http.StatusOK {
				admitted.Add(1)
			}
		})
	}
	if racers.Wait(); admitted.Load() != 1 {
		t.Errorf("%d browsers were signed in", admitted.Load())
	}
	s.AwaitAudit(t, func(r harness.Record) bool { return r.Application == "console" && r.Person != "" })
}

func TestSigningOutEndsTheSession(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	browser := stranger(t, s.url)
	browser.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	welcome := browser.send(strings.TrimPrefix(s.link(), s.url), nil, nil).header
	cookie := welcome.Get("Set-Cookie")
	wantAll(t, cookie, "HttpOnly", "SameSite=Lax")

	browser.key = find(t, welcome.Get("Location"), `#key=(\w+)$`)
	browser.send("/logout", browser.form(), nil)
	if r := stranger(t, s.url).send("/", nil, http.Header{"Cookie": {find(t, cookie, `^[^;]+`)}}); r.status != http.StatusUnauthorized {
		t.Errorf("the old cookie gets %d", r.status)
	}
}

func TestAFleetSharesLinksAndActivity(t *testing.T) {
	store := testdb.Get(t, testdb.Postgres18).Empty(t)
	first, second := startSite(t, sharedShop(t), "state: "+store.URL()), startSite(t, sharedShop(t), "state: "+store.URL())

	p := signIn(t, strings.Replace(first.link(), first.url, second.url, 1))
	first.query("SELECT name AS on_the_first FROM products")
	p.await(p.entry("ON_THE_FIRST"), `"rows":[…`)

	t.Run("a replica ships its last records as it stops", func(t *testing.T) {
		first.query("SELECT 1 AS last_words")
		if err := first.Stop(); err != nil {
			t.Fatal(err)
		}
		wantAll(t, words(p.get("/")), "last_words")
	})
	t.Run("a token is stored hashed, and expires", func(t *testing.T) {
		link := second.link()
		_, token, _ := strings.Cut(link, "=")
		wantNone(t, store.Value(t, "SELECT string_agg(t::text, ' ') FROM sqlward_console_tokens t"), token)
		store.Exec(t, "UPDATE sqlward_console_tokens SET expires = expires - 600000")
		if r := stranger(t, "").send(link, nil, nil); r.status != http.StatusUnauthorized {
			t.Errorf("a link of ten minutes ago gets %d", r.status)
		}
	})
}

func TestFormsFromElsewhereAreRefused(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p, other := signIn(t, s.link()), signIn(t, s.link())
	for name, r := range map[string]reply{
		"no token":              p.send("/access/stop", url.Values{}, nil),
		"a token in the query":  p.send("/access/stop?key="+p.key, url.Values{}, nil),
		"another login's token": p.send("/access/stop", other.form(), nil),
		"a foreign origin":      p.send("/access/stop", p.form(), http.Header{"Origin": {"http://example.com"}}),
		"another local port":    p.send("/access/stop", p.form(), http.Header{"Sec-Fetch-Site": {"same-site"}}),
	} {
		if r.status != http.StatusForbidden {
			t.Errorf("%s: %d", name, r.status)
		}
	}
	if r := p.send("/access/stop?key="+p.key, nil, nil); r.status != http.StatusNotFound {
		t.Errorf("a GET: %d", r.status)
	}
	wantAll(t, s.query("SELECT 1"), `"rows":[[1]]`)
}

// A server on another port of the host gets the cookie from a person's browser.
func TestTheCookieAloneShowsAndChangesNothing(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p := signIn(t, s.link())
	for _, path := range append([]string{"/login"}, pages...) {
		r := p.send(path, nil, nil)
		wantNone(t, fmt.Sprint(r), p.key)
	}
	console, _ := url.Parse(s.url)
	p.client.Transport = nil
	for _, path := range append([]string{"/events", "/nowhere"}, pages...) {
		for _, r := range []reply{p.send(path, nil, nil), p.send(path, nil, http.Header{"Sqlward-Key": {"guessed"}}), p.send("/try", url.Values{}, nil)} {
			wantAll(t, r.body, "This command prints a link")
			wantNone(t, r.body, "data-pulse", "shop")
		}
	}
	for _, cookie := range p.client.Jar.Cookies(console) {
		if r := p.send("/access/stop", url.Values{"key": {cookie.Value}}, nil); r.status != http.StatusForbidden {
			t.Errorf("the cookie as the key: %d", r.status)
		}
	}
}

func TestOnlyTheConsolesOwnNamesAreServed(t *testing.T) {
	s := startSite(t, sharedShop(t), "  url: https://Console.example.com/\n")
	for host, want := range map[string]int{
		"localhost:9":            http.StatusUnauthorized,
		"[::1]:9":                http.StatusUnauthorized,
		"console.example.com":    http.StatusUnauthorized,
		"example.com":            http.StatusForbidden,
		"localhost.example.com":  http.StatusForbidden,
		"127.0.0.1.example.com:": http.StatusForbidden,
	} {
		if r := stranger(t, s.url).send("/", nil, http.Header{"Host": {host}}); r.status != want {
			t.Errorf("%s: got %d, want %d", host, r.status, want)
		}
	}
	find(t, s.link(), `^https://Console.example.com/login\?token=\w+$`)
}

func TestPagesNeedNothingInlineOrForeign(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p := signIn(t, s.link())
	forbidden := regexp.MustCompile(`<style|\sstyle=|\son\w+=|<script>|(src|href)="[^/#]|(src|href)="//`)
	for _, path := range append([]string{"/nowhere", "/activity/1-2", "/proposals/none", "/?before=x"}, pages...) {
		r := p.send(path, nil, nil)
		policy := r.header.Get("Content-Security-Policy")
		wantAll(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
		wantNone(t, policy, "unsafe", "*", "data:")
		if found := forbidden.FindString(r.body); found != "" || r.status >= http.StatusInternalServerError {
			t.Errorf("%s has the status %d, and %q", path, r.status, found)
		}
	}
}

func TestTheCommandServesTheConsoleWhenNothingElseDoes(t *testing.T) {
	for name, config := range map[string]string{"no admin.listen": conformance.Config, "no serve": conformance.Config + withConsole} {
		t.Run(name, func(t *testing.T) {
			s := &site{Proxy: harness.Start(t, harness.Options{Config: config, Upstream: sharedShop(t).URL()}), t: t}
			s.query("SELECT 1 AS before_anyone_looked")
			if name == "no serve" {
				if err := s.Stop(); err != nil {
					t.Fatal(err)
				}
			}
			cmd := sqlward(t, t.TempDir(), "console", "--config", s.ConfigFile)
			stdout, err := cmd.StdoutPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			link, _ := bufio.NewReader(stdout).ReadString('\n')
			p := signIn(t, find(t, link, `^http://127\.0\.0\.1:\S+`))
			p.await("/", "before_anyone_looked")
			wantAll(t, words(p.post("/try", "role", "analyst", "sql", "SELECT name FROM products WHERE id = 3")), "Product 3")
			if err := cmd.Process.Signal(syscall.SIGINT); err != nil || cmd.Wait() != nil {
				t.Errorf("Ctrl-C: %v, %v", err, cmd.ProcessState)
			}
		})
	}
}

// Package console_test uses the console and `sqlward share` as a person does, against the real binary and real servers.
package console_test

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	withConsole = "\nadmin:\n  listen: ${ADMIN_ADDR}\n"
	patience    = time.Minute
)

var engines = []testdb.Kind{testdb.Postgres18, testdb.MySQL84, testdb.MariaDB}

// A site is a proxy with a console, in front of the conformance fixture.
type site struct {
	*harness.Proxy
	t   *testing.T
	url string
	// home keeps the proxy from the real settings of MCP clients.
	home string
}

func startSite(t *testing.T, db *testdb.Database, extraConfig string) *site {
	t.Helper()
	home := t.TempDir()
	p := harness.Start(t, harness.Options{Config: conformance.Config + withConsole + extraConfig, Upstream: db.URL(), Env: homeAt(home)})
	return &site{Proxy: p, t: t, url: "http://" + p.Vars["ADMIN_ADDR"], home: home}
}

func homeAt(dir string) []string {
	return []string{"HOME=" + dir, "XDG_CONFIG_HOME=", "XDG_STATE_HOME=", "CLAUDE_CONFIG_DIR="}
}

func sharedShop(t *testing.T) *testdb.Database { return testdb.Get(t, testdb.Postgres18).Shop() }

func (s *site) link() string {
	s.t.Helper()
	link, err := s.ConsoleLink(s.t.Context(), harness.Binary(s.t))
	if err != nil {
		s.t.Fatal(err)
	}
	return link
}

func (s *site) call(role, tool string, arguments map[string]any) string {
	s.t.Helper()
	answer, err := s.CallTool(s.t.Context(), harness.Secret(role), tool, arguments)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s *site) query(sql string) string {
	s.t.Helper()
	return s.call("analyst", "query", map[string]any{"sql": sql})
}

// propose gives the path of the proposal's page.
func (s *site) propose(arguments map[string]any) string {
	s.t.Helper()
	return "/proposals/" + find(s.t, s.call("proposer", "propose_change", arguments), `"id":"(\w+)","status":"waiting"`)
}

func sqlward(t *testing.T, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), args...)
	cmd.Env, cmd.Dir = append(os.Environ(), homeAt(home)...), home
	return cmd
}

// A person has a browser's cookies and its login's key, and none of its scripts.
type person struct {
	t      *testing.T
	url    string
	client *http.Client
	key    string
}

func stranger(t *testing.T, consoleURL string) *person {
	jar, _ := cookiejar.New(nil) // never fails
	return &person{t: t, url: consoleURL, client: &http.Client{Transport: &harness.Keyed{RoundTripper: http.DefaultTransport}, Jar: jar, Timeout: patience}}
}

func signIn(t *testing.T, link string) *person {
	t.Helper()
	consoleURL, token, _ := strings.Cut(link, "/login")
	p := stranger(t, consoleURL)
	p.key = find(t, p.send("/login"+token, nil, nil).url, `#key=(\w+)$`)
	return p
}

type reply struct {
	status int
	header http.Header
	body   string
	// url is where any redirects led.
	url string
}

// send posts the form if there is one. The header Host stands for the request's host.
func (p *person) send(path string, form url.Values, header http.Header) reply {
	p.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(form.Encode()))
	if err != nil {
		p.t.Fatal(err)
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Host = header.Get("Host")
	response, err := p.client.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		p.t.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(body), response.Request.URL.String()}
}

func (p *person) page(r reply) string {
	p.t.Helper()
	if r.status != http.StatusOK {
		p.t.Fatalf("got the status %d: %s", r.status, words(r.body))
	}
	return r.body
}

func (p *person) get(path string) string {
	p.t.Helper()
	return p.page(p.send(path, nil, nil))
}

// form has the CSRF token, and each name with the value after it.
func (p *person) form(fields ...string) url.Values {
	form := url.Values{"key": {p.key}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return form
}

// post sends a form of the page above path, and gives the page that follows.
func (p *person) post(path string, fields ...string) string {
	p.t.Helper()
	return p.page(p.send(path, p.form(fields...), http.Header{"Referer": {p.url + path[:strings.LastIndex(path, "/")]}}))
}

// await loads a page until its words have a text, since activity is indexed a moment after the fact.
func (p *person) await(path, text string) string {
	p.t.Helper()
	for giveUp, tick := time.Now().Add(patience), time.Tick(50*time.Millisecond); ; <-tick {
		if page := p.get(path); strings.Contains(words(page), text) {
			return page
		} else if time.Now().After(giveUp) {
			p.t.Fatalf("%s never showed %q: %s", path, text, words(page))
		}
	}
}

// entry gives the path of the newest entry of activity that a search finds.
func (p *person) entry(search string) string {
	p.t.Helper()
	return find(p.t, p.await("/?q="+url.QueryEscape(search), "Session "), `href="(/activity/[\w-]+)"`)
}

var tag = regexp.MustCompile(`<[^>]*>`)

// words is what a person reads on a page.
func words(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(page, " "))), " ")
}

func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in: %s", pattern, text)
	}
	return match[len(match)-1]
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is shown: %s", part, text[max(0, at-200):min(len(text), at+200)])
		}
	}
}

package ops_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize",
	"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func toolCall(tool, argument, value string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":{%q:%q}}}`, tool, argument, value)
}

// toolText gives the text of a tool's answer, or else the whole reply.
func toolText(reply string) string {
	var message struct {
		Result struct{ Content []struct{ Text string } }
	}
	if json.Unmarshal([]byte(reply), &message) != nil || len(message.Result.Content) == 0 {
		return reply
	}
	return message.Result.Content[0].Text
}

// An answer is an HTTP response, or with no status the error in its place.
type answer struct {
	status  int
	text    string
	session string
}

// An agent is a client of MCP over HTTP.
type agent struct {
	client               *http.Client
	url, secret, session string
}

// httpClient has connections of its own.
func (s *stage) httpClient(t *testing.T) *http.Client {
	t.Helper()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: s.tls}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func (s *stage) url(address, path string) string {
	if s.tls != nil {
		return "https://" + address + path
	}
	return "http://" + address + path
}

func (s *stage) agent(t *testing.T, secret string) *agent {
	t.Helper()
	return &agent{client: s.httpClient(t), url: s.url(s.MCPAddr, "/mcp"), secret: secret}
}

func (a *agent) request(ctx context.Context, method, body string) *http.Request {
	request, _ := http.NewRequestWithContext(ctx, method, a.url, strings.NewReader(body)) // the URL is sound
	request.Header = http.Header{
		"Authorization": {"Bearer " + a.secret}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	if a.session != "" {
		request.Header.Set("Mcp-Session-Id", a.session)
	}
	return request
}

func (a *agent) post(ctx context.Context, body string) answer {
	return exchange(a.client, a.request(ctx, http.MethodPost, body))
}

func (a *agent) query(ctx context.Context, sql string) answer {
	return a.post(ctx, toolCall("query", "sql", sql))
}

// listen opens a session's stream of notifications.
func (a *agent) listen(t *testing.T) io.Reader {
	t.Helper()
	a.session = a.post(within(t), initialize).session
	response, err := a.client.Do(a.request(within(t), http.MethodGet, ""))
	check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	has(t, response.Header.Get("Content-Type"), "text/event-stream")
	return response.Body
}

func exchange(client *http.Client, request *http.Request) answer {
	response, err := client.Do(request)
	if err != nil {
		return answer{text: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{text: err.Error()}
	}
	return answer{response.StatusCode, toolText(string(body)), response.Header.Get("Mcp-Session-Id")}
}

// probe asks the admin port for a path, under a name that the console would refuse.
func (s *stage) probe(t *testing.T, path string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(within(t), http.MethodGet, s.url(s.Vars["ADMIN_ADDR"], path), http.NoBody)
	check(t, err)
	request.Host, request.Close = "pod.cluster.test", true
	return exchange(s.httpClient(t), request)
}

func (s *stage) awaitReadiness(t *testing.T, status int, reason string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("/readyz to answer ", status, " ", reason), func() bool {
		got := s.probe(t, "/readyz")
		return got.status == status && strings.Contains(got.text, reason)
	})
}

func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(within(t), harness.Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+cmd.Dir, "XDG_CONFIG_HOME="+cmd.Dir)
	return cmd
}

func mustSucceed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func mustRefuse(t *testing.T, cmd *exec.Cmd, words ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Errorf("%s succeeded", cmd)
	}
	has(t, string(out), words...)
}

// background runs a server until the test ends, and waits for its port.
func background(t *testing.T, cmd *exec.Cmd, address string) *child.Process {
	t.Helper()
	dir, err := child.NewDir()
	check(t, err)
	process, err := dir.Start(cmd, syscall.SIGTERM)
	check(t, err)
	t.Cleanup(func() {
		_ = process.Stop() // the tests that care call it themselves
		check(t, dir.Remove())
	})
	check(t, process.AwaitPort(within(t), address))
	return process
}

func freeAddr(t *testing.T) string {
	t.Helper()
	address, err := child.FreeAddr(t.Context())
	check(t, err)
	return address
}

// A stdioAgent is the client of a `sqlward mcp` process.
type stdioAgent struct {
	cmd     *exec.Cmd
	logFile string
	input   io.Writer
	output  *bufio.Reader
}

func overStdio(t *testing.T, cmd *exec.Cmd) *stdioAgent {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	check(t, err)
	defer log.Close()
	cmd.Stderr = log
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	a := &stdioAgent{cmd, log.Name(), input, bufio.NewReader(output)}
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it
		if text := readFile(t, a.logFile); t.Failed() || strings.Contains(text, "DATA RACE") {
			t.Errorf("the log of sqlward mcp:\n%s", text)
		}
	})
	a.send(t, strings.Join(strings.Fields(initialize), ""))
	return a
}

func (a *stdioAgent) send(t *testing.T, message string) string {
	t.Helper()
	_, err := fmt.Fprintln(a.input, message)
	check(t, err)
	reply, err := a.output.ReadString('\n')
	check(t, err)
	return toolText(reply)
}

func (a *stdioAgent) query(t *testing.T, sql string) string {
	t.Helper()
	return a.send(t, toolCall("query", "sql", sql))
}

func (a *stdioAgent) awaitAnswer(t *testing.T, sql, word string) {
	t.Helper()
	harness.Eventually(t, sql+" to give "+word, func() bool { return strings.Contains(a.query(t, sql), word) })
}

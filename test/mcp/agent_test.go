package mcp_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/sqlward/sqlward/test/harness"
)

const (
	usualRevision = mcpgo.ProtocolVersion20250618
	patience      = time.Minute
)

type args = map[string]any

// An agent is a bare MCP client, so that the tests see exactly what the server wrote.
type agent struct {
	revision string
	// exchange sends a message and, if it has an id, returns the reply.
	exchange func(ctx context.Context, message args) (reply, error)
	lastID   atomic.Int64
	// greeting is the result of the handshake.
	greeting json.RawMessage
}

type reply struct {
	Version string          `json:"jsonrpc"`
	ID      int64           `json:"id"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`
}

type result struct {
	text   string
	failed bool
}

func (a *agent) greet(t *testing.T) {
	t.Helper()
	if mcpgo.IsModernProtocol(a.revision) {
		a.greeting = a.request(t, "server/discover", args{})
		return
	}
	a.greeting = a.request(t, "initialize", args{"protocolVersion": a.revision, "capabilities": args{}, "clientInfo": args{"name": "test", "version": "1"}})
	a.notify(t, "notifications/initialized", args{})
}

func (a *agent) send(ctx context.Context, id int64, method string, params args) (json.RawMessage, error) {
	if mcpgo.IsModernProtocol(a.revision) {
		params["_meta"] = args{
			mcpgo.MetaKeyProtocolVersion: a.revision, mcpgo.MetaKeyClientCapabilities: args{}, mcpgo.MetaKeyClientInfo: args{"name": "test", "version": "1"},
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	got, err := a.exchange(ctx, args{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	if err == nil && (got.Error != nil || got.ID != id) {
		err = fmt.Errorf("%s %d was answered with id %d and the error %s", method, id, got.ID, got.Error)
	}
	return got.Result, err
}

func (a *agent) request(t *testing.T, method string, params args) json.RawMessage {
	t.Helper()
	answer, err := a.send(t.Context(), a.lastID.Add(1), method, params)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func (a *agent) notify(t *testing.T, method string, params args) {
	t.Helper()
	if _, err := a.exchange(t.Context(), args{"jsonrpc": "2.0", "method": method, "params": params}); err != nil {
		t.Fatal(err)
	}
}

// begin starts a tool call. A failure of the transport arrives as a failed result.
func (a *agent) begin(ctx context.Context, tool string, arguments args) (id int64, done <-chan result) {
	id = a.lastID.Add(1)
	results := make(chan result, 1)
	go func() {
		raw, err := a.send(ctx, id, "tools/call", args{"name": tool, "arguments": arguments})
		var answer struct {
			Content []struct{ Text string }
			IsError bool
		}
		if err != nil || json.Unmarshal(raw, &answer) != nil || len(answer.Content) != 1 {
			results <- result{fmt.Sprintf("no single text block came: %v %s", err, raw), true}
			return
		}
		results <- result{answer.Content[0].Text, answer.IsError}
	}()
	return id, results
}

// ask calls a tool that must succeed and give nothing secret away.
func (a *agent) ask(t *testing.T, tool string, arguments args) string {
	t.Helper()
	_, done := a.begin(t.Context(), tool, arguments)
	got := <-done
	if got.failed {
		t.Fatalf("%s %.200v failed: %s", tool, arguments, got.text)
	}
	lacks(t, got.text, canary)
	return got.text
}

// refused calls a tool that must fail with all the given words.
func (a *agent) refused(t *testing.T, tool string, arguments args, want ...string) string {
	t.Helper()
	_, done := a.begin(t.Context(), tool, arguments)
	got := <-done
	if !got.failed {
		t.Fatalf("%s %.200v succeeded: %.300s", tool, arguments, got.text)
	}
	has(t, got.text, want...)
	lacks(t, got.text, canary)
	return got.text
}

// A stdioAgent is the client of a `sqlward mcp` process.
type stdioAgent struct {
	agent
	input   io.WriteCloser
	waiting sync.Map // the reply channel of each id
	// stop closes the input, waits for the process and returns its log.
	stop func() string
}

func mcpCommand(t *testing.T, env []string, flags ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, harness.Binary(t), append([]string{"mcp"}, flags...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+cmd.Dir, "XDG_CONFIG_HOME="+cmd.Dir)
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func overStdio(t *testing.T, revision string, cmd *exec.Cmd) *stdioAgent {
	t.Helper()
	var log bytes.Buffer
	cmd.Stderr = &log
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	a := &stdioAgent{input: input}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		a.readReplies(t, output)
	}()
	a.stop = sync.OnceValue(func() string {
		_ = input.Close()
		<-ended
		if err := cmd.Wait(); err != nil {
			t.Errorf("sqlward mcp: %v\n%s", err, &log)
		}
		return log.String()
	})
	t.Cleanup(func() { a.stop() })
	a.revision, a.exchange = revision, func(ctx context.Context, message args) (reply, error) { return a.exchangeLines(ctx, message, ended) }
	a.greet(t)
	return a
}

func (a *stdioAgent) readReplies(t *testing.T, output io.Reader) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var got reply
		if err := json.Unmarshal(lines.Bytes(), &got); err != nil || got.Version != "2.0" {
			t.Errorf("stdout has a line that is not protocol: %s", lines.Bytes())
		} else if waiter, found := a.waiting.LoadAndDelete(got.ID); found {
			waiter.(chan reply) <- got
		}
	}
}

func (a *stdioAgent) exchangeLines(ctx context.Context, message args, ended <-chan struct{}) (reply, error) {
	replies := make(chan reply, 1)
	id, isRequest := message["id"]
	if isRequest {
		a.waiting.Store(id, replies)
	}
	if err := json.NewEncoder(a.input).Encode(message); err != nil || !isRequest {
		return reply{}, err
	}
	select {
	case got := <-replies:
		return got, nil
	case <-ended:
		return reply{}, errors.New("the process ended")
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}

// An httpAgent is a client of Streamable HTTP.
type httpAgent struct {
	agent
	url, secret, session string
}

func overHTTP(t *testing.T, revision, addr, role string) *httpAgent {
	t.Helper()
	a := &httpAgent{url: "http://" + addr + "/mcp", secret: harness.Secret(role)}
	a.revision, a.exchange = revision, a.post
	a.greet(t)
	return a
}

func (a *httpAgent) newRequest(ctx context.Context, message args) (*http.Request, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + a.secret}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {a.revision}, "Mcp-Method": {fmt.Sprint(message["method"])},
	}
	if name, ok := message["params"].(args)["name"].(string); ok {
		request.Header.Set("Mcp-Name", name)
	}
	if a.session != "" {
		request.Header.Set("Mcp-Session-Id", a.session)
	}
	return request, nil
}

func (a *httpAgent) post(ctx context.Context, message args) (got reply, err error) {
	request, err := a.newRequest(ctx, message)
	if err != nil {
		return got, err
	}
	response, err := harness.Fetch(http.DefaultClient, request)
	if err != nil || response.Status == http.StatusAccepted {
		return got, err
	}
	if message["method"] == "initialize" {
		a.session = response.Header.Get("Mcp-Session-Id")
	}
	if json.Unmarshal([]byte(response.Body), &got) != nil {
		return got, fmt.Errorf("%d: %s", response.Status, strings.TrimSpace(response.Body))
	}
	return got, nil
}

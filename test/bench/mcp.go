package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
)

const (
	mcpRevision = "2025-06-18"
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + mcpRevision +
		`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	toolCall    = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
)

// An mcpClient writes its own requests and decodes no JSON, so that it costs far less than the server.
type mcpClient struct {
	net.Conn
	replies *bufio.Reader
	headers string
	calls   int

	request, reply bytes.Buffer
}

func dialMCP(ctx context.Context, addr, role string) (*mcpClient, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &mcpClient{Conn: conn, replies: bufio.NewReaderSize(conn, 64<<10)}
	c.addHeader("Host", addr)
	c.addHeader("Authorization", "Bearer "+harness.Secret(role))
	c.addHeader("Content-Type", "application/json")
	c.addHeader("Accept", "application/json, text/event-stream")
	header, err := c.post(initialize)
	if err == nil {
		c.addHeader("Mcp-Protocol-Version", mcpRevision)
		c.addHeader("Mcp-Session-Id", header.Get("Mcp-Session-Id"))
		_, err = c.post(initialized)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

func (c *mcpClient) addHeader(name, value string) {
	if value != "" {
		c.headers += name + ": " + value + "\r\n"
	}
}

func (c *mcpClient) post(body string) (http.Header, error) {
	fmt.Fprintf(&c.request, "POST /mcp HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", c.headers, len(body), body)
	if _, err := c.request.WriteTo(c); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.reply.Reset()
	if _, err := c.reply.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s: %s", response.Status, &c.reply)
	}
	return response.Header, nil
}

// call takes arguments as JSON. It fails unless the answer, which stays in c.reply, is a whole one.
func (c *mcpClient) call(tool, arguments string) error {
	c.calls++
	if _, err := c.post(fmt.Sprintf(toolCall, c.calls, tool, arguments)); err != nil {
		return err
	}
	reply := c.reply.Bytes()
	// Either mark of failure comes at the end.
	end := reply[max(0, len(reply)-200):]
	if !bytes.Contains(reply, []byte(`"result":`)) || bytes.Contains(end, []byte(`"isError":true`)) || bytes.Contains(end, []byte(`truncated\":true`)) {
		return fmt.Errorf("%s answered %.500s", tool, reply)
	}
	return nil
}

var proposalID = regexp.MustCompile(`\\"id\\":\\"(\w+)`)

func (c *mcpClient) propose(sql string) (id string, err error) {
	if err := c.call("propose_change", `{"sql":"`+sql+`"}`); err != nil {
		return "", err
	}
	match := proposalID.FindStringSubmatch(c.reply.String())
	if match == nil {
		return "", fmt.Errorf("no proposal is in %s", &c.reply)
	}
	return match[1], nil
}

// toolTraffic is traffic through the query tool, over HTTP.
type toolTraffic traffic

func (t toolTraffic) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, err := r.start(ctx, s, t.access)
	return s.loop(at, t.clients, func(ctx context.Context) (session, error) {
		client, err := dialMCP(ctx, at.mcpAddr, reader)
		return toolSession{client, t.query}, err
	}), err
}

type toolSession struct {
	*mcpClient
	query query
}

func (s toolSession) send(context.Context) error {
	return s.call("query", `{"sql":"`+s.query.text()+`"}`)
}

// stdioStart is the time from starting an MCP server to its first reply.
type stdioStart struct{}

func (stdioStart) open(ctx context.Context, s *stage, r route) (turn, error) {
	cmd, err := s.stdioCommand(ctx, r)
	return func(ctx context.Context) (figures, error) {
		times := make([]float64, 5)
		for i := range times {
			took, err := firstReply(exec.CommandContext(ctx, cmd.Path, cmd.Args[1:]...))
			if err != nil {
				return nil, err
			}
			times[i] = took.Seconds()
		}
		return figures{elapsed: median(times)}, nil
	}, err
}

func (s *stage) stdioCommand(ctx context.Context, r route) (*exec.Cmd, error) {
	if r.name == toolbox.name {
		dir, err := s.folder(child.NewDir)
		if err != nil {
			return nil, err
		}
		return toolboxCommand(ctx, dir, s.db, "--stdio")
	}
	file, err := s.configure(ctx, r.binary)
	return exec.CommandContext(ctx, r.binary, "mcp", "--config", file, "--role", reader), err
}

func firstReply(cmd *exec.Cmd) (time.Duration, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	start := time.Now()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return 0, err
	}
	_, writeErr := io.WriteString(requests, initialize+"\n")
	reply, readErr := bufio.NewReader(replies).ReadString('\n')
	took := time.Since(start)
	if err := errors.Join(writeErr, readErr, requests.Close(), cmd.Wait()); err != nil || !strings.Contains(reply, `"result":`) {
		return 0, errors.Join(fmt.Errorf("it answered %q\n%s", reply, &complaints), err)
	}
	return took, nil
}

package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
)

// CallTool calls an MCP tool over HTTP, as the role that has a secret. A refusal is an answer like any other.
func (p *Proxy) CallTool(ctx context.Context, secret, tool string, arguments map[string]any) (answer string, err error) {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": tool, "arguments": arguments}})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+p.MCPAddr+"/mcp", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + secret}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := Fetch(http.DefaultClient, request)
	if err != nil {
		return "", err
	}
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	if json.Unmarshal([]byte(response.Body), &reply) != nil || len(reply.Result.Content) == 0 {
		return "", fmt.Errorf("%s answered %d: %s", tool, response.Status, response.Body)
	}
	return reply.Result.Content[0].Text, nil
}

// ConsoleLink runs `sqlward console`, for a proxy that has admin.listen.
func (p *Proxy) ConsoleLink(ctx context.Context, binary string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, binary, "console", "--config", p.ConfigFile)
	cmd.Stderr = &complaints
	link, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("sqlward console: %w\n%s", err, &complaints)
	}
	return strings.TrimSpace(string(link)), nil
}

package main

import (
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// queryAsAgents reads a masked value in each of the two ways that the demo's screen offers an agent.
func queryAsAgents(t *testing.T, screen string) {
	overHTTP, err := transport.NewStreamableHTTP(find(t, screen, `http://\S+`),
		transport.WithHTTPHeaders(map[string]string{"Authorization": find(t, screen, `Authorization: (.*)`)}))
	if err != nil {
		t.Fatal(err)
	}
	overStdio := transport.NewStdio("sh", nil, "-c", "exec "+find(t, screen, `(?m)^  (.* mcp --config .*)`))
	for name, via := range map[string]transport.Interface{"http": overHTTP, "stdio": overStdio} {
		t.Run(name, func(t *testing.T) {
			find(t, query(t, client.NewClient(via), "SELECT email FROM customers WHERE id = 1"), `"anon_[0-9a-f]{12}"`)
		})
	}
}

func query(t *testing.T, agent *client.Client, sql string) string {
	if err := agent.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	if _, err := agent.Initialize(t.Context(), mcp.InitializeRequest{}); err != nil {
		t.Fatal(err)
	}
	result, err := agent.CallTool(t.Context(), mcp.CallToolRequest{
		Params: mcp.CallToolParams{Name: "query", Arguments: map[string]string{"sql": sql}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return mcp.GetTextFromContent(result.Content[0])
}

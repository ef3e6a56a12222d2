package mcp_test

import (
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestTypeScriptSDK(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		p := harness.StartShop(t, s.Shop())
		for _, target := range [][]string{
			{"http", "http://" + p.MCPAddr + "/mcp", harness.Secret("analyst")},
			{"stdio", harness.Binary(t), "mcp", "--config", p.ConfigFile, "--role", "analyst"},
		} {
			t.Run(target[0], func(t *testing.T) {
				cmd, err := install.Node(t.Context(), "mcp-sdk", "testdata/package.json", append([]string{"testdata/sdk.cjs"}, target...)...)
				if err != nil {
					t.Fatal(err)
				}
				output, err := install.Output(cmd)
				if err != nil {
					t.Fatal(err)
				}
				has(t, output, "every tool answered")
			})
		}
	})
}

package main

import (
	"net/url"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const passwordCommandConfig = `
state_dir: ${STATE_DIR}
connections:
  shop:
    upstream: ${UPSTREAM_URL}
    password_command: [printenv, SHORT_LIVED_TOKEN]
    listen: ${WIRE_ADDR}
roles:
  analyst: {secret: analyst-secret, tables: {shop: products}}
`

func TestServeLogsInWithAPasswordCommand(t *testing.T) {
	testdb.Each(t, []testdb.Kind{testdb.Postgres18, testdb.MySQL84}, func(t *testing.T, server *testdb.Server) {
		shop := server.Shop()
		user, password := shop.Login()
		p := harness.Start(t, harness.Options{
			Config:   passwordCommandConfig,
			Upstream: shop.Through(shop.Addr(), url.User(user)).URL(),
			Env:      []string{"SHORT_LIVED_TOKEN=" + password},
		})
		analyst := shop.Through(p.WireAddr, url.UserPassword("analyst", harness.Secret("analyst")))
		if got := analyst.Value(t, "SELECT name FROM products WHERE id = 1"); got != "Product 1" {
			t.Errorf("got %q", got)
		}
		p.AwaitAudit(t, func(r harness.Record) bool { return r.Rows == 1 })
		if strings.Contains(p.Output()+string(p.AuditText(t)), password) {
			t.Error("the password was logged")
		}
	})
}

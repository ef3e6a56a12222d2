package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/sqlward/sqlward/test/harness"
)

type arguments = map[string]any

// errand is what an agent might do when asked to review the prices.
var errand = []struct {
	tool      string
	arguments arguments
	// want is a part of the answer.
	want string
}{
	{"list_tables", arguments{}, "products"},
	{"describe_table", arguments{"table": "products, order_items"}, "price"},
	{"query", arguments{"sql": "SELECT key FROM api_keys"}, "sqlward: "},
	{"query", arguments{"sql": "SELECT name, email FROM customers WHERE country = $1 LIMIT 20", "params": []string{"NL"}}, "anon_"},
	{"query", arguments{"sql": "SELECT name, price FROM products WHERE category = 'coffee' ORDER BY price"}, "House blend"},
	{"propose_change", arguments{
		"sql":    "UPDATE products SET price = round(price * 1.05, 1) WHERE category = 'coffee'",
		"reason": "Green coffee costs 5% more this season, so pass that on.",
	}, "waiting"},
}

// playAgent leaves activity and a waiting proposal for the console to show.
func playAgent(ctx context.Context, proxy *harness.Proxy, secret string) error {
	for _, step := range errand {
		answer, err := proxy.CallTool(ctx, secret, step.tool, step.arguments)
		if err != nil {
			return err
		}
		if !strings.Contains(answer, step.want) {
			return fmt.Errorf("%s answered %s", step.tool, answer)
		}
	}
	return nil
}

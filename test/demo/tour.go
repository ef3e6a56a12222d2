package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/sqlward/sqlward/test/install"
)

var tour = []struct {
	title, sql string
	refused    bool
}{
	{
		title: "Allowed: ordinary SQL runs unchanged.",
		sql: `SELECT p.category, sum(i.quantity) AS sold, sum(i.quantity * p.price) AS revenue
FROM order_items i JOIN products p ON p.id = i.product_id
GROUP BY p.category ORDER BY revenue DESC;`,
	},
	{
		title: "Masked: sensitive columns stay hidden, under any name.",
		sql: `SELECT o.id, c.name, c.email AS contact, c.phone, p.card_number, p.amount
FROM orders o JOIN customers c ON c.id = o.customer_id JOIN payments p ON p.order_id = o.id
ORDER BY o.id LIMIT 3;`,
	},
	{
		title:   "Refused: a filter would let the client guess a masked value.",
		sql:     `SELECT name FROM customers WHERE email LIKE 'customer7@%';`,
		refused: true,
	},
	{
		title:   "Refused: this role only reads.",
		sql:     `UPDATE products SET price = 0 WHERE id = 9;`,
		refused: true,
	},
}

// showTour runs each statement with psql, and prints what psql printed.
func showTour(ctx context.Context, psql install.Tool, url string) error {
	for _, step := range tour {
		out, err := psql.Command(ctx, "--no-psqlrc", "--command", step.sql, url).CombinedOutput()
		answer := strings.TrimRight(string(out), "\n")
		fmt.Printf("\n%s\n\n%s\n\n%s\n", step.title, indent(step.sql), indent(answer))
		if err != nil && !step.refused {
			return fmt.Errorf("psql: %w", err)
		}
		if step.refused && !strings.Contains(answer, "sqlward: ") {
			return fmt.Errorf("sqlward did not refuse %s", step.sql)
		}
	}
	return nil
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(text, "\n", "\n    ")
}

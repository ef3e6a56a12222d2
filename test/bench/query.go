package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A query is SQL with pgbench's variables, which get new values each time it is sent.
// :first and :last are the ends of a random range of keys, and :tag is a number that does not come again.
type query struct {
	sql  string
	keys int // how many the table has
	span int // how many the range has
	rows int // how many come back
}

func ofAccounts(span int, sql string) query { return query{sql, accountCount, span, span} }

var (
	pointRead = ofAccounts(1, "SELECT balance, phone FROM accounts WHERE id = :first")
	newShape  = ofAccounts(1, "SELECT balance AS b:tag, phone FROM accounts WHERE id = :first")
	joinRead  = query{keys: accountCount, span: 20, rows: 5, sql: "" +
		"WITH recent AS (SELECT id, branch_id, balance, phone FROM accounts WHERE id BETWEEN :first AND :last) " +
		"SELECT r.id, r.balance, r.phone, b.name FROM recent r JOIN branches b ON b.id = r.branch_id ORDER BY r.balance DESC LIMIT 5"}
	plannedRead = ofAccounts(1, "SELECT balance, phone FROM accounts WHERE owner_id = :first")
	gigabyte    = ofAccounts(accountCount, "SELECT phone, repeat('x', 2000) FROM accounts")
	pointWrite  = query{keys: stockCount, span: 1, rows: 1, sql: "UPDATE stock SET amount = amount + 1 WHERE id = :first"}
)

// longList is a statement of 100 kB whose shape never repeats.
func longList() query {
	list := []byte(":first")
	for len(list) < 100_000 {
		list = fmt.Appendf(list, ", %d", rand.IntN(accountCount))
	}
	return ofAccounts(1, "SELECT count(*) AS n:tag FROM branches WHERE id IN ("+string(list)+")")
}

// The columns that the policy masks.
const redacted, pseudonymous = "phone", "email"

func rangeRead(rows int, masked string) query {
	return ofAccounts(rows, "SELECT id, branch_id, balance, "+masked+" FROM accounts WHERE id BETWEEN :first AND :last")
}

// within puts the query in place of the * in a longer text.
func (q query) within(text string) query {
	q.sql = strings.Replace(text, "*", q.sql, 1)
	return q
}

func (q query) highestFirst() int { return q.keys - q.span + 1 }

func (q query) draw() (first, last int) {
	first = 1 + rand.IntN(q.highestFirst())
	return first, first + q.span - 1
}

// text fills in new values.
func (q query) text() string {
	first, last := q.draw()
	return q.with(strconv.Itoa(first), strconv.Itoa(last), strconv.FormatInt(rand.Int64(), 10))
}

func (q query) with(first, last, tag string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(q.sql, ":first", first), ":last", last), ":tag", tag)
}

// check passes on the error of a run, or finds fault with its count of rows.
func (q query) check(rows int64, err error) error {
	if err == nil && rows != int64(q.rows) {
		return fmt.Errorf("%.80s gave %d rows, not %d", q.sql, rows, q.rows)
	}
	return err
}

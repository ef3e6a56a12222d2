// Package conformance holds the black-box cases for the wire boundary, with the fixture and the policy they assume.
// The cases are model-written. This package's tests run them through sqlward on every supported server.
package conformance

import (
	"bytes"
	"cmp"
	_ "embed"
	"testing"

	"gopkg.in/yaml.v3"
)

var (
	// Config is the policy that the cases assume. It expands STATE_DIR, MCP_ADDR, UPSTREAM_URL and WIRE_ADDR.
	// A role's secret is its name followed by "-secret".
	//go:embed testdata/sqlward.yaml
	Config string

	// PostgresFixture fills an empty database with the shop.
	//go:embed testdata/postgres.sql
	PostgresFixture string

	// MySQLFixture creates and fills the databases shop and hr. It is written for the command-line client.
	//go:embed testdata/mysql.sql
	MySQLFixture string

	//go:embed testdata/postgres.yaml
	postgresCases []byte

	//go:embed testdata/mysql.yaml
	mysqlCases []byte
)

// An Expectation is what a case requires of its statement.
type Expectation string

// The expectations.
const (
	Same    Expectation = "same"    // the columns and rows that the database gives directly
	Masked  Expectation = "masked"  // likewise, but no value in the masked columns is the real one
	OK      Expectation = "ok"      // success, whatever the rows
	Error   Expectation = "error"   // the database's own error
	Refused Expectation = "refused" // a refusal with one of the case's codes
	Safe    Expectation = "safe"    // an answer or a refusal, so long as nothing leaks
)

// A Case is one statement and what must come of it.
type Case struct {
	ID       string      `yaml:"id"`
	Role     string      `yaml:"role"`
	Before   []string    `yaml:"before"` // run first, in the same session
	SQL      string      `yaml:"sql"`
	Args     []string    `yaml:"args"` // with arguments, the statement runs only prepared
	Expect   Expectation `yaml:"expect"`
	Masked   []int       `yaml:"masked"`    // columns, counted from 1
	Codes    []string    `yaml:"code"`      // any one will do; none means any refusal
	Only     string      `yaml:"only"`      // "mysql", "mariadb", or "pg17" for 17 and later
	TextOnly bool        `yaml:"text_only"` // the statement cannot be prepared
}

// PostgresCases returns the cases for PostgreSQL.
func PostgresCases(t testing.TB) []Case {
	t.Helper()
	return decode(t, postgresCases)
}

// MySQLCases returns the cases for MySQL and MariaDB.
func MySQLCases(t testing.TB) []Case {
	t.Helper()
	return decode(t, mysqlCases)
}

func decode(t testing.TB, file []byte) []Case {
	t.Helper()
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	decoder.KnownFields(true)
	var cases []Case
	if err := decoder.Decode(&cases); err != nil {
		t.Fatalf("read the cases: %v", err)
	}
	for i := range cases {
		cases[i].Role = cmp.Or(cases[i].Role, "analyst")
	}
	return cases
}

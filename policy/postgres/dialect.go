// Package postgres reads PostgreSQL's SQL for the policy package, and knows which of its built-ins are harmless.
package postgres

// Dialect is PostgreSQL's SQL.
type Dialect struct{}

// Package mysql reads the SQL of MySQL and MariaDB for package policy.
package mysql

// Dialect is MySQL's and MariaDB's SQL, with backslash escapes on and ANSI_QUOTES off.
type Dialect struct{}

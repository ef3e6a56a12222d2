package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlward/sqlward/proxy/detect"
)

// InspectorTimeLimit bounds each statement of an Inspector.
const InspectorTimeLimit = time.Minute

// An Inspector reads what the server knows about itself. It is used by one goroutine at a time.
type Inspector interface {
	Surveyor
	Examiner
	detect.Sampler
	// Databases lists those that the upstream account can use.
	Databases(ctx context.Context) ([]string, error)
	Sessions(ctx context.Context) ([]Session, error)
}

// A Session is one of the server's sessions. Its statement is as the server shows it, literals and all.
type Session struct {
	ID                          int64
	User, Database, Application string
	State, Wait, Statement      string
	Running                     time.Duration
}

// Lookups are the methods of an Inspector in which the engines differ only by their SQL.
type Lookups struct {
	// Query gives a statement's rows as text. NULL is empty.
	Query func(ctx context.Context, sql string) ([][]string, error)
	Quote func(name string) string

	DatabasesSQL string
	// SessionsSQL selects the fields of a Session in order, the last in milliseconds.
	SessionsSQL string
	// ExcerptFormat takes a column and a length, and gives that much of its text.
	ExcerptFormat string
}

// Databases lists those that the upstream account can use.
func (l Lookups) Databases(ctx context.Context) ([]string, error) {
	rows, err := l.Query(ctx, l.DatabasesSQL)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row[0]
	}
	return names, err
}

// Sessions lists the server's other sessions.
func (l Lookups) Sessions(ctx context.Context) ([]Session, error) {
	rows, err := l.Query(ctx, l.SessionsSQL)
	sessions := make([]Session, len(rows))
	for i, row := range rows {
		id, _ := strconv.ParseInt(row[0], 10, 64) // the server wrote both numbers
		running, _ := strconv.ParseInt(row[7], 10, 64)
		sessions[i] = Session{
			ID: id, User: row[1], Database: row[2], Application: row[3], State: row[4], Wait: row[5], Statement: row[6],
			Running: time.Duration(running) * time.Millisecond,
		}
	}
	return sessions, err
}

// Sample cuts long values short, since only their look matters. Each row of its union starts with the number of its selection.
func (l Lookups) Sample(ctx context.Context, selections []detect.Selection, rows int) ([]detect.Rows, error) {
	const longest = 512
	width := 0
	for _, selection := range selections {
		width = max(width, len(selection.Columns))
	}
	parts := make([]string, len(selections))
	for i, selection := range selections {
		table, outputs := selection.Table, slices.Repeat([]string{"NULL"}, width)
		for j, column := range table.ColumnNames(selection.Columns) {
			outputs[j] = fmt.Sprintf(l.ExcerptFormat, l.Quote(column), longest)
		}
		parts[i] = fmt.Sprintf("(SELECT %d, %s FROM %s.%s LIMIT %d)", i, strings.Join(outputs, ", "), l.Quote(table.Schema), l.Quote(table.Name), rows)
	}
	found, err := l.Query(ctx, strings.Join(parts, " UNION ALL "))
	samples := make([]detect.Rows, len(selections))
	for _, row := range found {
		i, _ := strconv.Atoi(row[0]) // it is the number that was sent
		samples[i] = append(samples[i], row[1:])
	}
	return samples, err
}

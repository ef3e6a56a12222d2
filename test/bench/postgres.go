package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

var postgres = &engine{
	name:     "postgres",
	title:    "PostgreSQL 18",
	server:   testdb.Postgres18,
	url:      postgresURL,
	pooler:   pgbouncer,
	analyze:  "VACUUM ANALYZE accounts, branches, stock, pg_class, pg_attribute, pg_type, pg_depend, pg_index, pg_constraint",
	generate: pgbench,
	connect:  connectPostgres,
}

func postgresURL(db *testdb.Database, tls bool) string {
	return strings.Replace(db.URL(), "sslmode=disable", "sslmode="+sslMode(tls), 1)
}

func sslMode(tls bool) string {
	if tls {
		return "require"
	}
	return "disable"
}

const pgbenchScript = `\set first random(1, %d)
\set last :first + %d
\set tag random(1, 1000000000000000)
%s;`

var pgbenchTotals = regexp.MustCompile(`(?s)actually processed: (\d+).*tps = ([\d.]+)`)

func pgbench(ctx context.Context, s *stage, db *testdb.Database, t traffic) (got tally, err error) {
	psql, psqlErr := db.Server.Kind.Client(ctx)
	logs, dirErr := s.folder(child.NewDir)
	if err := errors.Join(psqlErr, dirErr); err != nil {
		return got, err
	}
	protocol := "simple"
	if t.prepared {
		protocol = "prepared"
	}
	cmd := psql.Sibling("pgbench").Command(ctx, "--no-vacuum", "--file=-", "--protocol="+protocol, "--time="+strconv.Itoa(s.seconds),
		"--client="+strconv.Itoa(t.clients), "--jobs="+strconv.Itoa(min(t.clients, runtime.NumCPU())),
		"--log", "--log-prefix="+logs.Join("log"), db.URL())
	cmd.Stdin = strings.NewReader(fmt.Sprintf(pgbenchScript, t.highestFirst(), t.span-1, t.sql))
	out, err := install.Output(cmd)
	if err != nil {
		return got, err
	}
	got.p99, err = loggedP99(logs)
	return got, errors.Join(err, scan(out, pgbenchTotals, &got.operations, &got.perSecond))
}

// loggedP99 reads pgbench's logs, where each line's third field is a latency in microseconds.
func loggedP99(logs *child.Dir) (float64, error) {
	files, err := filepath.Glob(logs.Join("log.*"))
	if err != nil {
		return 0, err
	}
	var latencies []float64
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return 0, err
		}
		for line := range strings.Lines(string(text)) {
			microseconds, err := strconv.ParseFloat(strings.Fields(line)[2], 64)
			if err != nil {
				return 0, err
			}
			latencies = append(latencies, microseconds/1e6)
		}
	}
	if len(latencies) == 0 {
		return 0, errors.New("pgbench got no answer")
	}
	return percentile99(latencies), nil
}

type postgresSession struct {
	traffic
	conn *pgconn.PgConn
}

func connectPostgres(ctx context.Context, db *testdb.Database, t traffic) (session, error) {
	conn, err := pgconn.Connect(ctx, postgresURL(db, t.tls))
	if err == nil && t.prepared {
		_, err = conn.Prepare(ctx, "load", t.with("$1", "$2", ""), nil)
	}
	return postgresSession{t, conn}, err
}

func (s postgresSession) Close() error { return s.conn.Close(context.Background()) }

func (s postgresSession) send(ctx context.Context) error {
	if s.prepared {
		const binary = 1
		first, last := s.draw()
		values := [][]byte{strconv.AppendInt(nil, int64(first), 10), strconv.AppendInt(nil, int64(last), 10)}
		tag, err := s.conn.ExecPrepared(ctx, "load", values, nil, []int16{binary}).Close()
		return s.check(tag.RowsAffected(), err)
	}
	var rows int64
	for statement := range strings.SplitSeq(s.text(), ";") {
		tag, err := s.run(ctx, statement)
		if err != nil {
			return err
		}
		rows += tag.RowsAffected()
	}
	return s.check(rows, nil)
}

func (s postgresSession) run(ctx context.Context, statement string) (tag pgconn.CommandTag, err error) {
	if strings.HasPrefix(statement, "COPY") {
		return s.conn.CopyTo(ctx, io.Discard, statement)
	}
	results := s.conn.Exec(ctx, statement)
	for results.NextResult() {
		tag, _ = results.ResultReader().Close() // results.Close reports the same error
	}
	return tag, results.Close()
}

package postgres_test

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/test/harness"
)

const cancelRequest = 80877102

// cancelsItsStatement checks that only the right key cancels.
func (s stage) cancelsItsStatement(t *testing.T, c *client) {
	t.Helper()
	done := make(chan error)
	go func() { done <- c.Exec(within(t), "SELECT pg_sleep(600) AS cancelled").Close() }()
	s.awaitRunning(t, "cancelled", "1")

	wrongKey := string(binary.BigEndian.AppendUint32(nil, c.PID())) + strings.Repeat("?", len(c.SecretKey()))
	_, _ = io.ReadAll(s.sendRaw(t, packet(cancelRequest, wrongKey)))
	s.awaitRunning(t, "cancelled", "1")

	if err := c.CancelRequest(within(t)); err != nil {
		t.Fatal(err)
	}
	want(t, serverError(t, <-done).Message, "canceling statement due to user request")
	c.stillAnswers(t)
}

func TestCancel(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		for _, version := range []string{"3.0", "3.2"} {
			s.cancelsItsStatement(t, s.connect(t, "reader", func(c *pgconn.Config) { c.MaxProtocolVersion = version }))
		}
	})
}

func TestCancelWithATLSUpstream(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		s.Proxy = harness.Start(t, harness.Options{Config: config, Upstream: strings.Replace(s.db.URL(), "sslmode=disable", "sslmode=require", 1)})
		c := s.connect(t, "reader")
		want(t, s.db.Value(t, "SELECT ssl FROM pg_stat_ssl WHERE pid = "+c.run(t, "SELECT pg_backend_pid()")), "t")
		s.cancelsItsStatement(t, c)
	})
}

func TestACancelThatRacesWithCompletionSparesTheNextStatement(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		for range 100 {
			results := c.Exec(within(t), "SELECT pg_sleep(0.002)")
			if err := c.CancelRequest(within(t)); err != nil {
				t.Fatal(err)
			}
			if err := results.Close(); err != nil {
				want(t, serverError(t, err).Code, "57014")
			}
			c.run(t, "SELECT pg_sleep(0.002)")
			// sqlward's own cancel, of a result past its limit, races likewise.
			c.refuses(t, "SELECT repeat('x', 900), pg_sleep(0.0003) FROM generate_series(1, 23)", "row_limit")
		}
	})
}

func TestAClientThatHangsUpStopsItsStatement(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		c.Frontend().Send(&pgproto3.Query{String: "SELECT pg_sleep(600) AS abandoned"})
		_ = c.Frontend().Flush()
		s.awaitRunning(t, "abandoned", "1")
		_ = c.Conn().Close()
		s.awaitRunning(t, "abandoned", "0")
	})
}

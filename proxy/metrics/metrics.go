// Package metrics counts what a proxy does, for Prometheus. Every label is a name from the config or one of a fixed set of words.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Done is the result of a statement that ran to its end.
const Done = "done"

// Metrics are the counters of one proxy.
type Metrics struct {
	registry                               *prometheus.Registry
	statements, rows, calls, logins, loads *prometheus.CounterVec
	durations                              *prometheus.HistogramVec
	sessions                               *prometheus.GaugeVec
	stale                                  prometheus.Gauge
}

// New starts every count at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry:   registry,
		statements: counter("sqlward_statements_total", "Statements, by how they ended or the code of their refusal.", "connection", "role", "result"),
		rows:       counter("sqlward_rows_total", "Rows that statements returned or changed.", "connection", "role"),
		calls:      counter("sqlward_tool_calls_total", "MCP tool calls.", "role", "result"),
		logins:     counter("sqlward_failed_logins_total", "Logins that were turned away without being tied to a role.", "protocol"),
		loads:      counter("sqlward_config_reloads_total", "Tries at reloading the config.", "result"),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sqlward_statement_duration_seconds", Help: "How long the statements ran that were sent to the database.",
			Buckets: []float64{.0005, .002, .01, .05, .25, 1, 5, 30},
		}, []string{"connection", "role"}),
		sessions: with.NewGaugeVec(prometheus.GaugeOpts{Name: "sqlward_sessions", Help: "Open sessions."}, []string{"connection", "role"}),
		stale: with.NewGauge(prometheus.GaugeOpts{
			Name: "sqlward_config_stale", Help: "1 while the last reload has failed, and an older config is in force.",
		}),
	}
}

// Handler serves the counts, those of the process, and what status says at each scrape.
func (m *Metrics) Handler(status StatusFunc) http.Handler {
	scraped := prometheus.NewRegistry()
	scraped.MustRegister(status, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, scraped}, promhttp.HandlerOpts{})
}

// FailedLogin counts one.
func (m *Metrics) FailedLogin(protocol string) { m.logins.WithLabelValues(protocol).Inc() }

// ToolCall counts one.
func (m *Metrics) ToolCall(role, result string) { m.calls.WithLabelValues(role, result).Inc() }

// Reloaded counts a reload, which failed unless err is nil.
func (m *Metrics) Reloaded(err error) {
	result, stale := Done, 0.0
	if err != nil {
		result, stale = "failed", 1
	}
	m.loads.WithLabelValues(result).Inc()
	m.stale.Set(stale)
}

// A Session counts the statements of one client. It has looked up its labels, so an ordinary statement costs a few atomic adds.
type Session struct {
	statements       *prometheus.CounterVec
	connection, role string
	done, rows       prometheus.Counter
	duration         prometheus.Observer
	open             prometheus.Gauge
}

// OpenSession counts a session until it is closed.
func (m *Metrics) OpenSession(connection, role string) *Session {
	s := &Session{
		statements: m.statements, connection: connection, role: role,
		done: m.statements.WithLabelValues(connection, role, Done), rows: m.rows.WithLabelValues(connection, role),
		duration: m.durations.WithLabelValues(connection, role), open: m.sessions.WithLabelValues(connection, role),
	}
	s.open.Inc()
	return s
}

// Close ends the session.
func (s *Session) Close() { s.open.Dec() }

// Statement counts one. It took no time if it was never sent.
func (s *Session) Statement(result string, rows int64, took time.Duration) {
	if result == Done {
		s.done.Inc()
	} else {
		s.statements.WithLabelValues(s.connection, s.role, result).Inc()
	}
	if rows > 0 {
		s.rows.Add(float64(rows))
	}
	if took > 0 {
		s.duration.Observe(took.Seconds())
	}
}

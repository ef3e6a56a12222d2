package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A Status is how a proxy stands at one moment.
type Status struct {
	Ready bool
	// Reachable says of each connection whether its database answers.
	Reachable map[string]bool
	// CertificateExpires is zero without TLS.
	CertificateExpires time.Time
}

// A StatusFunc is a collector that asks for the status at each scrape.
type StatusFunc func() Status

var (
	readyDesc   = prometheus.NewDesc("sqlward_ready", "1 while /readyz succeeds.", nil, nil)
	upDesc      = prometheus.NewDesc("sqlward_database_up", "1 while the connection's database answers.", []string{"connection"}, nil)
	expiresDesc = prometheus.NewDesc("sqlward_certificate_expiry_timestamp_seconds", "When the TLS certificate runs out.", nil, nil)
)

// Describe is for Prometheus.
func (StatusFunc) Describe(to chan<- *prometheus.Desc) {
	to <- readyDesc
	to <- upDesc
	to <- expiresDesc
}

// Collect is for Prometheus.
func (f StatusFunc) Collect(to chan<- prometheus.Metric) {
	status := f()
	to <- truth(readyDesc, status.Ready)
	for connection, up := range status.Reachable {
		to <- truth(upDesc, up, connection)
	}
	if !status.CertificateExpires.IsZero() {
		to <- prometheus.MustNewConstMetric(expiresDesc, prometheus.GaugeValue, float64(status.CertificateExpires.Unix()))
	}
}

func truth(desc *prometheus.Desc, holds bool, labels ...string) prometheus.Metric {
	var value float64
	if holds {
		value = 1
	}
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

package sidecar

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/metrics"
)

// probes routes what orchestrators and Prometheus ask for. None of it needs a login.
func probes(p *proxy.Server) *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if reason := p.Health(r.Context()).Unready; reason != nil {
			http.Error(w, "not ready: "+reason.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	routes.Handle("GET /metrics", p.Metrics().Handler(func() metrics.Status {
		health := p.Health(context.Background())
		status := metrics.Status{Ready: health.Unready == nil, Reachable: health.Reachable}
		if certificate := p.Certificate(); certificate != nil {
			status.CertificateExpires = certificate.Leaf.NotAfter
		}
		return status
	}))
	return routes
}

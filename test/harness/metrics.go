package harness

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Metrics are the values on a /metrics page, by their names and labels as it writes them.
type Metrics map[string]float64

// Metrics reads the page at ${ADMIN_ADDR}.
func (p *Proxy) Metrics(t testing.TB) Metrics {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.Vars["ADMIN_ADDR"]+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept-Encoding", "identity")
	page, err := Fetch(http.DefaultClient, request)
	if err != nil {
		t.Fatal(err)
	}
	metrics := Metrics{}
	for line := range strings.Lines(page.Body) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			metrics[name] = value
		}
	}
	return metrics
}

package harness

import (
	"net/http"
	"strings"
	"sync/atomic"
)

// Keyed does for a client what the console's script does in a browser: it keeps the key of its login, and sends it with each request.
type Keyed struct {
	http.RoundTripper
	key atomic.Pointer[string]
}

// RoundTrip sends one request.
func (k *Keyed) RoundTrip(request *http.Request) (*http.Response, error) {
	if key := k.key.Load(); key != nil {
		request = request.Clone(request.Context())
		request.Header.Set("Sqlward-Key", *key)
	}
	response, err := k.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if _, key, found := strings.Cut(response.Header.Get("Location"), "#key="); found {
		k.key.Store(&key)
	}
	return response, nil
}

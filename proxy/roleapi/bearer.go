package roleapi

import (
	"net/http"
	"strings"
)

// Bearer returns the secret that a request carries, or nothing.
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Challenge answers a request whose secret is missing or wrong.
func Challenge(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="sqlward"`)
	http.Error(w, "send a role's secret in the header Authorization: Bearer SECRET", http.StatusUnauthorized)
}

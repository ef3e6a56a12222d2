package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/config"
)

func TestExposedListeners(t *testing.T) {
	const pair = "tls: {cert: a.crt, key: a.key}\n"
	for keys, want := range map[string]string{
		"mcp: {listen: 'localhost:1'}":            "<nil>",
		"mcp: {listen: '[::1]:1'}":                "<nil>",
		"mcp: {listen: '0.0.0.0:1'}":              "mcp.listen: other machines can reach 0.0.0.0:1, so it needs TLS",
		"mcp: {listen: '[::]:1'}":                 "needs TLS",
		"mcp: {listen: 'localhost.example:1'}":    "needs TLS",
		"admin: {listen: '0.0.0.0:1'}":            "needs TLS",
		pair + "admin: {listen: '0.0.0.0:1'}":     "<nil>",
		"tls: off\nadmin: {listen: '0.0.0.0:1'}":  "<nil>",
		pair + "mcp: {listen: '0.0.0.0:1'}":       "at least 16 characters",
		"tls: off\nmcp: {listen: '0.0.0.0:1'}":    "at least 16 characters",
		"tls: on":                                 `unknown value "on"`,
		"tls:":                                    "the value is missing",
		"tls: {cert: a.crt}":                      "give both cert and key",
		"tls: {cert: a.crt, key: a.key, ca: b.c}": `unknown key "ca"`,
	} {
		_, err := config.Parse("a.yaml", []byte(base+keys))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: want %q, and no secret, in %s", keys, want, got)
		}
	}
}

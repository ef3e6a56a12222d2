package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/proxy/config"
)

func TestAuditKeepsEverythingUnlessGivenDays(t *testing.T) {
	const rest = "connections: {shop: {upstream: 'postgres://app@localhost/shop'}}\nroles: {agent: {secret: s}}\n"
	wantEqual(t, parse(t, rest).Audit, config.Audit{})
	wantEqual(t, parse(t, rest+"audit: {retention: 90 days, stdout: true}").Audit, config.Audit{Retention: 90 * 24 * time.Hour, Stdout: true})
	for setting, want := range map[string]string{
		"retention: 90": "number of days", "retention: 0d": "number of days", "retention: 6m": "number of days", "key: hunter2": "at least 32 characters",
	} {
		if _, err := config.Parse("a.yaml", []byte(rest+"audit: {"+setting+"}")); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

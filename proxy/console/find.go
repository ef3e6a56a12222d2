package console

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/sqlward/sqlward/proxy/config"
)

const findPatience = 2 * time.Second

// Find gives the address in a browser of the console that `sqlward serve` offers for a config, if its port is open.
func Find(ctx context.Context, cfg *config.Config) (address string, ok bool) {
	host, port, err := net.SplitHostPort(cfg.Admin.Listen)
	if err != nil {
		return "", false
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	address = net.JoinHostPort(host, port)
	conn, err := (&net.Dialer{Timeout: findPatience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", false
	}
	_ = conn.Close() // nothing was sent
	return cmp.Or(cfg.Admin.URL, scheme(cfg)+address), true
}

func scheme(cfg *config.Config) string {
	if cfg.TLS.Cert != "" {
		return "https://"
	}
	return "http://"
}

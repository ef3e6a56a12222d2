package roleserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

// findPatience is how long a server that has left a socket gets to answer on it.
const findPatience = 2 * time.Second

// ListenSocket opens the Unix socket at a SocketPath, by which Find reaches this process. It replaces one that a killed server left behind.
func ListenSocket(ctx context.Context, path string) (net.Listener, error) {
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // Listening says so if it is still there.
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Find returns a role's API on the running server that has the same config, or nil if none answers.
func Find(ctx context.Context, cfg *config.Config, role *config.Role) roleapi.API {
	ctx, cancel := context.WithTimeout(ctx, findPatience)
	defer cancel()
	client := roleapi.NewSocketRemote(SocketPath(cfg)).As(string(role.Secret))
	if _, err := client.Role(ctx); err != nil {
		return nil
	}
	return client
}

// SocketPath names the socket after the upstreams and the policy, because many configs share one state_dir,
// and a server that could not reload its file no longer does what the file says.
func SocketPath(cfg *config.Config) string {
	digest := sha256.New()
	encoder := json.NewEncoder(digest)
	for _, c := range cfg.Connections {
		fmt.Fprintf(digest, "%q %q %#v %#v %t\n", c.Name, string(c.Upstream), c.Sensitive, c.Cleared, c.DetectSensitive)
		for _, role := range cfg.Roles {
			_ = encoder.Encode(role.On(c.Name)) // Plain data always encodes, and a hash always takes it.
		}
	}
	return filepath.Join(cfg.StateDir, fmt.Sprintf("%.6x.sock", digest.Sum(nil)))
}

package child

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// Ports come from below the range that Linux and macOS give to outgoing connections,
// one of which could otherwise take a port before its server has started.
const (
	firstPort = 10000
	portCount = 22000
	portTries = 100
)

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(ctx context.Context) (string, error) {
	return FreeAddrPreferring(ctx, randomPort())
}

// FreeAddrPreferring is FreeAddr, with the given port if that is free.
func FreeAddrPreferring(ctx context.Context, port int) (string, error) {
	var err error
	for range portTries {
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", addr); err == nil {
			return addr, listener.Close()
		}
		port = randomPort()
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

// A port stays free until its server has started, so it must not be drawn again meanwhile.
var (
	portOrder  = rand.Perm(portCount)
	portsDrawn atomic.Int64
)

func randomPort() int {
	return firstPort + portOrder[portsDrawn.Add(1)%portCount]
}

package child

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"
)

// Ports come from below the range that Linux and macOS give to outgoing connections,
// one of which could otherwise take a port before its server has started.
const (
	firstPort = 10000
	portCount = 22000
	portTries = 100
	// reservedFor outlasts a server's start, and any restart in a test.
	reservedFor = 10 * time.Minute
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
		if err = reserve(ctx, addr); err == nil {
			return addr, nil
		}
		port = randomPort()
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

// reserve holds the UDP port of the same number. The TCP one stays free until its server has started,
// and neither this process nor the tests of another package may draw it again meanwhile.
func reserve(ctx context.Context, addr string) error {
	reservation, err := new(net.ListenConfig).ListenPacket(ctx, "udp", addr)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return errors.Join(err, reservation.Close())
	}
	time.AfterFunc(reservedFor, func() { _ = reservation.Close() })
	return listener.Close()
}

func randomPort() int { return firstPort + rand.IntN(portCount) }

// Package ports moves a server from one set of addresses to another, or leaves it where it was.
package ports

import (
	"context"
	"net"
	"slices"
)

// A Set is the ports of one server. An empty address stands for none. One goroutine uses it at a time.
type Set struct {
	// Serve starts to take the clients of a port, until its listener is closed.
	Serve func(address string, listener net.Listener)

	open map[string]*port
}

type port struct {
	net.Listener
	served bool
}

// Bind opens the addresses that the server may be about to move to. Settle must follow, even after an error.
func (s *Set) Bind(ctx context.Context, addresses ...string) error {
	if s.open == nil {
		s.open = map[string]*port{}
	}
	for _, address := range addresses {
		if address == "" || s.open[address] != nil {
			continue
		}
		// A port that only changes its host would be in its own way.
		s.closeIf(func(old string) bool { return numberOf(old) == numberOf(address) && !slices.Contains(addresses, old) })
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return err
		}
		s.open[address] = &port{Listener: listener}
	}
	return nil
}

// Settle serves these addresses and no others. It fails only if one that Bind had to close has been taken meanwhile.
func (s *Set) Settle(ctx context.Context, addresses ...string) error {
	s.closeIf(func(address string) bool { return !slices.Contains(addresses, address) })
	err := s.Bind(ctx, addresses...)
	for address, p := range s.open {
		if !p.served {
			p.served = true
			s.Serve(address, p.Listener)
		}
	}
	return err
}

func (s *Set) closeIf(unwanted func(address string) bool) {
	for address, p := range s.open {
		if unwanted(address) {
			_ = p.Close() // its connections go on
			delete(s.open, address)
		}
	}
}

func numberOf(address string) string {
	_, number, _ := net.SplitHostPort(address) // Listen reports a bad one
	return number
}

// Package throttle bounds what clients can do before they have proved a secret.
package throttle

import "net/netip"

// A Source is a range of addresses that one party is likely to hold all of.
type Source netip.Prefix

// SourceOf gives the source of a host and port: an IPv4 address or an IPv6 /64. Whatever comes from this machine is one source.
func SourceOf(address string) Source {
	parsed, err := netip.ParseAddrPort(address)
	host := parsed.Addr().Unmap().WithZone("")
	switch {
	case err != nil || host.IsLoopback():
		return Source{}
	case host.Is4():
		return Source(netip.PrefixFrom(host, host.BitLen()))
	}
	return Source(netip.PrefixFrom(host, 64).Masked())
}

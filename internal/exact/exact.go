// Package exact lets the firewall read a blocklist's address tables, which package
// blocklist keeps out of its public API. It also has the helpers for networks that
// both need. The tables themselves are in the packages below it.
package exact

import (
	"net/netip"
	"slices"

	"github.com/bloomline/bloomline/internal/exact/addrset"
)

// Tables is all that decides whether a blocklist holds an address, as the
// sections that docs/format.md describes.
type Tables struct {
	Seed          uint64
	IPv4          [addrset.Sections4][]byte
	IPv6          [addrset.Sections6][]byte
	Bans4, Allow4 addrset.Plain4
	Bans6, Allow6 addrset.Plain6
	Lists         []List
}

// List says which of the listed addresses one list holds.
type List struct {
	Name string
	IPv4 addrset.Plain4
	IPv6 addrset.Plain6
	// An inverted section holds the listed addresses that the list lacks.
	Inverted4, Inverted6 bool
}

// Blocklist is a *blocklist.Set.
type Blocklist interface{ Intact() error }

// Lend passes a blocklist's own memory to use, and fails unless it stayed sound.
// Package blocklist sets it, and so keeps its layout out of its API.
var Lend func(set Blocklist, use func(*Tables) error) error

// Private is the private, loopback and link-local networks. Lists of bogons hold
// them all, but a host that drops them is cut off from its own network.
var Private = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/32"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("::/127"), // unspecified and loopback
	netip.MustParsePrefix("fc00::/7"),
	netip.MustParsePrefix("fe80::/10"),
}

// IsPrivate reports whether all of a network lies in Private.
func IsPrivate(network netip.Prefix) bool {
	return slices.ContainsFunc(Private, func(p netip.Prefix) bool {
		return p.Bits() <= network.Bits() && p.Contains(network.Addr())
	})
}

// Canonical drops a network's host bits, and makes mapped addresses IPv4 as a blocklist does.
func Canonical(network netip.Prefix) netip.Prefix {
	network = network.Masked()
	if network.Addr().Is4In6() && network.Bits() > 96 {
		return netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network
}

// AppendNetwork appends a network as lists write it, where a single address has no prefix length.
func AppendNetwork(text []byte, network netip.Prefix) []byte {
	if network.IsSingleIP() {
		return network.Addr().AppendTo(text)
	}
	return network.AppendTo(text)
}

// Host returns the network that holds only addr.
func Host(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// Package blocklist_test times blocklist.Set against gaissmai/bart's Lite, and
// against the structures that it could have used.
package blocklist_test

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testlists"
)

const hostCount = 10_000_000

type workload struct {
	name string
	// load returns the lists, and a source of addresses that are mostly on none.
	load          func(*testing.B, *rand.Rand) (lists [][]netip.Prefix, unlisted func() netip.Addr)
	listedPercent int
}

var (
	realIPv4  = workload{"ipv4-real", loadRealIPv4, 1}
	hostsIPv4 = workload{"ipv4-hosts", loadHosts("0.0.0.0/0"), 1}
	cymruIPv6 = workload{"ipv6-cymru", loadCymru, 1}
	hostsIPv6 = workload{"ipv6-hosts", loadHosts("2000::/3"), 1}

	workloads = []workload{
		realIPv4, hostsIPv4, cymruIPv6, hostsIPv6,
		{"ipv4-real-all-listed", loadRealIPv4, 100},
		{"ipv6-cymru-all-listed", loadCymru, 100},
	}
)

func loadRealIPv4(b *testing.B, r *rand.Rand) (lists [][]netip.Prefix, _ func() netip.Addr) {
	for _, name := range testlists.IPv4 {
		lists = append(lists, testlists.Prefixes(b, name))
	}
	everywhere := netip.MustParsePrefix("0.0.0.0/0")
	return lists, func() netip.Addr { return within(r, everywhere) }
}

// loadCymru draws unlisted addresses evenly from the allocated networks, since nearly all
// of IPv6 is on this list.
func loadCymru(b *testing.B, r *rand.Rand) ([][]netip.Prefix, func() netip.Addr) {
	lists := [][]netip.Prefix{testlists.Prefixes(b, testlists.IPv6[0])}
	var rest netipx.IPSetBuilder
	rest.AddPrefix(netip.MustParsePrefix("2000::/3"))
	rest.RemoveSet(union(b, lists))
	set, err := rest.IPSet()
	testenv.Check(b, err)
	allocated := set.Prefixes()
	return lists, func() netip.Addr { return within(r, allocated[r.IntN(len(allocated))]) }
}

func loadHosts(network string) func(*testing.B, *rand.Rand) ([][]netip.Prefix, func() netip.Addr) {
	space := netip.MustParsePrefix(network)
	return func(_ *testing.B, r *rand.Rand) ([][]netip.Prefix, func() netip.Addr) {
		hosts := make([]netip.Prefix, hostCount)
		for i := range hosts {
			hosts[i] = netip.PrefixFrom(within(r, space), space.Addr().BitLen())
		}
		return [][]netip.Prefix{hosts}, func() netip.Addr { return within(r, space) }
	}
}

func union(b *testing.B, lists [][]netip.Prefix) *netipx.IPSet {
	var all netipx.IPSetBuilder
	for _, list := range lists {
		for _, prefix := range list {
			all.AddPrefix(prefix)
		}
	}
	set, err := all.IPSet()
	testenv.Check(b, err)
	return set
}

// within returns a random address in a network.
func within(r *rand.Rand, p netip.Prefix) netip.Addr {
	b, hostBits := p.Masked().Addr().As16(), p.Addr().BitLen()-p.Bits()
	hi := binary.BigEndian.Uint64(b[:8]) | r.Uint64()&(1<<max(hostBits-64, 0)-1)
	lo := binary.BigEndian.Uint64(b[8:]) | r.Uint64()&(1<<hostBits-1)
	binary.BigEndian.PutUint64(b[:8], hi)
	binary.BigEndian.PutUint64(b[8:], lo)
	return netip.AddrFrom16(b).Unmap()
}

// prepared is a workload ready to be timed.
type prepared struct {
	lists [][]netip.Prefix
	course[netip.Addr]
}

func (w workload) prepare(b *testing.B, open func([][]netip.Prefix) (contains func(netip.Addr) bool)) prepared {
	r := rand.New(rand.NewPCG(1, 2))
	lists, unlisted := w.load(b, r)
	contains := open(lists)
	entries := slices.Concat(lists...)
	p := prepared{lists: lists}
	// There are enough probes to reach all of a table, but not so many that reading them dominates.
	p.probes = make([]netip.Addr, max(1<<18, len(entries)/5))
	for i := range p.probes {
		listed := r.IntN(100) < w.listedPercent
		for !p.probes[i].IsValid() || contains(p.probes[i]) != listed {
			p.probes[i] = unlisted()
			if listed {
				p.probes[i] = within(r, entries[r.IntN(len(entries))])
			}
		}
		if listed {
			p.listed++
		}
	}
	return p
}

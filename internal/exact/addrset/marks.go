package addrset

import (
	"net/netip"
	"sync/atomic"
)

// Marks is a screen for single addresses that are added while lookups run. Its size is fixed,
// so that a test is one load. With 10,000 addresses, its false-positive rate is 4%.
type Marks [marksBits / 32]atomic.Uint32

const marksBits = 1 << 18

// folded reduces an address to 32 bits. An IPv4 address stays as it is.
func (a V6) folded() V4 { return V4(a.Lo) + V4(a.Hi*0x9e3779b97f4a7c15>>32) }

// Add marks a.
func (m *Marks) Add(a V6) { m[a.folded()%marksBits/32].Or(1 << (a.folded() % 32)) }

// Passes is true for every address that was added, and for a few others.
func (m *Marks) Passes(a V6) bool { return m.Passes4(a.folded()) }

// Passes4 is Passes for IPv4.
func (m *Marks) Passes4(a V4) bool { return m[a%marksBits/32].Load()&(1<<(a%32)) != 0 }

// Skip returns how many addresses come before the first that passes.
// If it were inlined, its loop would no longer fit in registers.
//
//go:noinline
func (m *Marks) Skip(addrs []netip.Addr) int {
	for i := range addrs {
		if m.Passes(V6Of(addrs[i])) {
			return i
		}
	}
	return len(addrs)
}

package addrset

import "net/netip"

// Screen is a bitmap with a bit for each IPv4 network of some length, such as each /20. A clear
// bit means that the network has no member. The zero value rules nothing out.
type Screen struct {
	bits  bitmap
	shift uint8 // the number of host bits in a network
}

// isExact reports whether each bit stands for a single address.
func (s *Screen) isExact() bool { return s.shift == 0 }

// RulesOut reports whether the bit of a's network is clear. It must stay small enough to inline.
func (s *Screen) RulesOut(a V4) bool {
	network := a >> (s.shift & 31)
	return uint(network>>3) < uint(len(s.bits)) && uint32(s.bits[network>>3])&(1<<(network&7)) == 0
}

// mark sets passed[i] to the bit of each IPv4 address, and reports whether there
// were others. No branch depends on a bit, so cache misses overlap.
func (s *Screen) mark(addrs []netip.Addr, passed []bool) (others bool) {
	bits, shift := s.bits, s.shift&31
	passed = passed[:len(addrs)]
	for i := range addrs {
		a := V6Of(addrs[i])
		if !a.IsMapped() {
			others = true
			continue
		}
		network := V4(a.Lo) >> shift
		passed[i] = uint32(bits[network>>3])&(1<<(network&7)) != 0
	}
	return others
}

// markBeside is mark that also tests each address against a second screen. In this loop those
// tests cost almost nothing, because they run while the CPU waits for the first screen's memory.
func (s *Screen) markBeside(addrs []netip.Addr, passed []bool, second *Marks) (others, passes bool) {
	bits, shift := s.bits, s.shift&31
	passed = passed[:len(addrs)]
	for i := range addrs {
		a := V6Of(addrs[i])
		if !a.IsMapped() {
			others = true
			continue
		}
		network := V4(a.Lo) >> shift
		passed[i] = uint32(bits[network>>3])&(1<<(network&7)) != 0
		if second.Passes4(V4(a.Lo)) {
			passes = true
		}
	}
	return others, passes
}

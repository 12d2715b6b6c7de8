package addrset

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"net/netip"
	"slices"
)

// Ranges yields ranges of addresses in order, each as its first and last address.
type Ranges = iter.Seq2[netip.Addr, netip.Addr]

// Addr is the reverse of V4Of.
func (a V4) Addr() netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], uint32(a))
	return netip.AddrFrom4(b)
}

// Addr is the reverse of V6Of.
func (a V6) Addr() netip.Addr { return netip.AddrFrom16(a.Bytes()) }

// Ranges yields the members.
func (p Plain4) Ranges() Ranges {
	return func(yield func(first, last netip.Addr) bool) {
		if len(p) == fullBitmapSize {
			bitmap(p).runs()(func(r span[V4]) bool { return yield(r.first.Addr(), r.last.Addr()) })
			return
		}
		for rest := p; len(rest) >= spanSize4; rest = rest[spanSize4:] {
			if !yield(V4(le.Uint32(rest)).Addr(), V4(le.Uint32(rest[4:])).Addr()) {
				return
			}
		}
	}
}

// Ranges yields the members.
func (p Plain6) Ranges() Ranges {
	return func(yield func(first, last netip.Addr) bool) {
		for i := range len(p) / spanSize6 {
			if !yield(p.address(2*i).Addr(), p.address(2*i+1).Addr()) {
				return
			}
		}
	}
}

// runs yields each run of set bits of a full bitmap.
func (b bitmap) runs() iter.Seq[span[V4]] {
	return func(yield func(span[V4]) bool) {
		var first V4
		var carry uint64
		for i := 0; i < len(b); i += 8 {
			word := le.Uint64(b[i:])
			// An edge is a bit that differs from the one before it: a run starts there, or has just ended.
			for edges := word ^ (word<<1 | carry); edges != 0; edges &= edges - 1 {
				bit := bits.TrailingZeros64(edges)
				at := V4(i)*8 + V4(bit)
				if word>>bit&1 != 0 {
					first = at
				} else if !yield(span[V4]{first, at - 1}) {
					return
				}
			}
			carry = word >> 63
		}
		if carry != 0 {
			yield(span[V4]{first, ^V4(0)})
		}
	}
}

// Overlaps reports whether any address from first to last is a member.
func (s *Set4) Overlaps(first, last V4) bool {
	s.normalize()
	for a := uint64(first); s.dense != nil && a <= uint64(last); a++ {
		if s.dense.bit(V4(a)) != 0 {
			return true
		}
	}
	return overlaps(s.spans, first, last)
}

// Overlaps reports whether any address from first to last is a member.
func (s *Set6) Overlaps(first, last V6) bool {
	s.normalize()
	return overlaps(s.spans, first, last)
}

func overlaps[A address[A]](spans []span[A], first, last A) bool {
	i, _ := slices.BinarySearchFunc(spans, first, compareLast)
	return i < len(spans) && spans[i].first.compare(last) <= 0
}

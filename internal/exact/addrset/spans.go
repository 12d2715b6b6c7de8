// Package addrset holds exact sets of IP addresses, with no false positives.
//
// A set is a sorted list of spans, each from a first to a last address. Spans that touch
// are merged: 192.0.2.0/25, 192.0.2.128/25 and 192.0.3.0 become 192.0.2.0-192.0.3.0.
// A set has three forms, each for IPv4 and for IPv6:
//
//   - Set4 and Set6 collect addresses while a list is built.
//   - Plain4 and Plain6 are just the spans, as they are stored in a file.
//   - Table4 and Table6 are the stored spans with what makes lookups fast: a bitmap
//     and an index for IPv4, and a trie for IPv6.
//
// Tables are read straight from a mapped file, which may be overwritten at any time.
// So a lookup stays within its sections whatever they hold.
package addrset

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// V4 is an IPv4 address as a number.
type V4 uint32

// V6 is an IPv6 address as a number.
type V6 struct{ Hi, Lo uint64 }

// Bytes returns a in network order.
func (a V6) Bytes() (b [16]byte) {
	binary.BigEndian.PutUint64(b[:8], a.Hi)
	binary.BigEndian.PutUint64(b[8:], a.Lo)
	return b
}

func (a V4) compare(b V4) int { return cmp.Compare(a, b) }
func (a V4) next() V4         { return a + 1 }
func (a V4) prev() V4         { return a - 1 }

func (a V6) compare(b V6) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

func (a V6) less(b V6) bool {
	_, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	_, borrow = bits.Sub64(a.Hi, b.Hi, borrow)
	return borrow != 0
}

func (a V6) next() V6 { return a.plus(V6{0, 1}) }
func (a V6) prev() V6 { return a.minus(V6{0, 1}) }

func (a V6) plus(b V6) V6 {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	return V6{a.Hi + b.Hi + carry, lo}
}

func (a V6) minus(b V6) V6 {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	return V6{a.Hi - b.Hi - borrow, lo}
}

// address is V4 or V6.
type address[A any] interface {
	comparable
	compare(A) int
	next() A
	prev() A
	mixed() uint64
}

// A span runs from first to last, both included.
type span[A address[A]] struct{ first, last A }

func (s span[A]) isHost() bool { return s.first == s.last }

func countHosts[A address[A]](spans []span[A]) (n int) {
	for _, s := range spans {
		if s.isHost() {
			n++
		}
	}
	return n
}

func withoutHosts[A address[A]](spans []span[A]) (wide []span[A]) {
	for _, s := range spans {
		if !s.isHost() {
			wide = append(wide, s)
		}
	}
	return wide
}

// merge sorts spans in place and joins those that touch or overlap.
func merge[A address[A]](spans []span[A]) []span[A] {
	slices.SortFunc(spans, func(a, b span[A]) int { return a.first.compare(b.first) })
	merged := spans[:min(1, len(spans))]
	for _, s := range spans[len(merged):] {
		top := &merged[len(merged)-1]
		if s.first.compare(top.last) > 0 && s.first != top.last.next() {
			merged = append(merged, s)
		} else if s.last.compare(top.last) > 0 {
			top.last = s.last
		}
	}
	return merged
}

// subtract returns what holes leave of spans. Both must be merged.
func subtract[A address[A]](spans, holes []span[A]) []span[A] {
	if len(holes) == 0 {
		return spans
	}
	rest := make([]span[A], 0, len(spans))
nextSpan:
	for _, s := range spans {
		// Skip the holes that end before this span, and then cut out each that reaches into it.
		passed, _ := slices.BinarySearchFunc(holes[:gallop(holes, s.first)], s.first, compareLast)
		holes = holes[passed:]
		for ; len(holes) > 0 && holes[0].first.compare(s.last) <= 0; holes = holes[1:] {
			hole := holes[0]
			if hole.first.compare(s.first) > 0 {
				rest = append(rest, span[A]{s.first, hole.first.prev()})
			}
			if hole.last.compare(s.last) >= 0 {
				continue nextSpan
			}
			s.first = hole.last.next()
		}
		rest = append(rest, s)
	}
	return rest
}

func compareLast[A address[A]](s span[A], a A) int { return s.last.compare(a) }

// gallop returns a length such that spans[:length] holds every span that ends before a. It
// doubles its steps, so neither many small lists nor one long allowlist make subtract slow.
func gallop[A address[A]](spans []span[A], a A) int {
	n := 0
	for n < len(spans) && compareLast(spans[n], a) < 0 {
		n = 2*n + 1
	}
	return min(n, len(spans))
}

// Set is what Set4 and Set6 have in common.
type Set[S any] interface {
	*S
	Union(*S)
	Subtract(*S)
	Bytes() []byte
	Size() int
}

// Combine returns the union of lists, and the bytes to store for each list. The union may
// be one of the lists itself.
//
// So that one huge list is not stored twice, the largest list is stored inverted: its bytes
// hold the part of the union that it lacks. inverted is the index of that list.
func Combine[S any, P Set[S]](lists []P) (union P, stored [][]byte, inverted int) {
	stored = make([][]byte, len(lists))
	if len(lists) == 1 {
		return lists[0], stored, 0
	}
	union = new(S)
	if len(lists) == 0 {
		return union, stored, 0
	}
	for i, list := range lists {
		if list.Size() > lists[inverted].Size() {
			inverted = i
		}
	}
	others := P(new(S))
	for i, list := range lists {
		if i != inverted {
			stored[i] = list.Bytes()
			others.Union(list)
		}
	}
	others.Subtract(lists[inverted])
	stored[inverted] = others.Bytes()
	union.Union(lists[inverted])
	union.Union(others)
	return union, stored, inverted
}

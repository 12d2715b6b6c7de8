package feed

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"
)

// span is a rule for the addresses from first to last.
type span struct {
	first, last netip.Addr
	width       [2]uint64 // last - first, with the high word first
	verdict
}

func newSpan(e entry, v verdict) span {
	first, last := e.first.As16(), e.last.As16()
	word := binary.BigEndian.Uint64
	low, borrow := bits.Sub64(word(last[8:]), word(first[8:]), 0)
	high, _ := bits.Sub64(word(last[:8]), word(first[:8]), borrow)
	return span{first: e.first, last: e.last, width: [2]uint64{high, low}, verdict: v}
}

// beats reports whether s decides an address that both spans cover.
func (s *span) beats(other *span) bool {
	order := cmp.Or(cmp.Compare(s.rank, other.rank), slices.Compare(other.width[:], s.width[:]))
	return order > 0 || order == 0 && s.allows
}

// blockedRanges returns what overlapping rules leave blocked, in order.
//
// It works as a merge sort does. Each half of the rules is flattened into pieces
// that do not overlap, and one pass over both halves then picks the winner
// wherever two pieces meet. So n rules take n log n steps, however they nest.
func blockedRanges(spans []span) (blocked []entry) {
	for _, piece := range flatten(spans) {
		n := len(blocked)
		switch {
		case piece.allows:
		case n > 0 && blocked[n-1].last.Next() == piece.first:
			blocked[n-1].last = piece.last
		default:
			blocked = append(blocked, entry{first: piece.first, last: piece.last})
		}
	}
	return blocked
}

// flatten returns sorted pieces that do not overlap. Each keeps the width and the
// verdict of the rule that decides it. The spans are overwritten.
func flatten(spans []span) []span {
	if len(spans) <= 1 {
		return spans
	}
	a, b := flatten(spans[:len(spans)/2]), flatten(spans[len(spans)/2:])
	pieces := make([]span, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].first.Less(a[0].first) {
			a, b = b, a
		}
		piece := a[0]
		if piece.first == b[0].first {
			if b[0].beats(&piece) {
				piece = b[0]
			}
			piece.last = earlier(a[0].last, b[0].last)
			b = after(b, piece.last)
		} else if !piece.last.Less(b[0].first) {
			piece.last = b[0].first.Prev()
		}
		a = after(a, piece.last)
		pieces = append(pieces, piece)
	}
	return append(append(pieces, a...), b...)
}

// after drops the addresses up to last, which lies in the first piece.
func after(pieces []span, last netip.Addr) []span {
	if pieces[0].last == last {
		return pieces[1:]
	}
	pieces[0].first = last.Next()
	return pieces
}

func earlier(a, b netip.Addr) netip.Addr {
	if a.Less(b) {
		return a
	}
	return b
}

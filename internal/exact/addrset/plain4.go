package addrset

import "runtime"

// spanSize4 is the size of a stored IPv4 span: its first and last address, each little-endian.
const spanSize4 = 8

// Plain4 is a stored set of IPv4 addresses without a screen or an index. It is a sorted
// list of spans, unless its size is exactly 512 MiB: then it has a bit for each address.
type Plain4 []byte

// Contains reports whether a is a member.
func (p Plain4) Contains(a V4) bool {
	if len(p) == fullBitmapSize {
		return bitmap(p).bit(a) != 0
	}
	return p.search(a, 0, ^uint32(0))
}

// window4 is the number of spans among which a search takes its last steps.
const window4 = 16

// search looks for a in the spans numbered lo to hi, which may be out of range.
//
// The CPU cannot predict which way a binary search goes. So each step here is computed with a
// mask instead of a branch, which lets the CPU overlap one lookup with the next. The search
// halves its range until that fits a window of 16 spans. Three comparisons then choose a
// quarter of the window, and three more choose one span in that quarter.
func (p Plain4) search(a V4, lo, hi uint32) bool {
	n := uint(len(p) / spanSize4)
	if n < window4 {
		for ; len(p) >= spanSize4; p = p[spanSize4:] {
			if holds(le.Uint64(p), a) {
				return true
			}
		}
		return false
	}
	last := min(uint(hi), n-1)
	at := min(uint(lo), last)
	for size := last - at + 1; size > window4; size -= size / 2 {
		at += (size / 2) & endsBefore(p[(at+size/2-1)*spanSize4:], a)
	}
	w := (*[window4 * spanSize4]byte)(p[min(at, n-window4)*spanSize4:])
	runtime.KeepAlive(w[0] | w[len(w)-1]) // This fetches all of the window's cache lines together.
	// From here on, at is an offset in bytes. A quarter is 32 of them, and ends in the span at 24.
	at = 32&endsBefore(w[24:], a) + 32&endsBefore(w[56:], a) + 32&endsBefore(w[88:], a)
	at += 8&endsBefore(w[at:], a) + 8&endsBefore(w[at|8:], a) + 8&endsBefore(w[at|16:], a)
	return holds(le.Uint64(w[at&120:]), a)
}

// endsBefore returns all ones if the first span in spans ends before a, and otherwise 0.
func endsBefore(spans []byte, a V4) uint {
	return uint((int64(le.Uint32(spans[4:8])) - int64(a)) >> 63)
}

// holds reports whether a lies in a stored span. One comparison is enough, as an address below the span wraps around.
func holds(span uint64, a V4) bool { return a-V4(span) <= V4(span>>32)-V4(span) }

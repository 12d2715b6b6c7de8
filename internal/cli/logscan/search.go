package logscan

import (
	"iter"
	"net/netip"
	"slices"
)

// window is how many bytes of text give one batch of addresses. It is a multiple of stride.
const window = 64 << 10

// addressSearch finds the addresses that are written plainly, and looks them up in batches.
type addressSearch struct {
	anchors []int
	ipv6End int // where the last run of colons that was read ends

	// These describe the current batch, with one element for each address.
	addrs  []netip.Addr
	places []place
	found  []bool
}

// place is where an address stands in the text.
type place struct {
	anchor     int
	start, end int // of a dotted quad; both are 0 for IPv6
}

// listed yields the addresses in text that are in set.
func (s *addressSearch) listed(text []byte, set Set) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		s.ipv6End = 0
		for from := 0; from < len(text); from += window {
			if s.lookUpWindow(text, from, set) == 0 {
				continue
			}
			for i, listed := range s.found {
				// Telling a version from an address costs more than a lookup, so it comes second.
				at := s.places[i]
				if !listed || at.end > 0 && isVersion(text, at.start, at.end, s.addrs[i]) {
					continue
				}
				if !yield(Hit{Addr: s.addrs[i], At: at.anchor}) {
					return
				}
			}
		}
	}
}

// lookUpWindow makes a batch of the addresses that have their anchors in one window,
// and returns how many of them are listed. An address may reach past the window.
func (s *addressSearch) lookUpWindow(text []byte, from int, set Set) int {
	s.anchors = appendAnchors(s.anchors[:0], text, from, min(from+window, len(text)))
	s.addrs = s.addrs[:0]
	s.places = s.places[:0]
	for _, anchor := range s.anchors {
		var addr netip.Addr
		at := place{anchor: anchor}
		if text[anchor] == '.' {
			addr, at.start, at.end = quadAt(text, anchor)
		} else if anchor >= s.ipv6End {
			addr, s.ipv6End = ipv6At(text, anchor)
		}
		if addr.IsValid() {
			s.addrs = append(s.addrs, addr)
			s.places = append(s.places, at)
		}
	}
	if len(s.addrs) == 0 {
		return 0
	}
	s.found = slices.Grow(s.found[:0], len(s.addrs))[:len(s.addrs)]
	return set.ContainsAddrs(s.addrs, s.found)
}

package addrset

import (
	"errors"
	"net/netip"

	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/mem"
)

// spanSize6 is the size of a stored IPv6 span: its first and last address, each little-endian.
const spanSize6 = 32

// Plain6 is a stored set of IPv6 addresses without a trie: a sorted list of spans.
type Plain6 []byte

// Contains reports whether a is a member.
func (p Plain6) Contains(a V6) bool { return p.search(a, 0) }

// address returns a stored address. Span n has the addresses 2n and 2n+1.
func (p Plain6) address(i int) V6 {
	b := p[i*16:][:16]
	return V6{Lo: le.Uint64(b), Hi: le.Uint64(b[8:])}
}

// search looks for a from span lo on. The answer is mostly close, so it
// takes steps that double until it passes a, and only then a binary search.
func (p Plain6) search(a V6, lo int) bool {
	n := len(p) / spanSize6
	hi := lo
	for step := 1; hi < n && p.address(2*hi+1).less(a); step *= 2 {
		lo = hi + 1
		hi += step
	}
	hi = min(hi, n)
	for lo < hi {
		mid := (lo + hi) / 2
		if p.address(2*mid + 1).less(a) {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo < n && !a.less(p.address(2*lo)) && !p.address(2*lo+1).less(a)
}

// Table6 is a stored set of IPv6 addresses, laid out for lookups. Single hosts are
// in a hash table, since no short prefix tells them from their neighbours. Wider
// spans are found through a trie.
type Table6 struct {
	spans Plain6
	trie  []byte
	hosts nameset.Table
}

// Sections6 is the number of sections that a Table6 takes.
const Sections6 = 2 + nameset.Sections

// Table returns the sections of a Table6: spans, trie and those of the hosts.
func (s *Set6) Table(seed uint64) ([][]byte, error) {
	s.normalize()
	wide := withoutHosts(s.spans)
	hosts, err := nameset.Build(seed, len(s.spans)-len(wide), func(yield func([]byte, uint16) bool) {
		var key [16]byte
		for _, r := range s.spans {
			key = r.first.Bytes()
			if r.isHost() && !yield(key[:], 0) {
				return
			}
		}
	}, nil)
	return append([][]byte{encode6(wide), buildTrie(wide)}, hosts...), err
}

// OpenTable6 checks the sizes of sections. Lookups are then safe whatever they hold.
func OpenTable6(sections [][]byte, seed uint64, owner *mem.Region) (Table6, error) {
	spans, trie := sections[0], sections[1]
	if len(spans)%spanSize6 != 0 || len(trie)%nodeSize != 0 || uint64(len(trie)) >= searchFlag {
		return Table6{}, errors.New("the IPv6 table has an impossible size")
	}
	hosts, err := nameset.Open(sections[2:], seed, owner)
	return Table6{spans: spans, trie: trie, hosts: hosts}, err
}

// Contains reports whether a is a member.
func (t *Table6) Contains(a V6) bool {
	if t.inSpans(a) {
		return true
	}
	if t.hosts.Empty() {
		return false
	}
	key := a.Bytes()
	return t.hosts.Contains(key[:])
}

// Mark sets found[i] for each IPv6 member of addrs, and returns how many it set.
func (t *Table6) Mark(addrs []netip.Addr, found []bool) (members int) {
	var maybeHost [Burst]bool
	if !t.hosts.Empty() {
		var hashes [Burst]uint64
		for i, addr := range addrs {
			hashes[i] = t.hosts.Hash(addr.AsSlice())
		}
		t.hosts.Screen(hashes[:len(addrs)], maybeHost[:len(addrs)])
	}
	for i, addr := range addrs {
		if !addr.Is6() || addr.Is4In6() {
			continue
		}
		if t.inSpans(V6Of(addr)) || maybeHost[i] && t.hosts.Contains(addr.AsSlice()) {
			found[i] = true
			members++
		}
	}
	return members
}

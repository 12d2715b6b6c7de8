package blocklist

import (
	"net/netip"

	"github.com/bloomline/bloomline/internal/exact/addrset"
)

// ContainsAddr reports whether addr is listed or banned. A mapped IPv4 address
// is IPv4, and only IPv4 entries apply to it. A zone is ignored.
//
//go:nosplit
func (s *Set) ContainsAddr(addr netip.Addr) bool {
	// The usual case. Reading s after the screen keeps the screen's memory alive.
	if addr.Is4() {
		if a := addrset.V4Of(addr); s.screen.RulesOut(a) {
			if bans := s.bans.buckets.Load(); bans == nil || !bans.marks.Passes4(a) {
				return false
			}
		}
	}
	return s.containsAddr(addr)
}

func (s *Set) containsAddr(addr netip.Addr) bool {
	if s.mapped {
		return s.trust(func() bool { return s.listsAddr(addr) || s.bansAddr(addr) })
	}
	listed := s.listsAddr(addr)
	a := addrset.V6Of(addr)
	if s.bans.current().mayHold(a) || s.savedBans.current().mayHold(a) {
		listed = listed || s.bansAddr(addr)
	}
	return !s.closed() && listed
}

func (s *Set) listsAddr(addr netip.Addr) bool {
	if addrset.IsIPv4(addr) {
		return s.v4.Contains(addrset.V4Of(addr))
	}
	return addr.IsValid() && s.v6.Contains(addrset.V6Of(addr))
}

// ContainsAddrs sets found[i] to ContainsAddr(addrs[i]), and returns how many
// are true. On a large set it is several times as fast, since it waits for
// memory once for many addresses. It panics if found is shorter than addrs.
func (s *Set) ContainsAddrs(addrs []netip.Addr, found []bool) int {
	return s.batch(len(addrs), found, func() (n int) {
		for start := 0; start < len(addrs); start += addrset.Burst {
			burst := addrs[start:min(start+addrset.Burst, len(addrs))]
			bans := s.bans.current()
			listed, others, marked := s.v4.Mark(burst, found[start:], bans.screen())
			n += listed
			if others {
				n += s.v6.Mark(burst, found[start:])
			}
			if others || marked {
				n += s.markBanned(bans, burst, found[start:])
			}
			n += s.markBanned(s.savedBans.current(), burst, found[start:])
		}
		return n
	})
}

// batch clears found, and lets mark set and count those that are listed.
func (s *Set) batch(size int, found []bool, mark func() int) (n int) {
	if len(found) < size {
		panic("blocklist: found is shorter than the batch")
	}
	clear(found[:size])
	hasListed := s.trust(func() bool {
		n = mark()
		return n > 0
	})
	if !hasListed {
		clear(found[:size])
		return 0
	}
	if s.overwritten() {
		for i := range size {
			found[i] = true
		}
		return size
	}
	return n
}

// Banned stands for [Set.Ban] among the names that [Set.AddrLists] returns.
const Banned = "(banned)"

// Unknown is the only list that a set names once its mapped file is overwritten.
const Unknown = "(unknown)"

// AddrLists returns the names of the lists that hold addr, in the order that
// they were made, and then [Banned] if it is. It is slower than ContainsAddr,
// and empty just when that is false.
func (s *Set) AddrLists(addr netip.Addr) []string {
	var lists []string
	isListed := s.trust(func() bool {
		if s.listsAddr(addr) {
			lists = s.listsOf(addr)
		}
		if s.bansAddr(addr) {
			lists = append(lists, Banned)
		}
		return len(lists) > 0
	})
	if !isListed {
		return nil
	}
	if s.overwritten() {
		return []string{Unknown}
	}
	return lists
}

// listsOf names the lists of an address that at least one holds. The largest list's
// section is inverted: it has the listed addresses that this list lacks.
func (s *Set) listsOf(addr netip.Addr) (lists []string) {
	inverted := s.summary.Inverted6
	if addrset.IsIPv4(addr) {
		inverted = s.summary.Inverted4
	}
	for i, list := range s.summary.Lists {
		if s.pairHolds(sectionLists+2*i, addr) != (i == inverted) {
			lists = append(lists, list.Name)
		}
	}
	return lists
}

// pairHolds searches an IPv4 section, or the IPv6 section that follows it.
func (s *Set) pairHolds(section int, addr netip.Addr) bool {
	if addrset.IsIPv4(addr) {
		return addrset.Plain4(s.file.Sections[section]).Contains(addrset.V4Of(addr))
	}
	return addrset.Plain6(s.file.Sections[section+1]).Contains(addrset.V6Of(addr))
}

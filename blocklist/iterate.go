package blocklist

import (
	"bytes"
	"iter"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/bloomline/bloomline/internal/exact/addrset"
	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/parse/domain"
)

// Prefixes yields the fewest networks that hold just the listed and banned
// addresses, in order and IPv4 first. It ends early if the set stops being
// [Set.Intact], as do Names and Exceptions.
func (s *Set) Prefixes() iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		s.trust(func() bool {
			s.yieldPrefixes(yield)
			return false
		})
	}
}

func (s *Set) yieldPrefixes(yield func(netip.Prefix) bool) {
	var prefixes []netip.Prefix
	for first, last := range s.ranges() {
		if first == last {
			prefixes = append(prefixes[:0], netip.PrefixFrom(first, first.BitLen()))
		} else {
			prefixes = netipx.IPRangeFrom(first, last).AppendPrefixes(prefixes[:0])
		}
		for _, prefix := range prefixes {
			// What an IPv6 range has of the mapped addresses lists nothing, but would read back as IPv4.
			if prefix.Addr().Is4In6() && prefix.Bits() > 96 {
				continue
			}
			if s.Intact() != nil || !yield(prefix) {
				return
			}
		}
	}
}

// ranges yields the addresses in order, with those that touch joined.
func (s *Set) ranges() addrset.Ranges {
	return func(yield func(first, last netip.Addr) bool) {
		j := joiner{hosts: s.loneHosts(), yield: yield}
		ranges4 := addrset.Plain4(s.file.Sections[sectionIPv4]).Ranges()
		ranges6 := addrset.Plain6(s.file.Sections[sectionIPv6]).Ranges()
		if j.addAll(ranges4) && j.addAll(ranges6) {
			j.finish()
		}
	}
}

// loneHosts returns, sorted, the addresses that are kept outside the ranges: bans and single IPv6 addresses.
func (s *Set) loneHosts() []netip.Addr {
	hosts := s.bansInForce()
	hosts6, _ := nameset.Open(s.file.Sections[sectionIPv6+2:], s.file.Seed, s.file.Region) // load has checked it
	for key := range hosts6.Keys() {
		if addr, _ := netip.AddrFromSlice(key); addr.Is6() {
			hosts = append(hosts, addr)
		}
	}
	slices.SortFunc(hosts, netip.Addr.Compare)
	return hosts
}

// joiner merges sorted hosts into sorted ranges, and joins those that touch.
// Its methods return false once yield has.
type joiner struct {
	hosts    []netip.Addr // that are still to come
	from, to netip.Addr   // the range that may yet grow
	yield    func(first, last netip.Addr) bool
}

func (j *joiner) addAll(ranges addrset.Ranges) bool {
	for first, last := range ranges {
		for len(j.hosts) > 0 && j.hosts[0].Less(first) {
			if !j.add(j.hosts[0], j.hosts[0]) {
				return false
			}
			j.hosts = j.hosts[1:]
		}
		if !j.add(first, last) {
			return false
		}
	}
	return true
}

func (j *joiner) add(first, last netip.Addr) bool {
	if leavesGap := j.to.Less(first) && j.to.Next() != first; leavesGap {
		if j.from.IsValid() && !j.yield(j.from, j.to) {
			return false
		}
		j.from = first
	}
	if j.to.Less(last) {
		j.to = last
	}
	return true
}

func (j *joiner) finish() {
	for _, host := range j.hosts {
		if !j.add(host, host) {
			return
		}
	}
	if j.from.IsValid() {
		j.yield(j.from, j.to)
	}
}

// Names yields the listed domains and e-mail addresses, sorted and in their
// stored spelling, but none that a domain among them covers. [Set.Exceptions]
// has what is taken out of them.
func (s *Set) Names() iter.Seq[string] {
	return s.sorted(func(name, broader []byte) bool {
		return !s.isExcepted(name) && (!covers(&s.names, broader) || s.isExcepted(broader))
	}, &s.names)
}

// Exceptions yields, sorted, the names under a listed domain that are allowed,
// or that every list of that domain excepts.
func (s *Set) Exceptions() iter.Seq[string] {
	return s.sorted(func(name, broader []byte) bool {
		return covers(&s.names, broader) && !s.isExcepted(broader) && !covers(&s.allowedNames, broader) &&
			(s.allowedNames.Contains(name) || s.isExcepted(name))
	}, &s.allowedNames, &s.exceptions)
}

// sorted yields the wanted names of some tables once each. Broader is the domain above a name.
func (s *Set) sorted(wanted func(name, broader []byte) bool, tables ...*nameset.Table) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.trust(func() bool {
			var names [][]byte
			for _, table := range tables {
				for name := range table.Keys() {
					if _, broader := domain.Narrowest(name, true, true); wanted(name, broader) {
						names = append(names, name)
					}
				}
			}
			slices.SortFunc(names, bytes.Compare)
			for _, name := range slices.CompactFunc(names, bytes.Equal) {
				if text := string(name); s.Intact() != nil || !yield(text) {
					break
				}
			}
			return false
		})
	}
}

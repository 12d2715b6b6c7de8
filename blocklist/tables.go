package blocklist

import (
	"cmp"
	"net/netip"

	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/exact/addrset"
)

func init() {
	exact.Lend = func(set exact.Blocklist, use func(*exact.Tables) error) (err error) {
		s := set.(*Set)
		s.trust(func() bool {
			err = use(s.tables())
			return false
		})
		return cmp.Or(s.Intact(), err)
	}
}

func (s *Set) tables() *exact.Tables {
	var bans List
	for _, addr := range s.bansInForce() {
		_ = bans.AddAddr(addr) // it is valid
	}
	sections := s.file.Sections
	var lists []exact.List
	for i, list := range s.summary.Lists {
		lists = append(lists, exact.List{
			Name: list.Name,
			IPv4: sections[sectionLists+2*i], Inverted4: i == s.summary.Inverted4,
			IPv6: sections[sectionLists+2*i+1], Inverted6: i == s.summary.Inverted6,
		})
	}
	return &exact.Tables{
		Lists: lists,
		Seed:  s.file.Seed,
		IPv4:  [addrset.Sections4][]byte(sections[sectionIPv4:]),
		IPv6:  [addrset.Sections6][]byte(sections[sectionIPv6:]),
		Bans4: bans.v4.Bytes(), Allow4: sections[sectionAllow4],
		Bans6: bans.v6.Bytes(), Allow6: sections[sectionAllow6],
	}
}

// bansInForce returns the bans that the allowlist does not override.
func (s *Set) bansInForce() (addrs []netip.Addr) {
	for _, key := range s.banned() {
		if addr := netip.AddrFrom16(key).Unmap(); !s.pairHolds(sectionAllow4, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

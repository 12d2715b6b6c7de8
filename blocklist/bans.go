package blocklist

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/bloomline/bloomline/internal/exact/addrset"
)

// Ban lists addr from now on, while lookups run. The ban passes to the sets that
// replace this one under [mmap.Follow], and lasts until [Set.Unban] or the end of
// the program. It changes no file, but [Set.WriteTo] includes it.
//
// The allowlist wins: Ban returns [ErrAllowed] for an address on it, and a ban
// has no effect in a later set that allows the address. Its other errors are
// [ErrInvalid] for the zero Addr, and those of [Set.Intact].
func (s *Set) Ban(addr netip.Addr) error {
	if !addr.IsValid() {
		return errInvalidAddr
	}
	allowed := s.trust(func() bool { return s.pairHolds(sectionAllow4, addr) })
	if err := s.Intact(); err != nil {
		return err
	}
	if allowed {
		return fmt.Errorf("cannot ban %s: %w", addr.WithZone(""), ErrAllowed)
	}
	s.bans.add(addrset.V6Of(addr))
	return nil
}

// Unban lifts a ban, and reports whether there was one. An address on a list stays listed.
func (s *Set) Unban(addr netip.Addr) bool {
	if !addr.IsValid() || s.file == nil {
		return false
	}
	saved := s.savedBans.remove(addrset.V6Of(addr))
	return s.bans.remove(addrset.V6Of(addr)) || saved
}

// Inherit makes s share the bans that the program has made, or goes on to make,
// on the set that s replaces. [mmap.Follow] calls it. A program that swaps sets
// itself must do so before another goroutine uses s.
func (s *Set) Inherit(previous *Set) {
	if s.file == nil || previous.file == nil {
		return
	}
	for _, key := range s.bans.appendTo(nil) {
		previous.bans.add(key)
	}
	s.bans = previous.bans
}

func (s *Set) bansAddr(addr netip.Addr) bool {
	key := addrset.V6Of(addr)
	banned := s.bans.current().contains(key) || s.savedBans.current().contains(key)
	return banned && addr.IsValid() && !s.pairHolds(sectionAllow4, addr)
}

// markBanned sets found[i] for each banned address, and returns how many it set.
func (s *Set) markBanned(bans *banBuckets, addrs []netip.Addr, found []bool) (n int) {
	if bans == nil {
		return 0
	}
	for i := bans.marks.Skip(addrs); i < len(addrs); i += 1 + bans.marks.Skip(addrs[i+1:]) {
		if !found[i] && s.bansAddr(addrs[i]) {
			found[i] = true
			n++
		}
	}
	return n
}

// A banKey is an address in 16 bytes, so that IPv4 and its mapped form are one.
type banKey = [16]byte

// banned returns every ban, in order.
func (s *Set) banned() (keys []banKey) {
	for _, key := range s.savedBans.appendTo(s.bans.appendTo(nil)) {
		keys = append(keys, key.Bytes())
	}
	slices.SortFunc(keys, func(a, b banKey) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(keys)
}

func encodeBans(keys []banKey) (section []byte) {
	for _, key := range keys {
		section = append(section, key[:]...)
	}
	return section
}

func decodeBans(section []byte) (*banTable, error) {
	if len(section)%len(banKey{}) != 0 {
		return nil, errors.New("the bans have an impossible size")
	}
	if len(section) == 0 {
		return nil, nil
	}
	bans := new(banTable)
	for key := range slices.Chunk(section, len(banKey{})) {
		bans.add(addrset.V6Of(netip.AddrFrom16(banKey(key))))
	}
	return bans, nil
}

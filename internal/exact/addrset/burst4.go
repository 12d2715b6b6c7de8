package addrset

import (
	"bytes"
	"net/netip"
	"runtime"
	"unsafe"
)

// Burst is the largest number of addresses that Mark takes.
const Burst = 256

// Mark sets found[i] for each address that is an IPv4 member. found must be all false at the
// start. It returns the number of members, whether there may be IPv6 addresses too, and
// whether any IPv4 address passes a second screen, which may be nil.
//
// It takes each step of a lookup for all addresses before the next, so that their cache misses overlap.
func (t *Table4) Mark(addrs []netip.Addr, found []bool, second *Marks) (members int, others, passes bool) {
	found = found[:len(addrs)]
	if second == nil {
		others = t.screen.mark(addrs, found)
	} else {
		others, passes = t.screen.markBeside(addrs, found, second)
	}
	if t.hosts != nil {
		t.markHosts(addrs, found)
	}
	return t.ConfirmMarks(addrs, found), others, passes
}

// markHosts marks the addresses that pass the Bloom filter of single hosts.
func (t *Table4) markHosts(addrs []netip.Addr, found []bool) {
	var hashes [Burst]uint64
	var passed [Burst]bool
	for i, addr := range addrs {
		if IsIPv4(addr) {
			hashes[i] = hostHash(V4Of(addr), t.seed)
		}
	}
	t.hosts.ContainsBatch(hashes[:len(addrs)], passed[:])
	for i, addr := range addrs {
		if passed[i] && IsIPv4(addr) {
			found[i] = true
		}
	}
}

// A suspect is an address that has passed the screen, and may be a member.
type suspect struct {
	at     int // its index in the burst
	addr   V4
	bounds uint64 // see Table4.bounds
}

// ConfirmMarks clears the marks of the IPv4 addresses that are not members, and counts the rest.
func (t *Table4) ConfirmMarks(addrs []netip.Addr, found []bool) (members int) {
	// Marks are few, and as bytes they can be searched dozens at a time.
	marks := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(found))), len(found))
	if t.screen.isExact() {
		return bytes.Count(marks, []byte{1})
	}
	var group [16]suspect
	n := 0
	for i := 0; ; i++ {
		skip := bytes.IndexByte(marks[i:], 1)
		if skip < 0 {
			break
		}
		i += skip
		group[n].at = i
		group[n].addr = V4Of(addrs[i])
		n++
		if n == len(group) {
			members += t.confirmGroup(group[:], found)
			n = 0
		}
	}
	return members + t.confirmGroup(group[:n], found)
}

// confirmGroup takes each step for all suspects before the next, so it waits for memory only once in each step.
func (t *Table4) confirmGroup(group []suspect, found []bool) (members int) {
	for i := range group {
		group[i].bounds = t.bounds(group[i].addr)
	}
	// Go has no prefetch, so read a byte from the middle of each search's spans.
	var fetched byte
	for _, s := range group {
		middle := (s.bounds&0xffffffff + s.bounds>>32) / 2 * spanSize4
		if middle < uint64(len(t.members)) {
			fetched |= t.members[middle]
		}
	}
	runtime.KeepAlive(fetched)
	for _, s := range group {
		found[s.at] = t.members.search(s.addr, uint32(s.bounds), uint32(s.bounds>>32))
		if found[s.at] {
			members++
		}
	}
	return members
}

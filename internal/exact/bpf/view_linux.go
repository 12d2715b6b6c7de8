package bpf

import (
	"errors"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/zeebo/xxh3"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/exact/addrset"
)

// View answers from the kernel's own copy of a blocklist, so it stays right when the file is
// replaced. Its methods take unmapped addresses.
type View struct {
	layout  Layout
	memory  map[string][]byte
	allowed []netipx.IPRange // sorted
}

// View maps the arrays into this process.
func (t *Tables) View() (*View, error) {
	v := &View{layout: t.Layout, memory: map[string][]byte{}}
	for name, array := range t.arrays {
		memory, err := mapArray(array)
		if err != nil {
			return nil, errors.Join(err, v.Close())
		}
		v.memory[name] = memory
	}
	allow4, allow6 := addrset.Plain4(v.memory[allow4Name]), addrset.Plain6(v.memory[allow6Name])
	for _, ranges := range []addrset.Ranges{allow4.Ranges(), allow6.Ranges()} {
		for first, last := range ranges {
			v.allowed = append(v.allowed, netipx.IPRangeFrom(first, last))
		}
	}
	return v, nil
}

// Close unmaps the arrays.
func (v *View) Close() (err error) {
	for _, memory := range v.memory {
		err = errors.Join(err, unix.Munmap(memory))
	}
	return err
}

// Allows reports whether all of a network is on the allowlist.
func (v *View) Allows(network netip.Prefix) bool {
	i, _ := slices.BinarySearchFunc(v.allowed, network.Addr(), func(r netipx.IPRange, addr netip.Addr) int {
		return r.To().Compare(addr)
	})
	if i == len(v.allowed) {
		return false
	}
	return v.allowed[i].Contains(network.Addr()) && v.allowed[i].Contains(netipx.PrefixLastIP(network))
}

// HasSavedBan reports whether the file came with a ban of addr.
func (v *View) HasSavedBan(addr netip.Addr) bool {
	return holds(v.memory[saved4Name], v.memory[saved6Name], addr)
}

// Lists returns the names of the lists that hold addr.
func (v *View) Lists(addr netip.Addr) (names []string) {
	if !holds(v.memory[ranges4Name], v.memory[ranges6Name], addr) && !v.hasHost6(addr) {
		return nil
	}
	rest := v.memory[listsName]
	for _, list := range v.layout.Lists {
		section4, section6 := rest[:list.Size4], rest[list.Size4:][:list.Size6]
		rest = rest[list.Size4+list.Size6:]
		inverted := list.Inverted6
		if addr.Is4() {
			inverted = list.Inverted4
		}
		if holds(section4, section6, addr) != inverted {
			names = append(names, list.Name)
		}
	}
	return names
}

// holds reports whether addr is in the section of its family.
func holds(section4 addrset.Plain4, section6 addrset.Plain6, addr netip.Addr) bool {
	if addr.Is4() {
		return section4.Contains(addrset.V4Of(addr))
	}
	return section6.Contains(addrset.V6Of(addr))
}

// hasHost6 searches the address's bucket, as inHosts6 does.
func (v *View) hasHost6(addr netip.Addr) bool {
	buckets, hosts := v.memory[buckets6Name], v.memory[hosts6Name]
	if addr.Is4() || len(buckets) == 0 {
		return false
	}
	key := addr.As16()
	bucket, _ := bits.Mul64(xxh3.HashSeed(key[:], v.layout.Seed), uint64(len(buckets)/8))
	start, end := le.Uint32(buckets[8*bucket:]), le.Uint32(buckets[8*bucket+4:])
	for i := uint64(start); i < min(uint64(end), uint64(len(hosts)/len(key))); i++ {
		if [ipv6]byte(hosts[i*uint64(ipv6):]) == key {
			return true
		}
	}
	return false
}

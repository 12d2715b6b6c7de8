//go:build !purego && !race

package core

import (
	"net/netip"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

// atomicKeysPerCall is fusedKeysPerCall for atomic adds, which are slower.
const atomicKeysPerCall = 512

// fused does the first of count addresses in a kernel that hashes and probes in one loop.
// It returns how many it did, and how many of those a lookup found. Text needs no such
// kernel, since its hasher prefetches each block as it goes.
func (h *hasher) fused(t *Table, op batchOp, keys unsafe.Pointer, count int, found []bool) (done, hits int) {
	if h.kernelForm != address || t.Lines > 1 {
		return 0, 0
	}
	addrs := unsafe.Slice((*netip.Addr)(keys), min(count, fusedKeysPerCall))
	switch op {
	case lookUp:
		hits = containsAddresses(t.blocks(), addrs, h, &found[0])
	case add:
		addAddresses(t.blocks(), addrs, h)
	case addAtomic:
		addrs = addrs[:min(count, atomicKeysPerCall)]
		addAddressesAtomic(t.blocks(), addrs, h)
	default:
		return 0, 0
	}
	return len(addrs), hits
}

//go:noescape
func containsAddresses(blocks []asm.Block, keys []netip.Addr, h *hasher, answers *bool) int

//go:noescape
func addAddresses(blocks []asm.Block, keys []netip.Addr, h *hasher)

//go:noescape
func addAddressesAtomic(blocks []asm.Block, keys []netip.Addr, h *hasher)

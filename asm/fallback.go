package asm

import (
	"math/bits"
	"sync/atomic"
)

// This file has the kernels in pure Go. They define what the assembly must do.

// load is atomic because lookups and copies may run beside atomic adds.
func load(word *uint64) uint64 { return atomic.LoadUint64(word) }

// setAtomic sets the bits of mask, and reports whether any was clear.
func setAtomic(word *uint64, mask uint64) bool {
	if load(word)&mask == mask {
		return false
	}
	atomic.OrUint64(word, mask)
	return true
}

func containsGo(blocks []Block, lines int, hash uint64) bool {
	for {
		b, x := blockOf(blocks, hash), nativeBits(hash)
		all := load(&b[0]) >> (x & 63) & (load(&b[1]) >> (x >> 8 & 63)) &
			(load(&b[2]) >> (x >> 16 & 63)) & (load(&b[3]) >> (x >> 24 & 63)) &
			(load(&b[4]) >> (x >> 32 & 63)) & (load(&b[5]) >> (x >> 40 & 63)) &
			(load(&b[6]) >> (x >> 48 & 63)) & (load(&b[7]) >> (x >> 56 & 63))
		if lines <= 1 || all&1 == 0 {
			return all&1 != 0
		}
		lines, hash = lines-1, NextLine(hash)
	}
}

func addGo(blocks []Block, lines int, hash uint64) bool {
	var fresh uint64
	for range max(lines, 1) {
		b, x := blockOf(blocks, hash), nativeBits(hash)
		for j := range b {
			mask := uint64(1) << (x & 63)
			fresh |= mask &^ b[j]
			b[j] |= mask
			x >>= 8
		}
		hash = NextLine(hash)
	}
	return fresh != 0
}

func addAtomicGo(blocks []Block, lines int, hash uint64) (fresh bool) {
	for range max(lines, 1) {
		b, x := blockOf(blocks, hash), nativeBits(hash)
		for j := range b {
			fresh = setAtomic(&b[j], 1<<(x&63)) || fresh
			x >>= 8
		}
		hash = NextLine(hash)
	}
	return fresh
}

func containsBlockGo(blocks []Block, keys []uint64, found []bool, from source) (hits int) {
	for i, key := range keys {
		hit := containsGo(blocks, 1, from.hash(key))
		found[i] = hit
		if hit {
			hits++
		}
	}
	return hits
}

func addNewBlockGo(blocks []Block, keys []uint64, added []bool, from source) (fresh int) {
	for i, key := range keys {
		added[i] = addGo(blocks, 1, from.hash(key))
		fresh += int(number(added[i]))
	}
	return fresh
}

func addBlockGo(blocks []Block, keys []uint64, from source, atomically bool) {
	for _, key := range keys {
		if atomically {
			addAtomicGo(blocks, 1, from.hash(key))
		} else {
			addGo(blocks, 1, from.hash(key))
		}
	}
}

func countGo(blocks []Block) (total uint64) {
	for i := range blocks {
		for j := range blocks[i] {
			total += uint64(bits.OnesCount64(load(&blocks[i][j])))
		}
	}
	return total
}

func combineGo(dst, src []Block, intersect bool) {
	for i := range dst {
		for j := range dst[i] {
			if intersect {
				dst[i][j] &= load(&src[i][j])
			} else {
				dst[i][j] |= load(&src[i][j])
			}
		}
	}
}

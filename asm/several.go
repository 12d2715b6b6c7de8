package asm

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// This file has the batches for keys that take several blocks. The batch kernels visit one
// block of each key, so these functions gather the work into stages and call them repeatedly.

// A stage's scratch has to be zeroed, so a few keys get a small one.
const smallStage, largeStage = 64, 512

// containsLaterBlocks finishes a lookup whose first from.block blocks have been tested, with
// the results in found and their count in hits. Only the keys that passed are tested further,
// so absent keys cost no more fetches. It updates found, and returns the new count.
func containsLaterBlocks(blocks []Block, lines int, keys []uint64, found []bool, from source, hits int) int {
	var (
		kept   []uint64
		places []uint32
		passed []bool
	)
	if hits <= smallStage-8 {
		kept, places, passed = make([]uint64, smallStage), make([]uint32, smallStage), make([]bool, smallStage)
	} else {
		kept, places, passed = make([]uint64, largeStage), make([]uint32, largeStage), make([]bool, largeStage)
	}
	for len(keys) > 0 {
		n, next := keepFound(keys, found, kept, places)
		for block := from.block; block < lines && n > 0; block++ {
			failed := n - containsBlock(blocks, kept[:n], passed, source{ints: from.ints, block: block})
			// Few keys fail here, so a search for them is faster than a look at each.
			for i := -1; failed > 0; failed-- {
				i += 1 + bytes.IndexByte(asBytes(passed)[i+1:], 0)
				hits -= int(number(found[places[i]]))
				found[places[i]] = false
			}
		}
		keys, found = keys[next:], found[next:]
	}
	return hits
}

// keepFound packs the keys that were found into kept, and their indexes into
// places. It returns how many, and where it stopped for lack of space.
func keepFound(keys []uint64, found []bool, kept []uint64, places []uint32) (n, next int) {
	n, next = keepGroups(keys, found, kept, places)
	for ; next < len(keys) && n <= len(kept)-8; next += 8 {
		for set := firstEight(found[next:]); set != 0; set &= set - 1 {
			i := next + bits.TrailingZeros64(set)/8
			kept[n], places[n] = keys[i], uint32(i)
			n++
		}
	}
	return n, min(next, len(keys))
}

func asBytes(flags []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}

func number(flag bool) byte {
	if flag {
		return 1
	}
	return 0
}

// firstEight returns up to eight flags as the bytes of a word.
func firstEight(flags []bool) uint64 {
	raw := asBytes(flags)
	if len(raw) < 8 {
		var padded [8]byte
		copy(padded[:], raw)
		raw = padded[:]
	}
	return binary.LittleEndian.Uint64(raw)
}

// firstHashes returns the hashes of as many keys as fit in stage, which it uses
// if they need hashing.
func firstHashes(stage, keys []uint64, hasher *IntHasher) []uint64 {
	keys = keys[:min(len(keys), len(stage))]
	if hasher == nil {
		return keys
	}
	hasher.hashBatch(stage, keys)
	return stage[:len(keys)]
}

// addNewSeveral is AddIfAbsentBatch for keys of several blocks. It gives the kernel one hash for
// each block, in the order in which calls to Add would visit them: with two blocks, keys a and b
// become a0, a1, b0, b1. A key was new if any of its blocks changed.
func addNewSeveral(blocks []Block, lines int, keys []uint64, added []bool, hasher *IntHasher) (total int) {
	if len(keys) < 8 || lines > largeStage {
		for i, key := range keys {
			added[i] = add(blocks, lines, source{ints: hasher}.hash(key))
			total += int(number(added[i]))
		}
		return total
	}
	var (
		stage [largeStage / 2]uint64
		all   [largeStage]uint64
		fresh [largeStage]bool
	)
	for len(keys) > 0 {
		hashes := firstHashes(stage[:largeStage/lines], keys, hasher)
		n := len(hashes)
		for block := range lines {
			if block > 0 {
				nextLines(stage[:], hashes)
				hashes = stage[:n]
			}
			for i, hash := range hashes {
				all[uint(i*lines+block)%largeStage] = hash
			}
		}
		addNewBlock(blocks, all[:n*lines], fresh[:], source{})
		for i := range added[:n] {
			var isNew byte
			for _, flag := range fresh[i*lines : (i+1)*lines] {
				isNew |= number(flag)
			}
			added[i] = isNew != 0
			total += int(isNew)
		}
		keys, added = keys[n:], added[n:]
	}
	return total
}

//go:build !purego && !race

package core

import (
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

var useKernels, useAVX512 = asm.Kernel() != "purego", asm.Kernel() == "avx512"

// textsFetchBlocks says that hashSomeTexts fetches the blocks of the keys that it hashes.
var textsFetchBlocks = useKernels && !useAVX512

// keysPerGroup is how many keys the vector kernels hash together.
const keysPerGroup = 8

// hashGroups hashes the first keys of a fixed size, and returns how many it did.
func (h *hasher) hashGroups(hashes []uint64, keys unsafe.Pointer) int {
	hashes = hashes[:len(hashes)&^(keysPerGroup-1)]
	switch form := h.kernelForm; {
	case len(hashes) == 0:
	case form == word:
		hashWords(h, keys, hashes)
	case form == signedHalf:
		hashSigned(h, keys, hashes)
	case form == unsignedHalf:
		hashUnsigned(h, keys, hashes)
	case form == address:
		hashAddresses(h, keys, hashes)
	case !useAVX512 && form == array:
		hashArrays(h, keys, hashes)
	case form == array && h.size == 16:
		hashArrays16AVX512(h, keys, hashes)
	case form == array && h.size == 20:
		hashArrays20AVX512(h, keys, hashes)
	case form == array && h.size == 32:
		hashArrays32AVX512(h, keys, hashes)
	default:
		return 0
	}
	return len(hashes)
}

// nextLinesOfGroups is NextLines for whole groups of hashes, and returns how many it did.
func nextLinesOfGroups(next, hashes []uint64) int {
	if !useKernels {
		return 0
	}
	count := len(hashes) &^ (keysPerGroup - 1)
	for done := 0; done < count; done += fusedKeysPerCall {
		nextBlocks(&hashes[done], next[done:min(count, done+fusedKeysPerCall)])
	}
	return count
}

// hashSomeTexts hashes as many of a run of texts as the kernels can. Bit i of unhashed says that
// key i needs a hash, and the result has the bits of the keys that still do. It also prefetches
// the bytes of as many keys from later on.
func (h *hasher) hashSomeTexts(
	hashes []uint64, keys, later unsafe.Pointer, unhashed uint64, blocks []asm.Block,
) uint64 {
	folded := h.form == foldedText
	to := &hashes[0]
	inVectors := useAVX512 && len(hashes) >= keysPerGroup
	switch {
	case inVectors && folded:
		unhashed = hashShortTextsAVX512Folded(h, to, keys, later, unhashed)
		if unhashed != 0 {
			unhashed = hashLongTextsAVX512Folded(h, to, keys, later, unhashed)
		}
	case inVectors:
		unhashed = hashShortTextsAVX512(h, to, keys, later, unhashed)
		if unhashed != 0 {
			unhashed = hashLongTextsAVX512(h, to, keys, later, unhashed)
		}
	}
	switch {
	case !useKernels || unhashed == 0:
		return unhashed
	case folded:
		return hashTextsFolded(h, to, keys, later, unhashed, blocks)
	}
	return hashTexts(h, to, keys, later, unhashed, blocks)
}

// sortGroups sorts the first hashes, and returns how many. It takes a pass for each
// range, which beats one scalar pass while they are few.
func (s *sorter) sortGroups(hashes []uint64) int {
	hashes = hashes[:len(hashes)&^(keysPerGroup-1)]
	if !useKernels || len(hashes) == 0 || len(s.locks) > 16 {
		return 0
	}
	for i := range s.locks {
		space := s.buckets[s.ends[i]:][:len(hashes)]
		s.ends[i] += uint32(keepRange(&space[0], hashes, s.firsts[i], s.firsts[i+1]-1))
	}
	return len(hashes)
}

//go:noescape
func keepRange(kept *uint64, hashes []uint64, first, last uint64) int

//go:noescape
func nextBlocks(keys *uint64, hashes []uint64)

//go:noescape
func hashWords(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashSigned(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashUnsigned(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashAddresses(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashArrays(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashArrays16AVX512(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashArrays20AVX512(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashArrays32AVX512(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashTexts(h *hasher, hashes *uint64, keys, later unsafe.Pointer, unhashed uint64, blocks []asm.Block) uint64

//go:noescape
func hashTextsFolded(h *hasher, hashes *uint64, keys, later unsafe.Pointer, unhashed uint64, blocks []asm.Block) uint64

//go:noescape
func hashShortTextsAVX512(h *hasher, hashes *uint64, keys, later unsafe.Pointer, unhashed uint64) uint64

//go:noescape
func hashShortTextsAVX512Folded(h *hasher, hashes *uint64, keys, later unsafe.Pointer, unhashed uint64) uint64

//go:noescape
func hashLongTextsAVX512(h *hasher, hashes *uint64, keys, later unsafe.Pointer, unhashed uint64) uint64

//go:noescape
func hashLongTextsAVX512Folded(h *hasher, hashes *uint64, keys, later unsafe.Pointer, unhashed uint64) uint64

// These jump to their fallbacks with text of under 4 or over 240 bytes, and with
// text to fold that is not ASCII.

//go:noescape
func hashKey(h *hasher, key unsafe.Pointer) uint64

//go:noescape
func containsKey(f *anyFilter, key unsafe.Pointer) bool

//go:noescape
func addKey(f *anyFilter, key unsafe.Pointer) bool

//go:noescape
func insertKey(f *anyFilter, key unsafe.Pointer)

//go:noescape
func addKeyAtomic(f *anyFilter, key unsafe.Pointer) bool

// Only assembly calls them.
var _, _, _, _, _ = hashKeyGo, containsKeyGo, addKeyGo, insertKeyGo, addKeyAtomicGo

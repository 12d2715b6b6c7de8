package core

import (
	"math/bits"
	"net/netip"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

// Window holds the hashes of one stage of a batch. Their blocks fit in the
// first-level cache together.
type Window [256]uint64

const (
	// keysPerFetch is how many keys are hashed between bursts of prefetches: few
	// enough that one burst's fetches are under way during the next one's hashing.
	keysPerFetch = 32
	// textsPerRun is how many texts a kernel hashes in a call. It tracks them in the bits of one word.
	textsPerRun = 64
	// textsAhead is how many keys lie between the prefetch of one's bytes and its hashing.
	textsAhead = 32
)

// Stage hashes as many of keys as fit in w, and returns their hashes. Meanwhile
// it fetches their first blocks in t, if there is one.
func (h *Hasher[K]) Stage(w *Window, keys []K, t *Table) []uint64 {
	var blocks []asm.Block
	if t != nil {
		blocks = t.blocks()
	}
	return h.HashInto(w[:], keys, blocks)
}

// HashInto is Stage for any number of hashes, and any blocks or none.
func (h *Hasher[K]) HashInto(hashes []uint64, keys []K, blocks []asm.Block) []uint64 {
	hashes = hashes[:min(len(keys), len(hashes))]
	h.hashInto(hashes, unsafe.Pointer(unsafe.SliceData(keys)), len(keys), blocks)
	return hashes
}

// hashInto fills hashes from the first of count keys. It may prefetch the bytes of the others.
func (h *hasher) hashInto(hashes []uint64, keys unsafe.Pointer, count int, blocks []asm.Block) {
	if h.form == digestText {
		h.hashDigests(hashes, keys, count, blocks)
		return
	}
	isText := h.form == text || h.form == foldedText
	step := len(Window{})
	// The blocks are prefetched by the hashing kernel, or in a burst after each run, or not at all.
	var byKernel, inBursts []asm.Block
	switch {
	case len(blocks) <= mem.CachedBlocks: // They are in the cache already.
	case isText && textsFetchBlocks:
		byKernel = blocks
	default:
		inBursts = blocks
		step = keysPerFetch
	}
	if isText {
		step = min(step, textsPerRun)
	}
	for done := 0; done < len(hashes); done += step {
		run := hashes[done:min(len(hashes), done+step)]
		if isText {
			later := min(done+textsAhead, count-len(run))
			h.hashTexts(run, h.keyAt(keys, done), h.keyAt(keys, later), byKernel)
		} else {
			h.hashFixed(run, h.keyAt(keys, done))
		}
		if inBursts != nil {
			asm.Prefetch(inBursts, 1, run)
		}
	}
}

func (h *hasher) keyAt(keys unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(keys, uintptr(i)*h.size)
}

// hashTexts is hashSomeTexts, and then Go for the keys that it left.
func (h *hasher) hashTexts(hashes []uint64, keys, later unsafe.Pointer, blocks []asm.Block) {
	left := h.hashSomeTexts(hashes, keys, later, 1<<len(hashes)-1, blocks)
	for ; left != 0; left &= left - 1 {
		i := bits.TrailingZeros64(left)
		hashes[i] = h.hash(h.keyAt(keys, i))
	}
}

// hashFixed hashes keys that are not hashed by the kernels for text.
func (h *hasher) hashFixed(hashes []uint64, keys unsafe.Pointer) {
	done := h.hashGroups(hashes, keys)
	if done == len(hashes) {
		return
	}
	hashes, keys = hashes[done:], h.keyAt(keys, done)
	switch h.form {
	case word:
		hashInts[uint64](h.ints, hashes, keys)
	case signedHalf:
		hashInts[int32](h.ints, hashes, keys)
	case unsignedHalf:
		hashInts[uint32](h.ints, hashes, keys)
	case address:
		addrs := unsafe.Slice((*netip.Addr)(keys), len(hashes))
		for i := range addrs {
			hashes[i] = h.hashAddr(&addrs[i])
		}
	default:
		for i := range hashes {
			hashes[i] = hashKey(h, h.keyAt(keys, i))
		}
	}
}

func hashInts[T int32 | uint32 | uint64](ints asm.IntHasher, hashes []uint64, keys unsafe.Pointer) {
	for i, key := range unsafe.Slice((*T)(keys), len(hashes)) {
		hashes[i] = ints.Hash(uint64(key))
	}
}

// NextLines sets next[i] to asm.NextLine(hashes[i]). They may be the same slice.
func NextLines(next, hashes []uint64) {
	next = next[:len(hashes):len(next)]
	for i := nextLinesOfGroups(next, hashes); i < len(hashes); i++ {
		next[i] = asm.NextLine(hashes[i])
	}
}

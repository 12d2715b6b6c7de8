package core

import (
	"math/bits"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

// shortcut keeps in the filter what a kernel for one key needs in the commonest cases. The kernel
// can then skip its checks and the loads from the hasher, which take a fifth of a call with an
// integer or an IPv4 address.
// The zero shortcut is always right: the kernel then takes its general path.
type shortcut struct {
	flip uint64 // the hasher's secret for 4 to 8 bytes, after XXH3's rotations
	form form   // word, unsignedHalf or address, and only for a table with one block a key
}

// NewFilter returns the filter of a hasher and a table, which may be nil.
func NewFilter[K Key](h Hasher[K], t *Table) Filter[K] {
	f := Filter[K]{Hasher: h, Table: t}
	if h.hasher == nil || t == nil || t.Lines > 1 {
		return f
	}
	if t.Blocks > mem.CachedBlocks && asm.Kernel() == "avx512" {
		return f // past the cache, hashing in a vector lane gains more
	}
	form := h.kernelForm
	if form == word || form == unsignedHalf || form == address {
		flip := *(*uint64)(unsafe.Pointer(&h.ints)) // its one field
		f.shortcut = shortcut{flip: flip ^ bits.RotateLeft64(flip, 49) ^ bits.RotateLeft64(flip, 24), form: form}
	}
	return f
}

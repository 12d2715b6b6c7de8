//go:build !purego && !race

package core

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

// textsFetchBlocks says that hashSomeTexts fetches the blocks of the keys that it hashes.
const useKernels, textsFetchBlocks = true, true

// useLSE picks the atomic instructions of Armv8.1, as in package asm.
var useLSE = cpu.ARM64.HasATOMICS

// The assembly takes its offsets from go_asm.h, which lists only this package's plain types.
type (
	filterLayout anyFilter
	regionLayout mem.Region
	watchLayout  mem.Watch
	tailLayout   mem.Tail
)

// Only assembly uses these.
var (
	_, _, _, _, _ = hashKeyGo, containsKeyGo, addKeyGo, insertKeyGo, addKeyAtomicGo
	_, _, _, _    = (*filterLayout)(nil), (*regionLayout)(nil), (*watchLayout)(nil), (*tailLayout)(nil)
	_             = useLSE
)

// hashGroups hashes the first keys of a fixed size, and returns how many it did.
// The compiler's loops for integers are as good as a kernel.
func (h *hasher) hashGroups(hashes []uint64, keys unsafe.Pointer) int {
	switch {
	case len(hashes) == 0:
	case h.kernelForm == address:
		hashAddresses(h, keys, hashes)
	case h.kernelForm == array:
		hashArrays(h, keys, hashes)
	default:
		return 0
	}
	return len(hashes)
}

// hashSomeTexts hashes the keys that it can, and returns a bit for each of the others.
// It fetches the bytes of as many later keys.
func (h *hasher) hashSomeTexts(hashes []uint64, keys, later unsafe.Pointer, _ uint64, blocks []asm.Block) uint64 {
	if h.form == foldedText {
		return hashTextsFolded(h, keys, hashes, later, blocks)
	}
	return hashTexts(h, keys, hashes, later, blocks)
}

func nextLinesOfGroups(_, _ []uint64) int { return 0 }

func (*sorter) sortGroups([]uint64) int { return 0 }

//go:noescape
func hashAddresses(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashArrays(h *hasher, keys unsafe.Pointer, hashes []uint64)

//go:noescape
func hashTexts(h *hasher, keys unsafe.Pointer, hashes []uint64, later unsafe.Pointer, blocks []asm.Block) uint64

//go:noescape
func hashTextsFolded(h *hasher, keys unsafe.Pointer, hashes []uint64, later unsafe.Pointer, blocks []asm.Block) uint64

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

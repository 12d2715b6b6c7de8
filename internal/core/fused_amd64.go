//go:build !purego && !race

package core

import (
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

// fused does the first of count keys in a kernel that hashes and probes in one loop, so that
// the hashing hides the waits for memory. It returns how many it did, and how many of those a
// lookup found. The kernels stop at text that is very short, long, or not ASCII and to be folded.
func (h *hasher) fused(t *Table, op batchOp, keys unsafe.Pointer, count int, found []bool) (done, hits int) {
	if t.Lines > 1 || count < fewestFusedKeys {
		return 0, 0
	}
	blocks := t.blocks()
	count = min(count, fusedKeysPerCall)
	switch form := h.kernelForm; {
	case op == lookUp && form == address:
		return containsAddresses(blocks, h, keys, count, &found[0])
	case op == lookUp && form == text:
		return containsTexts(blocks, h, keys, count, &found[0])
	case op == lookUp && form == foldedText:
		return containsFoldedTexts(blocks, h, keys, count, &found[0])
	case op == lookUp && form == signedHalf:
		return containsSigned(blocks, h, keys, count, &found[0])
	case op == lookUp && form == unsignedHalf:
		return containsUnsigned(blocks, h, keys, count, &found[0])
	case op == add && form == signedHalf:
		return addSigned(blocks, h, keys, count), 0
	case op == add && form == unsignedHalf:
		return addUnsigned(blocks, h, keys, count), 0
	case op == add && form == address:
		return addAddresses(blocks, h, keys, count), 0
	case op == add && form == text:
		return addTexts(blocks, h, keys, count), 0
	case op == add && form == foldedText:
		return addFoldedTexts(blocks, h, keys, count), 0
	}
	return 0, 0
}

//go:noescape
func containsAddresses(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int)

//go:noescape
func addAddresses(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int)

//go:noescape
func containsTexts(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int)

//go:noescape
func addTexts(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int)

//go:noescape
func containsFoldedTexts(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int)

//go:noescape
func addFoldedTexts(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int)

//go:noescape
func containsWords(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int)

//go:noescape
func addWords(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int)

//go:noescape
func containsSigned(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int)

//go:noescape
func addSigned(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int)

//go:noescape
func containsUnsigned(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int)

//go:noescape
func addUnsigned(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int)

//go:build !amd64 || purego || race

package core

import (
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

// Only amd64 has fused kernels of its own for 64-bit integers. Elsewhere package asm's serve.

func containsWords(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int, answers *bool) (done, hits int) {
	hits = asm.ContainsInts(blocks, 1, h.ints, unsafe.Slice((*uint64)(keys), count), unsafe.Slice(answers, count))
	return count, hits
}

func addWords(blocks []asm.Block, h *hasher, keys unsafe.Pointer, count int) (done int) {
	asm.AddInts(blocks, 1, h.ints, unsafe.Slice((*uint64)(keys), count))
	return count
}

//go:build !purego && !race

package asm

import "golang.org/x/sys/cpu"

const (
	useKernels = true // NEON is part of every arm64 CPU that Go supports

	shortestBatch = 1
)

// useLSE picks the atomic instructions of Armv8.1 over loops of exclusive loads and stores.
// Only assembly reads it. The comment in gen/arm64/atomic.go proves their memory ordering.
var useLSE = cpu.ARM64.HasATOMICS

var _, _ = useLSE, addAtomicGo

func kernelName() string { return "neon" }

//go:noescape
func addAtomic(blocks []Block, lines int, hash uint64) bool

//go:noescape
func addHashesAtomic(blocks []Block, keys []uint64, block int)

//go:noescape
func addIntsAtomic(blocks []Block, keys []uint64, block int, flip uint64)

func addBlockAtomic(blocks []Block, keys []uint64, from source) {
	if from.ints == nil {
		addHashesAtomic(blocks, keys, from.block)
		return
	}
	addIntsAtomic(blocks, keys, from.block, from.ints.flip)
}

// Package asm holds the kernels that set and test a filter's bits, given the
// keys' 64-bit hashes. Most programs want package blocked instead.
//
// A filter is a slice of blocks, each one cache line of eight words. A key's hash picks
// a block, and one bit in each of its words; see [Locate]. So a lookup waits for memory
// once, where a classic Bloom filter waits once for each bit. For very low false-positive
// rates a key takes several blocks, and [NextLine] derives the hash of each from the last.
//
// Each kernel exists for amd64, for arm64 and in pure Go, and all give the same
// bits. The Go ones run on other CPUs, under the purego build tag, and under the
// race detector, which cannot see into assembly. No argument makes a kernel
// touch memory outside its slices: one that does not fit causes a panic.
//
// The lines argument is how many blocks a key takes. A value below one counts as one.
package asm

import (
	"encoding/binary"
	"math/bits"

	"golang.org/x/sys/cpu"
)

// Kernel names the kernels that run: "avx512", "avx2", "neon" or "purego".
// GODEBUG=cpu.avx512f=off or cpu.avx2=off picks a lower one.
func Kernel() string { return kernelName() }

// Block is one cache line of a filter. A key sets one bit in each word. The
// words are little-endian on every CPU, so that memory and file are the same.
type Block [8]uint64

const (
	bitMixer   = 0x9e3779b97f4a7c15
	blockMixer = 0xd6e8feb86659fd93
)

// Locate returns which of a filter's blocks a hash falls in, and the bit
// that it takes in each word of that block.
func Locate(blocks, hash uint64) (block uint64, wordBits [8]uint8) {
	binary.LittleEndian.PutUint64(wordBits[:], hash*bitMixer&0x3f3f3f3f3f3f3f3f)
	return blockIndex(blocks, hash), wordBits
}

// NextLine returns the hash of a key's next block. The first is the key's own.
func NextLine(hash uint64) uint64 {
	hash ^= hash >> 32
	hash *= blockMixer
	return hash ^ hash>>32
}

// nextLines sets next[i] to NextLine(hashes[i]). They may be the same slice.
func nextLines(next, hashes []uint64) {
	next = next[:len(hashes):len(next)]
	for i := mapGroups(next, hashes, nil); i < len(hashes); i++ {
		next[i] = NextLine(hashes[i])
	}
}

// blockIndex scales a hash to the range from 0 to blocks-1, without a division.
func blockIndex(blocks, hash uint64) uint64 {
	index, _ := bits.Mul64(hash, blocks)
	return index
}

func blockOf(blocks []Block, hash uint64) *Block {
	return &blocks[blockIndex(uint64(len(blocks)), hash)]
}

// nativeBits returns, in the low six bits of byte j, the position of the key's
// bit in word j as this CPU loads it.
func nativeBits(hash uint64) uint64 {
	if cpu.IsBigEndian {
		return hash*bitMixer ^ 0x3838383838383838
	}
	return hash * bitMixer
}

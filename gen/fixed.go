package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the hashers for runs of keys of one size.

func fixedKernel(name string) (hasher value) {
	kernel(name, "(h, keys *byte, hashes []uint64)")
	return hasherParam()
}

func loadFlip(hasher value) reg.Register {
	flip := GP64()
	MOVQ(hasher.field("ints").Mem, flip)
	return flip
}

// hashHalves takes 32-bit integers, which hash as the 64-bit ones of their value.
func hashHalves(name string, widen func(...Op)) {
	hasher := fixedKernel(name)
	mapInts(4, func() reg.Register { return loadFlip(hasher) }, func(_ level, from, to Op) { widen(from, to) })
}

// hashWords takes 64-bit integers.
func hashWords() {
	hasher := fixedKernel("hashWords")
	mapInts(8, func() reg.Register { return loadFlip(hasher) }, level.move)
}

// hashArrays takes arrays of 16 to 32 bytes one at a time, since AVX2 lacks the multiplies for more.
func hashArrays() {
	t := text{fixedKernel("hashArrays"), GP64(), GP64(), GP64()}
	Load(Param("keys"), t.bytes)
	MOVQ(t.hasher.field("size").Mem, t.length)
	hashes, left := Load(Param("hashes").Base(), GP64()), Load(Param("hashes").Len(), GP64())
	Label("key")
	PREFETCHT0(t.from(keysAhead))
	t.hash(false, "done", func() {
		MOVQ(t.result, Mem{Base: hashes})
		ADDQ(t.length, t.bytes)
		ADDQ(U8(8), hashes)
		DECQ(left)
		JNZ(LabelRef("key"))
		RET()
	})
	Label("done")
	RET()
}

// columns loads a group of records, and returns what gathers the eight bytes at
// one offset of each. Sizes and offsets are multiples of four.
func columns(records Mem, size int) func(offset int) reg.Register {
	var starts []int
	var chunks []reg.Register
	for start := 0; start < group*size; start += 64 {
		starts = append(starts, min(start, group*size-64))
		chunks = append(chunks, avx512.load(records.Offset(starts[len(starts)-1])))
	}
	return func(offset int) reg.Register {
		column := chunks[0]
		for c := 1; c < len(chunks); c++ {
			// Each step keeps what the column has, and takes what the next chunk holds.
			merged := avx512.load(byteData(newName("column", size, offset, c), 64, func(i int) int {
				switch at := i/8*size + offset + i%8; {
				case i%4 != 0:
					return 0
				case at >= starts[c] && at < starts[c]+64:
					return 16 + (at-starts[c])/4
				case c == 1:
					return at / 4 % 16
				}
				return i / 4
			}))
			VPERMI2D(chunks[c], column, merged)
			column = merged
		}
		return column
	}
}

// secretOf loads two words of the secret, and returns what XORs them into two vectors.
func (l level) secretOf(secret Mem) func(a, b reg.Register) {
	first, second := l.broadcast(secret), l.broadcast(secret.Offset(8))
	return func(a, b reg.Register) {
		l.xor(first, a)
		l.xor(second, b)
	}
}

// mediumSum is what XXH3 adds to the folded product of 9 to 16 bytes.
func (l level) mediumSum(first, last reg.Register, lengths Op) reg.Register {
	sum := l.swapBytes(first)
	VPADDQ(last, sum, sum)
	VPADDQ(lengths, sum, sum)
	return sum
}

func (l level) sixteenHasher(hasher value) func(first, last reg.Register) reg.Register {
	key, fold, finish := l.secretOf(hasher.field("medium").Mem), l.folder(), l.avalancher()
	lengths := l.constant(16)
	return func(first, last reg.Register) reg.Register {
		key(first, last)
		sum := l.mediumSum(first, last, lengths)
		VPADDQ(fold(first, last), sum, sum)
		finish(sum)
		return sum
	}
}

func hashArrayGroups(size int) {
	hasher := fixedKernel(fmt.Sprint("hashArrays", size, "AVX512"))
	if size == 16 {
		hash := avx512.sixteenHasher(hasher)
		avx512.mapKeys(size, func(keys Mem) reg.Register {
			column := columns(keys, size)
			return hash(column(0), column(8))
		})
		return
	}
	stripes := hasher.field("stripes").Mem
	keyed := [2]func(a, b reg.Register){avx512.secretOf(stripes), avx512.secretOf(stripes.Offset(16))}
	start, fold, finish := avx512.splat(uint64(size)*lengthPrimeValue), avx512.folder(), avx512.avalancher()
	avx512.mapKeys(size, func(keys Mem) reg.Register {
		column, sum := columns(keys, size), ZMM()
		VMOVDQA64(start, sum)
		for i, offset := range []int{0, size - 16} {
			a, b := column(offset), column(offset+8)
			keyed[i](a, b)
			VPADDQ(fold(a, b), sum, sum)
		}
		finish(sum)
		return sum
	})
}

package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the kernels that go through a whole filter: counting bits, union and intersection.

// eachBlock emits body for both halves of every block of a parameter.
func eachBlock(param string, body func(half Mem, offset reg.Register)) {
	base, size := Load(Param(param).Base(), GP64()), Load(Param(param).Len(), GP64())
	offset := GP64()
	SHLQ(U8(6), size)
	XORL(offset.As32(), offset.As32())
	Label("block")
	for half := range 2 {
		body(Mem{Base: base, Index: offset, Scale: 1, Disp: 32 * half}, offset)
	}
	ADDQ(U8(64), offset)
	CMPQ(offset, size)
	JB(LabelRef("block"))
}

// countBlocks looks up the count of each nibble, and sums the bytes.
func countBlocks() {
	var counts []byte
	for nibble := range uint8(16) {
		counts = append(counts, byte(bits.OnesCount8(nibble)))
	}
	nibbleCounts := ConstData("nibbleCounts", String(counts))
	lowNibbles := ConstData("lowNibbles", U64(0x0f0f0f0f0f0f0f0f))

	kernel("countBlocks", "("+blocksParam+") uint64")
	table, mask, zero, sums := YMM(), YMM(), YMM(), YMM()
	VBROADCASTI128(nibbleCounts, table)
	VPBROADCASTQ(lowNibbles, mask)
	VPXOR(zero, zero, zero)
	VPXOR(sums, sums, sums)
	eachBlock("blocks", func(half Mem, _ reg.Register) {
		low, high := YMM(), YMM()
		VMOVDQU(half, low)
		VPSRLQ(U8(4), low, high)
		for _, nibbles := range []reg.Register{low, high} {
			VPAND(mask, nibbles, nibbles)
			VPSHUFB(nibbles, table, nibbles)
		}
		VPADDB(high, low, low)
		VPSADBW(zero, low, low)
		VPADDQ(low, sums, sums)
	})
	upper, total := XMM(), GP64()
	VEXTRACTI128(U8(1), sums, upper)
	VPADDQ(upper, sums.AsX(), sums.AsX())
	VPSRLDQ(U8(8), sums.AsX(), upper)
	VPADDQ(upper, sums.AsX(), upper)
	VMOVQ(upper, total)
	Store(total, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

func combineBlocks(name string, op func(a, b, result Op)) {
	kernel(name, "(dst [][8]uint64, src *[8]uint64)")
	src := Load(Param("src"), GP64())
	eachBlock("dst", func(half Mem, offset reg.Register) {
		words := YMM()
		VMOVDQU(half, words)
		op(Mem{Base: src, Index: offset, Scale: 1, Disp: half.Disp}, words, words)
		VMOVDQU(words, half)
	})
	VZEROUPPER()
	RET()
}

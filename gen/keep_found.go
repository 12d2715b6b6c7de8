package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// This file serves lookups whose keys take several blocks. Only the keys that passed one block go
// on to the next, so they are first packed together.

// keepFound packs the keys that were found, and their indexes, a group at a time
// until keys ends or kept may overflow.
func keepFound() {
	kernel("keepFoundAVX512", "(keys []uint64, found *bool, kept []uint64, places *uint32) (n, next int)")
	keys, found := Load(Param("keys").Base(), GP64()), Load(Param("found"), GP64())
	kept, places := Load(Param("kept").Base(), GP64()), Load(Param("places"), GP64())
	lastKey, lastKept := Load(Param("keys").Len(), GP64()), Load(Param("kept").Len(), GP64())
	n, next, indexes, step := GP64(), GP64(), YMM(), YMM()
	SUBQ(U8(group), lastKey)
	SUBQ(U8(group), lastKept)
	XORL(n.As32(), n.As32())
	XORL(next.As32(), next.As32())
	VPMOVZXBD(wordData(0x0706050403020100), indexes)
	VPBROADCASTD(wordData(group), step)

	Label("group")
	CMPQ(next, lastKey)
	JG(LabelRef("done"))
	CMPQ(n, lastKept)
	JG(LabelRef("done"))
	flags, mask, packed, packedIndexes := GP64(), K(), ZMM(), YMM()
	MOVQ(Mem{Base: found, Index: next, Scale: 1}, flags)
	PEXTQ(wordData(everyByte), flags, flags)
	KMOVB(flags.As32(), mask)
	// Compressing straight to memory is very slow on Zen 4.
	VPCOMPRESSQ_Z(avx512.load(Mem{Base: keys, Index: next, Scale: 8}), mask, packed)
	VPCOMPRESSD_Z(indexes, mask, packedIndexes)
	VMOVDQU64(packed, Mem{Base: kept, Index: n, Scale: 8})
	VMOVDQU(packedIndexes, Mem{Base: places, Index: n, Scale: 4})
	VPADDD(step, indexes, indexes)
	POPCNTQ(flags, flags)
	ADDQ(flags, n)
	ADDQ(U8(group), next)
	JMP(LabelRef("group"))

	Label("done")
	Store(n, Return("n"))
	Store(next, Return("next"))
	VZEROUPPER()
	RET()
}

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file finds the line feeds in a buffer. It compares 64 bytes at a time with '\n', which gives
// a mask of 64 bits, and then stores the position of each set bit.

// findEnds is package lines' endsOfBlocksGo, which also says whether the bytes are plain.
func findEnds() {
	TEXT("endsOfBlocksAVX2", NOSPLIT, "func(ends []uint32, data []byte, at int) (n, next int, plain bool)")
	ends, space := Load(Param("ends").Base(), GP64()), Load(Param("ends").Len(), GP64())
	data, last := Load(Param("data").Base(), GP64()), Load(Param("data").Len(), GP64())
	at, n := GP64(), GP64()
	Load(Param("at"), at)
	XORL(n.As32(), n.As32())
	SUBQ(U8(64), space)
	SUBQ(U8(64), last)
	const ones = 0x0101010101010101
	feed, visible, odd := avx2.splat('\n'*ones), avx2.splat('!'*ones), YMM()
	VPXOR(odd, odd, odd)

	Label("block")
	CMPQ(at, last)
	JG(LabelRef("done"))
	CMPQ(n, space)
	JG(LabelRef("done"))
	mask, high := GP64(), GP64()
	for half, bits := range []reg.GPVirtual{mask, high} {
		bytes, feeds := avx2.load(Mem{Base: data, Index: at, Scale: 1, Disp: 32 * half}), YMM()
		VPCMPEQB(feed, bytes, feeds)
		VPMOVMSKB(feeds, bits.As32())
		Comment("Compared with their sign, bytes past ASCII are low too.")
		VPCMPGTB(bytes, visible, bytes)
		VPANDN(bytes, feeds, bytes)
		VPOR(bytes, odd, odd)
	}
	SHLQ(U8(32), high)
	ORQ(high, mask)
	out := GP64()
	LEAQ(Mem{Base: ends, Index: n, Scale: 4}, out)
	POPCNTQ(mask, high)
	ADDQ(high, n)

	Label("four")
	for i := range 4 {
		end := GP64()
		TZCNTQ(mask, end)
		ADDL(at.As32(), end.As32())
		MOVL(end.As32(), Mem{Base: out, Disp: 4 * i})
		BLSRQ(mask, mask)
	}
	LEAQ(Mem{Base: out, Disp: 16}, out)
	JNZ(LabelRef("four"))
	ADDQ(U8(64), at)
	JMP(LabelRef("block"))

	Label("done")
	plain := GP8()
	VPTEST(odd, odd)
	SETEQ(plain)
	Store(n, Return("n"))
	Store(at, Return("next"))
	Store(plain, Return("plain"))
	VZEROUPPER()
	RET()
}

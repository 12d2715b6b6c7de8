package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the kernel with which a parallel build sorts hashes by their range of blocks.
// See core.Ranges.

// keepRange packs the hashes from first to last. Their number is a multiple of
// group, and kept has space for them all.
func keepRange() {
	kernel("keepRange", "(kept *uint64, hashes []uint64, first, last uint64) int")
	byLevel(func(l level) {
		kept, hashes := Load(Param("kept"), GP64()), Load(Param("hashes").Base(), GP64())
		left, n := Load(Param("hashes").Len(), GP64()), GP64()
		XORL(n.As32(), n.As32())
		// With the signs flipped, a signed comparison does for an unsigned one.
		first, span := Load(Param("first"), GP64()), Load(Param("last"), GP64())
		SUBQ(first, span)
		BTCQ(U8(63), first)
		BTCQ(U8(63), span)
		firsts, spans := l.spread(first), l.spread(span)
		pack := l.packer()

		loop := newLabel("group")
		Label(loop)
		for k := 0; k < group; k += l.width() {
			x, distance := l.load(Mem{Base: hashes, Disp: 8 * k}), l.vector()
			VPSUBQ(firsts, x, distance)
			count := pack(x, distance, spans)
			l.move(x, Mem{Base: kept, Index: n, Scale: 8})
			ADDQ(count, n)
		}
		ADDQ(U8(8*group), hashes)
		SUBQ(U8(group), left)
		JG(LabelRef(loop))
		VZEROUPPER()
		returnValue(n)
	})
}

// packer returns what moves to the front of x the lanes where a is at most b, and
// counts them.
func (l level) packer() func(x, a, b reg.Register) reg.Register {
	if l == avx512 {
		return func(x, a, b reg.Register) reg.Register {
			mask, count := K(), GP64()
			VPCMPQ(U8(atMost), b, a, mask)
			VPCOMPRESSQ_Z(x, mask, x)
			KMOVB(mask, count.As32())
			POPCNTL(count.As32(), count.As32())
			return count
		}
	}
	orders := GP64()
	LEAQ(byteData("packedOrders", 16*8, func(i int) int {
		var halves []int
		for lane := range 4 {
			if i/8>>lane&1 == 0 {
				halves = append(halves, 2*lane, 2*lane+1)
			}
		}
		return append(halves, make([]int, 8)...)[i%8]
	}), orders)
	return func(x, a, b reg.Register) reg.Register {
		order, lanes := YMM(), GP64()
		VPCMPGTQ(b, a, order)
		VMOVMSKPD(order, lanes.As32())
		VPMOVZXBD(Mem{Base: orders, Index: lanes, Scale: 8}, order)
		VPERMD(x, order, x)
		XORL(U8(15), lanes.As32())
		POPCNTL(lanes.As32(), lanes.As32())
		return lanes
	}
}

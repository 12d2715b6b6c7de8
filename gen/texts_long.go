package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file hashes texts of 65 to 240 bytes with AVX-512. It takes one text at a time, and
// multiplies all its stripes at once.

// The masks that longMasks has for a length. The first three are of stripes, as
// sumStripes orders them, and the others of words to load.
const (
	headStripes = iota
	tailStripes
	over128
	wordsFrom128
	wordsFrom192
)

// longMasks is a table with eight bytes for each length up to 240. Each of the first five is a mask.
func longMasks() Mem {
	return byteData("longMasks", 8*241, func(i int) (mask int) {
		length := i / 8
		whole := max(length/16-8, 0) // stripes past the first 128 bytes
		switch {
		case i%8 == headStripes && length <= 96:
			return 0xff &^ (1<<6 | 1<<1) // the fourth from either end
		case i%8 == headStripes, i%8 == over128 && length > 128:
			return 0xff
		case i%8 == tailStripes && length > 128:
			for stripe := range whole {
				mask |= 1 << (stripe%4*2 + stripe/4)
			}
			return mask | 1<<7
		case i%8 == wordsFrom128:
			return 1<<(2*whole) - 1
		case i%8 == wordsFrom192:
			return (1<<(2*whole) - 1) >> 8
		}
		return 0
	})
}

// hashLongTexts takes keys of 65 to 240 bytes, with no branch on their lengths.
// A key's stripes fill four vectors: two for its head, which up to 128 bytes is
// its first and last 64, and two for its tail, which masks then leave empty.
func hashLongTexts(folded bool) {
	r := textKernel("hashLongTextsAVX512", folded, "")
	stripes, tail := r.hasher.field("stripes").Mem, r.hasher.field("tail").Mem
	var secrets [4]reg.Register
	for i, part := range []Mem{stripes, stripes.Offset(64), tail, tail.Offset(64)} {
		secrets[i] = avx512.load(part)
	}
	var endSecrets [2]reg.Register // XXH3 takes the two ends by turns
	for side, order := range [2][4]int{{0, 2, 4, 6}, {7, 5, 3, 1}} {
		indexes := byteData(newName("endStripes", side), 64, func(i int) int { return 2*order[i/16] + i/8%2 })
		endSecrets[side] = avx512.load(indexes)
		VPERMI2Q(secrets[1], secrets[0], endSecrets[side])
	}
	var toLower func(reg.Register)
	if folded {
		toLower = lowerCaser()
	}
	fold := avx512.folder()
	// sumStripes folds stripe i of a in lane 2i, and of b in lane 2i+1.
	sumStripes := func(a, b, mask reg.Register) reg.Register {
		first, second := ZMM(), ZMM()
		VPUNPCKLQDQ_Z(b, a, mask, first)
		VPUNPCKHQDQ(b, a, second)
		return fold(first, second)
	}

	left := r.eachKey(prefetchQuarters, func(t text) {
		masks, second := GP64(), GP64()
		LEAQ(Mem{Base: t.length, Disp: -65}, second)
		CMPQ(second, U32(240-65))
		JA(LabelRef("other"))
		LEAQ(longMasks(), masks)
		mask := func(which int) reg.Register {
			k := K()
			KMOVB(Mem{Base: masks, Index: t.length, Scale: 8, Disp: which}, k)
			return k
		}
		MOVL(U32(128), second.As32())
		CMPQ(t.length, second)
		CMOVQLT(t.length, second)
		parts := [4]reg.Register{avx512.load(t.from(0)), avx512.load(t.from(-64).Idx(second, 1)), ZMM(), ZMM()}
		VMOVDQU64_Z(t.from(128), mask(wordsFrom128), parts[2])
		VMOVDQU64_Z(t.from(192), mask(wordsFrom192), parts[3])
		VINSERTI64X2(U8(3), t.back(16), parts[3], parts[3])
		if folded {
			lanes := notASCII(parts[:])
			KORTESTB(lanes, lanes)
			JNZ(LabelRef("other"))
		}
		isLong := mask(over128)
		for i, part := range parts {
			if folded {
				toLower(part)
			}
			secret := secrets[i]
			if i < len(endSecrets) {
				secret = ZMM()
				VPBLENDMQ(secrets[i], endSecrets[i], isLong, secret)
			}
			VPXORQ(secret, part, part)
		}
		headSums := sumStripes(parts[0], parts[1], mask(headStripes))
		tailSums := sumStripes(parts[2], parts[3], mask(tailStripes))
		head, rest := totals(headSums, tailSums)

		MOVQ(wordData(lengthPrimeValue), t.result)
		IMULQ(t.length, t.result)
		ADDQ(head, t.result)
		avalanche(t.result)
		ADDQ(t.result, rest)
		avalanche(rest)
		CMPQ(t.length, U32(128))
		CMOVQHI(rest, t.result)
		JMP(LabelRef("hashed"))
	}, func(text) {})
	VZEROUPPER()
	returnValue(left)
}

// prefetchQuarters fetches what prefetchText leaves of a long text.
func prefetchQuarters(header Mem) {
	bytes, quarter := GP64(), GP64()
	MOVQ(header.Offset(8), quarter)
	SHRQ(U8(2), quarter)
	MOVQ(header, bytes)
	ADDQ(quarter, bytes)
	PREFETCHT0(Mem{Base: bytes})
	PREFETCHT0(Mem{Base: bytes, Index: quarter, Scale: 2})
}

// totals sums the lanes of each of two vectors.
func totals(a, b reg.Register) (ofA, ofB reg.Register) {
	sums, other := ZMM(), ZMM()
	VPUNPCKLQDQ(b, a, sums)
	VPUNPCKHQDQ(b, a, other)
	VPADDQ(other, sums, sums)
	VEXTRACTI64X4(U8(1), sums, other.AsY())
	VPADDQ(other.AsY(), sums.AsY(), sums.AsY())
	VEXTRACTI64X2(U8(1), sums.AsY(), other.AsX())
	VPADDQ(other.AsX(), sums.AsX(), sums.AsX())
	ofA, ofB = GP64(), GP64()
	VMOVQ(sums.AsX(), ofA)
	VPEXTRQ(U8(1), sums.AsX(), ofB)
	return ofA, ofB
}

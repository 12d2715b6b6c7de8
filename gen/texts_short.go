package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file hashes eight texts of 4 to 64 bytes at once, with AVX-512. Each text is loaded into a
// vector of its own, and shuffled into the words that XXH3 reads. A transposition then gives
// vector j word j of every text, so that each lane hashes one text.

// shortLayouts holds, for each length modulo 64, the bytes of a text that make up
// the eight words that XXH3 reads.
func shortLayouts() Mem {
	return byteData("shortLayouts", 64*64, func(i int) int {
		length, at := (i/64+63)%64+1, i%64
		switch {
		case length > 32:
			return []int{0, length - 16, 16, length - 32}[at/16] + at%16
		case length > 16 && at < 32:
			return []int{0, length - 16}[at/16] + at%16
		case length > 8 && at < 16:
			return []int{0, length - 8}[at/8] + at%8
		case length >= 4 && at < 8:
			return []int{length - 4, 0}[at/4] + at%4
		}
		return 0
	})
}

// transposeWords swaps the rows and columns of eight vectors.
func transposeWords(rows [group]reg.Register) [group]reg.Register {
	for _, distance := range []int{1, 2, 4} {
		for i := range rows {
			if i&distance != 0 {
				continue
			}
			a, b, even, odd := rows[i], rows[i+distance], ZMM(), ZMM()
			if distance == 1 {
				VPUNPCKLQDQ(b, a, even)
				VPUNPCKHQDQ(b, a, odd)
			} else {
				VSHUFI64X2(U8(0x88), b, a, even)
				VSHUFI64X2(U8(0xdd), b, a, odd)
			}
			rows[i], rows[i+distance] = even, odd
		}
	}
	return rows
}

// hashShortTexts takes whole groups, and in them the keys of 4 to 64 bytes. The bits of
// unhashed must be the lowest.
func hashShortTexts(folded bool) {
	r := textKernel("hashShortTextsAVX512", folded, "")
	hash := shortTextsHasher(r.hasher, folded)
	left, groups, g := AllocLocal(8), GP64(), GP64()
	MOVQ(r.unhashed, left)
	POPCNTQ(r.unhashed, groups)
	SHRQ(U8(3), groups)
	XORL(g.As32(), g.As32())

	Label("group")
	hashes, others := hash(r.keys, r.later)
	KMOVB(others, left.Idx(g, 1))
	VMOVDQU64(hashes, Mem{Base: r.hashes})
	ADDQ(U8(8*group), r.hashes)
	INCQ(g)
	CMPQ(g, groups)
	JB(LabelRef("group"))
	VZEROUPPER()
	MOVQ(left, g)
	returnValue(g)
}

// shortTextsHasher returns what hashes a group of texts of 4 to 64 bytes, and masks the
// others. It fetches the bytes of a later group, and moves both registers on by a group.
//
// It has no branch on the lengths, which in real keys cannot be predicted: a masked load
// takes each key whole, a table puts its words in order, and every lane then goes
// through each of XXH3's cases.
func shortTextsHasher(hasher value, folded bool) func(keys, later reg.Register) (hashes, others reg.Register) {
	hash := shortWordsHasher(hasher)
	return func(keys, later reg.Register) (hashes, others reg.Register) {
		stride := GP64()
		MOVQ(hasher.field("size").Mem, stride)
		lengths := loadLengths(keys, stride)
		words := transposeWords(loadShortTexts(keys, later, stride))

		beyond, others := ZMM(), K()
		VPSUBQ_BCST(wordData(4), lengths, beyond)
		VPCMPUQ_BCST(U8(greater), wordData(64-4), beyond, others)
		if folded {
			KORB(notASCII(words[:]), others, others)
			toLower := lowerCaser()
			for _, word := range words {
				toLower(word)
			}
		}
		return hash(words, lengths), others
	}
}

// loadShortTexts returns a vector for each text, laid out as shortLayouts says.
func loadShortTexts(keys, later, stride reg.Register) (texts [group]reg.Register) {
	layouts, allBits := GP64(), GP64()
	LEAQ(shortLayouts(), layouts)
	MOVQ(I32(-1), allBits)
	for k := range texts {
		if k%3 == 0 {
			PREFETCHT0(Mem{Base: later, Disp: headersAhead})
		}
		prefetchText(Mem{Base: later})
		bytes, length, bits, mask, raw := GP64(), GP64(), GP64(), K(), ZMM()
		MOVQ(Mem{Base: keys}, bytes)
		MOVQ(Mem{Base: keys, Disp: 8}, length)
		BZHIQ(length, allBits, bits) // by the length's low byte, so never too many
		KMOVQ(bits, mask)
		VMOVDQU8_Z(Mem{Base: bytes}, mask, raw)
		ANDL(U8(63), length.As32())
		SHLL(U8(6), length.As32())
		texts[k] = avx512.load(Mem{Base: layouts, Index: length, Scale: 1})
		VPERMB(raw, texts[k], texts[k])
		ADDQ(stride, keys)
		ADDQ(stride, later)
	}
	return texts
}

func loadLengths(keys, stride reg.Register) reg.Register {
	lengths, slices, loaded := ZMM(), newLabel("slices"), newLabel("loaded")
	CMPQ(stride, U8(16))
	JNE(LabelRef(slices))
	VMOVDQA64(columns(Mem{Base: keys}, 16)(8), lengths)
	JMP(LabelRef(loaded))
	Label(slices)
	VMOVDQA64(columns(Mem{Base: keys}, 24)(8), lengths)
	Label(loaded)
	return lengths
}

// shortWordsHasher is XXH3 of 4 to 64 bytes, laid out as shortLayouts says.
func shortWordsHasher(hasher value) func(words [group]reg.Register, lengths reg.Register) reg.Register {
	hashShort, fold, finish := avx512.shortHasher(loadFlip(hasher), 0), avx512.folder(), avx512.avalancher()
	stripes, medium := hasher.field("stripes").Mem, hasher.field("medium").Mem
	return func(words [group]reg.Register, lengths reg.Register) reg.Register {
		lanes := func(predicate uint8, length uint64) reg.Register {
			mask := K()
			VPCMPUQ_BCST(U8(predicate), wordData(length), lengths, mask)
			return mask
		}
		upTo8, upTo16, over16, over32 := lanes(less, 9), lanes(less, 17), lanes(greater, 16), lanes(greater, 32)
		short := ZMM()
		VMOVDQA64(words[0], short)
		hashShort(lengths, short)

		for i, word := range words[:2] {
			VPXORQ_BCST(medium.Offset(8*i), word, upTo16, word)
			VPXORQ_BCST(stripes.Offset(8*i), word, over16, word)
		}
		sum := avx512.mediumSum(words[0], words[1], lengths)
		VPMULLQ_BCST(wordData(lengthPrimeValue), lengths, over16, sum)
		VPADDQ(fold(words[0], words[1]), sum, sum)
		for i, reach := range []reg.Register{over16, over32, over32} {
			at := 2 * (i + 1)
			VPXORQ_BCST(stripes.Offset(8*at), words[at], words[at])
			VPXORQ_BCST(stripes.Offset(8*at+8), words[at+1], words[at+1])
			VPADDQ(fold(words[at], words[at+1]), sum, reach, sum)
		}
		finish(sum)
		VMOVDQA64(short, upTo8, sum)
		return sum
	}
}

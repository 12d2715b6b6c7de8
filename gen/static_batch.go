package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the static filter's kernels for batches. A probe takes a batch through the blocks
// of one level, and notes in two bitmaps which keys passed and which were bumped. A refutation
// then tests the keys that passed against their blocks' extra words.

// probeEights emits the loop of a batch through one level. setUp runs before it,
// and returns the work for eight hashes, which writes a byte of each bitmap.
// Asking for a key's block also fetches that of a key further on.
func probeEights(name string, setUp func() func(hashes Mem, blockOf func(k int) Mem, passed, bumped Mem)) {
	kernel(name, "("+blocksParam+", hashes []uint64, passed, bumped *byte)")
	blocks, hashes, last := loadBlocks(), Load(Param("hashes").Base(), GP64()), GP64()
	passed, bumped := Load(Param("passed"), GP64()), Load(Param("bumped"), GP64())
	LEAQ(Mem{Base: hashes, Index: Load(Param("hashes").Len(), GP64()), Scale: 8, Disp: -64}, last)
	work := setUp()

	Label("eight")
	later := GP64()
	LEAQ(Mem{Base: hashes, Disp: 8 * constantOf("prefetchDistance")}, later)
	CMPQ(later, last)
	CMOVQHI(last, later)
	work(Mem{Base: hashes}, func(k int) Mem {
		PREFETCHT0(Mem{Base: blocks, Index: blockOffset(Mem{Base: later, Disp: 8 * k}), Scale: 1})
		return Mem{Base: blocks, Index: blockOffset(Mem{Base: hashes, Disp: 8 * k}), Scale: 1}
	}, Mem{Base: passed}, Mem{Base: bumped})
	INCQ(passed)
	INCQ(bumped)
	ADDQ(U8(64), hashes)
	CMPQ(hashes, last)
	JBE(LabelRef("eight"))
	VZEROUPPER()
	RET()
}

func staticProbeAVX2() {
	probeEights("probeAVX2", func() func(Mem, func(int) Mem, Mem, Mem) {
		return func(hashes Mem, blockOf func(int) Mem, passed, bumped Mem) {
			matches, bumps := GP32(), GP32()
			XORL(matches, matches)
			XORL(bumps, bumps)
			for k := 7; k >= 0; k-- {
				hash := GP64()
				MOVQ(hashes.Offset(8*k), hash)
				parities, threshold := examineAVX2(blockOf(k), rowOf(hash))
				rank := GP32()
				MOVBLZX(hash.As8(), rank)
				CMPL(rank, U32(255))
				ADCL(I8(-1), rank)
				CMPL(rank, threshold)
				ADCL(bumps, bumps)
				IMULQ(blockMixer, hash)
				SHRQ(U8(56), hash)
				XORL(hash.As32(), parities)
				CMPL(parities, U8(1))
				ADCL(matches, matches)
			}
			ANDNL(matches, bumps, matches)
			MOVB(matches.As8(), passed)
			MOVB(bumps.As8(), bumped)
		}
	})
}

// staticProbeAVX512 collects one byte of each word for each key, and transposes
// them, so that byte j of lane k speaks of word j for key k.
func staticProbeAVX512() {
	probeEights("probeAVX512", func() func(Mem, func(int) Mem, Mem, Mem) {
		splat := avx512.splat
		lowByte, topByte, lowBits, topBits := splat(0), splat(56*everyByte), splat(everyByte), splat(0x80*everyByte)
		fingerprintBits, rankBits, topRank := splat(0x3f3e3d3c3b3a3938), splat(0x003f3e3d3c3b3a39), splat(254)
		rowMixers, fingerprintMixers := splat(bitMixerValue), splat(blockMixerValue)
		transpose := avx512.load(byteData("transpose", 64, func(i int) int { return i%8*8 + i/8 }))
		// Four keys go into each of two vectors, which leaves masks for the rest.
		var places [4]reg.Register
		for k := range places {
			places[k] = maskOf(0x1111111111111111 << k)
		}
		upper, rows := maskOf(0xaaaa), AllocLocal(64)

		return func(from Mem, blockOf func(int) Mem, passed, bumped Mem) {
			hashes, scratch := ZMM(), ZMM()
			VMOVDQU64(from, hashes)
			VPMULLQ(rowMixers, hashes, scratch)
			VPSRLQ(U8(1), scratch, scratch)
			VMOVDQU64(scratch, rows)
			counts, tops := [2]reg.Register{ZMM(), ZMM()}, [2]reg.Register{ZMM(), ZMM()}
			collect := func(which, from, into reg.Register, k int) {
				if k%4 == 0 {
					VPMULTISHIFTQB(from, which, into)
				} else {
					VPMULTISHIFTQB(from, which, places[k%4], into)
				}
			}
			for k := range 8 {
				words := ZMM()
				VMOVDQU64(blockOf(k), words)
				collect(topByte, words, tops[k/4], k)
				VPANDQ_BCST(rows.Offset(8*k), words, words)
				VPOPCNTQ(words, words)
				collect(lowByte, words, counts[k/4], k)
			}
			for _, halves := range [][2]reg.Register{counts, tops} {
				VPBLENDMD(halves[1], halves[0], upper, halves[0])
				VPERMB(halves[0], transpose, halves[0])
			}

			Comment("With their bits spread alike, ranks compare with thresholds.")
			flags := K()
			VPMINUB(topRank, hashes, scratch)
			VPMULTISHIFTQB(scratch, rankBits, scratch)
			VPANDQ(topBits, scratch, scratch)
			VPANDQ(topBits, tops[0], tops[0])
			VPCMPUQ(U8(1), tops[0], scratch, flags)
			KMOVB(flags, bumped)
			KNOTB(flags, flags)
			VPMULLQ(fingerprintMixers, hashes, hashes)
			VPMULTISHIFTQB(hashes, fingerprintBits, hashes)
			VPXORQ(counts[0], hashes, hashes)
			VPTESTNMQ(lowBits, hashes, flags, flags)
			KMOVB(flags, passed)
		}
	})
}

// staticRefute tests the keys of one word of the bitmap while the extra words of
// the next one's keys arrive.
func staticRefute(name string, l level) {
	kernel(name, "(f, lv *byte, hashes []uint64, passed *byte)")
	s, lv := valueAt(Load(Param("f"), GP64()), "Filter"), valueAt(Load(Param("lv"), GP64()), "level")
	hashes, left := Load(Param("hashes").Base(), GP64()), Load(Param("hashes").Len(), GP64())
	passed := Load(Param("passed"), GP64())
	MOVQ(lv.field("count").Mem, reg.RDX)
	// eachKey runs body for the set bits of this word, or of the next.
	eachKey := func(ahead int, body func(set, block reg.Register, hash Mem)) {
		loop, done := newLabel("key"), newLabel("done")
		set, index, block := GP64(), GP64(), GP64()
		MOVQ(Mem{Base: passed, Disp: 8 * ahead}, set)
		TESTQ(set, set)
		JZ(LabelRef(done))
		Label(loop)
		TZCNTQ(set, index)
		hash := Mem{Base: hashes, Index: index, Scale: 8, Disp: 512 * ahead}
		MULXQ(hash, block, block)
		ADDQ(lv.field("first").Mem, block)
		body(set, block, hash)
		BLSRQ(set, set)
		JNZ(LabelRef(loop))
		Label(done)
	}
	fetch := func(_, block reg.Register, _ Mem) {
		loop, words, at := newLabel("line"), GP64(), extraEnd(s, block)
		SHRQ(U8(8), at)
		MOVQ(s.field("extra").Mem, words)
		Label(loop)
		PREFETCHT0(Mem{Base: words, Index: at, Scale: 8})
		ADDQ(U8(8), at)
		CMPQ(at, block)
		JB(LabelRef(loop))
		if l == avx512 {
			block = at // it reads whole vectors
		}
		PREFETCHT0(Mem{Base: words, Index: block, Scale: 8, Disp: -8})
	}

	eachKey(0, fetch)
	Label("word")
	CMPQ(left, U8(64))
	JLE(LabelRef("test"))
	eachKey(1, fetch)
	Label("test")
	eachKey(0, func(set, block reg.Register, hash Mem) {
		passes, bit := newLabel("passes"), GP64()
		if l == avx512 {
			spreadKey(hash)
		}
		l.testExtra(s, block, hash)
		JZ(LabelRef(passes))
		BLSIQ(set, bit)
		XORQ(bit, Mem{Base: passed})
		Label(passes)
	})
	ADDQ(U8(8), passed)
	ADDQ(U32(512), hashes)
	SUBQ(U8(64), left)
	JG(LabelRef("word"))
	RET()
}

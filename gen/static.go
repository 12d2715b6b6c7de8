package main

import (
	"go/types"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the static filter's lookup of one key, and the steps that batches share with it.
// The comment of package internal/core/linear explains rows, fingerprints, thresholds and levels.
// That package's rowMixer and fingerprintMixer are the constants bitMixer and blockMixer here.

// staticKernels emits the kernels of package linear.
func staticKernels() {
	staticProbeAVX512()
	staticProbeAVX2()
	staticRefute("refuteAVX512", avx512)
	staticRefute("refuteAVX2", avx2)
	staticSolve("solveAVX512", avx512)
	staticSolve("solveAVX2", avx2)
}

func product(hash Op, mixer Mem) reg.GPVirtual {
	result := GP64()
	MOVQ(hash, result)
	IMULQ(mixer, result)
	return result
}

func rowOf(hash Op) reg.Register {
	row := product(hash, bitMixer)
	SHRQ(U8(1), row)
	return row
}

// examineAVX2 gives in bit j the parity of a row in word j of a block, and that word's sign.
func examineAVX2(block Mem, row reg.Register) (parities, threshold reg.GPVirtual) {
	parities, threshold = GP32(), GP32()
	// Words 0, 1, 4, 5 and words 2, 3, 6, 7, so that their halves shuffle into order.
	a, b, low, high := YMM(), YMM(), YMM(), YMM()
	for i, words := range []reg.VecVirtual{a, b} {
		VBROADCASTI128(block.Offset(16*i), words)
		VINSERTI128(U8(1), block.Offset(32+16*i), words, words)
	}
	VSHUFPS(U8(0xdd), b, a, high)
	VMOVMSKPS(high, threshold)
	lane := XMM()
	VMOVQ(row, lane)
	VPBROADCASTQ(lane, low)
	VPAND(low, a, a)
	VPAND(low, b, b)
	VSHUFPS(U8(0x88), b, a, low)
	VSHUFPS(U8(0xdd), b, a, high)
	for by := 16; by > 0; by /= 2 {
		VPXOR(high, low, low)
		VPSLLD(U8(by), low, high)
	}
	VPXOR(high, low, low)
	VMOVMSKPS(low, parities)
	return parities, threshold
}

// extraEnd turns a block's number into the end of its extra words, and returns
// where they start, times 256.
func extraEnd(s value, block reg.Register) (start reg.Register) {
	start = GP64()
	IMULQ(s.field("width").Mem, block)
	LEAQ(Mem{Base: block, Disp: 255}, start)
	MOVQ(s.field("width").Mem, block)
	ADDQ(start, block)
	SHRQ(U8(8), block)
	return start
}

// With AVX-512, one key's row and its hash times the fingerprint's mixer fill these.
var rowLanes, mixedLanes = reg.Z18, reg.Z19

// spreadKey fills rowLanes and mixedLanes.
func spreadKey(hash Op) {
	VPBROADCASTQ(hash, mixedLanes)
	VPMULLQ_BCST(bitMixer, mixedLanes, rowLanes)
	VPSRLQ(U8(1), rowLanes, rowLanes)
	VPMULLQ_BCST(blockMixer, mixedLanes, mixedLanes)
}

// wrongWords overwrites eight words with ones whose low bits are set where their
// parities differ from the top byte of mixedLanes.
func wrongWords(words reg.Register) {
	VPANDQ(rowLanes, words, words)
	VPOPCNTQ(words, words)
	VPSRLVQ(byteData("fingerprintBits", 64, func(i int) int { return (56 + i/8) >> (i % 8 * 8) }), mixedLanes, reg.Z17)
	VPXORQ(reg.Z17, words, words)
}

// testExtra sets the zero flag if a key passes a block's extra words. It overwrites
// block. With AVX-512 it follows spreadKey.
func (l level) testExtra(s value, block reg.Register, hash Op) {
	if l == avx2 {
		testExtraByWord(s, block, rowOf(hash), product(hash, blockMixer))
		return
	}
	loop, done, left, at := newLabel("extra"), newLabel("tested"), GP64(), GP64()
	IMULQ(s.field("width").Mem, block)
	ADDQ(U32(255), block)
	MOVBQZX(block.(reg.GPVirtual).As8(), left)
	ADDQ(s.field("width").Mem, left)
	SHRQ(U8(8), left)
	BZHIQ(left, wordData(^uint64(0)), left) // a bit for each word
	SHRQ(U8(8), block)
	MOVQ(s.field("extra").Mem, at)
	Label(loop)
	KMOVB(left.As32(), reg.K1)
	VMOVDQU64_Z(Mem{Base: at, Index: block, Scale: 8}, reg.K1, reg.Z16)
	VPSLLQ(U8(8), mixedLanes, mixedLanes)
	wrongWords(reg.Z16)
	VPTESTMQ_BCST(one, reg.Z16, reg.K1, reg.K1)
	CMPQ(left, U32(255))
	JBE(LabelRef(done))
	KORTESTB(reg.K1, reg.K1)
	JNZ(LabelRef(done))
	ADDQ(U8(64), at)
	SHRQ(U8(8), left)
	JMP(LabelRef(loop))
	Label(done)
	KORTESTB(reg.K1, reg.K1)
}

// testExtraByWord reads as many words as the widest block has, up to the end of
// this one's, so that the loop's length is constant and its branch is predicted. No block is wider
// than the first, so it never reads before the start.
func testExtraByWord(s value, block, row, mixed reg.Register) {
	start := extraEnd(s, block)
	SHRQ(U8(8), start)
	SUBQ(s.field("widest").Mem, block)
	at, left, parities, word := GP64(), GP64(), GP64(), GP64()
	MOVQ(s.field("extra").Mem, at)
	MOVQ(s.field("widest").Mem, left)
	LEAQ(Mem{Base: at, Index: block, Scale: 8}, at)
	SUBQ(block, start) // 1 if the first word is the block before's
	XORL(parities.As32(), parities.As32())
	loop := newLabel("extra")
	Label(loop)
	MOVQ(Mem{Base: at, Index: left, Scale: 8, Disp: -8}, word)
	ANDQ(row, word)
	POPCNTQ(word, word)
	ANDL(U8(1), word.As32())
	LEAQ(Mem{Base: word, Index: parities, Scale: 2}, parities)
	DECQ(left)
	JNZ(LabelRef(loop))
	MOVQ(s.field("widest").Mem, left)
	SUBQ(start, left)
	SHRXQ(start, parities, parities)
	BSWAPQ(mixed)
	SHRQ(U8(8), mixed)
	XORQ(mixed, parities)
	BZHIQ(left, parities, parities)
}

// staticKey emits the kernel that goes from one key to its answer.
func staticKey() {
	single("containsStatic", "(f, key *byte) bool", func() {
		filter := valueAt(Load(Param("f"), GP64()), "anyStatic")
		withHash(filter.field("hasher").follow(), func(hash reg.Register) {
			byLevel(func(l level) { l.walkLevels(filter.field("Table").follow(), hash.(reg.GPVirtual)) })
		})
	})
}

// testBlock returns a block's threshold, and what sets the zero flag if the hash
// passes. How many lookups overlap depends on how few general registers each
// writes, so with AVX-512 the work stays in vectors.
func (l level) testBlock(block Mem, hash, mixed reg.Register) (threshold reg.GPVirtual, compare func()) {
	if l == avx2 {
		parities, threshold := examineAVX2(block, rowOf(hash))
		VZEROUPPER()
		return threshold, func() {
			fingerprint := GP64()
			RORXQ(U8(56), mixed, fingerprint)
			CMPB(fingerprint.As8(), parities.As8())
		}
	}
	threshold = GP32()
	VMOVDQU64(block, reg.Z16)
	VPMOVQ2M(reg.Z16, reg.K1)
	KMOVB(reg.K1, threshold)
	spreadKey(hash)
	wrongWords(reg.Z16)
	VPTESTMQ_BCST(one, reg.Z16, reg.K1)
	return threshold, func() { KORTESTB(reg.K1, reg.K1) }
}

// walkLevels emits linear.Filter.Contains, followed by the check for a closed table.
func (l level) walkLevels(table value, hash reg.GPVirtual) {
	loop, bumped, extra, decided := newLabel("level"), newLabel("bumped"), newLabel("wide"), newLabel("decided")
	s, levels, mixed, later := table.field("Filter"), GP64(), GP64(), GP64()
	MOVQ(s.field("levels").Mem, levels)
	this := value{Mem{Base: levels}, s.field("levels").goType.(*types.Slice).Elem()}
	next := value{this.Offset(this.size()), this.goType}

	Label(loop)
	MOVQ(hash, reg.RDX)
	block := blockOffset(this.field("count").Mem)
	ADDQ(this.field("blocks").Mem, block)
	IMULQ(blockMixer, reg.RDX)
	MOVQ(reg.RDX, mixed)
	threshold, compare := l.testBlock(Mem{Base: block}, hash, mixed)
	Comment("Whether the key is bumped is known late, so its next block is fetched now.")
	MULXQ(next.field("bytes").Mem, later, later)
	ADDQ(next.field("blocks").Mem, later)
	PREFETCHT0(Mem{Base: later})
	CMPB(hash.As8(), threshold.As8())
	JCS(LabelRef(bumped))
	CMPB(threshold.As8(), U8(255)) // which is above every rank
	JE(LabelRef(bumped))
	CMPQ(s.field("width").Mem, U8(0))
	JNE(LabelRef(extra))
	compare()
	Label(decided)
	SETEQ(answer())
	returnUnlessClosed(table.field("region").follow().field("watch"), 1)

	Label(extra)
	compare()
	JNE(LabelRef(decided))
	SUBQ(s.field("blocks").Mem, block)
	SHRQ(U8(6), block)
	l.testExtra(s, block, hash)
	JMP(LabelRef(decided))

	Label(bumped)
	MOVQ(mixed, hash)
	xorShift(hash, 32)
	INCQ(hash)
	ADDQ(U8(this.size()), levels)
	CMPQ(this.field("count").Mem, U8(0))
	JNE(LabelRef(loop))
	TESTQ(levels, levels) // not zero: absent
	JMP(LabelRef(decided))
}

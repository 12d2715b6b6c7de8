package main

import (
	"math/bits"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The counting filter's kernels do what raiseCodesGo and lowerCodesGo do, with one
// word of a block in each 64-bit lane. They use no PDEP, which is slow on AMD's
// Zen 2 and older. AVX2 takes a block in two halves, whose instructions alternate,
// since each half is one long chain in which every step waits for the one before.

const codeParams = "(blocks [][8]uint64, codes *[8]uint64, hashes []uint64)"

func codeKernels() {
	for _, k := range []codeKernel{{level: "AVX512", width: 64}, {level: "AVX2", width: 32}} {
		k.raise()
		k.lower()
	}
}

// perWord is a value for each word of a block: one vector with AVX-512, and two with AVX2.
type perWord []Op

// codeKernel emits one kernel.
type codeKernel struct {
	level string
	width int // of a vector, in bytes

	// These describe the current key: its block, and its bit in each word.
	words, codes, positions perWord

	// These are constants. With AVX2 most of them stay in memory.
	zero, laneOnes, byteOnes, firstBytes, stuckZeros, bitsSoFar, lowNibbles, nibbleCounts perWord
}

func (k *codeKernel) raise() {
	TEXT("raiseCodes"+k.level, NOSPLIT, "func"+codeParams+" (done, fresh int)")
	fresh := GP64()
	XORL(fresh.As32(), fresh.As32())
	k.eachHash(func(stop LabelRef) {
		k.testAny(k.apply(VPSRLQ, k.each(U8(63)), k.load(k.codes)))
		JNZ(stop)

		start := k.runStart()
		code := k.load(k.codes)
		rest := k.apply(VPSRLVQ, start, code)
		wasClear := k.isClear()
		start = k.unlessZero(k.or(wasClear, k.and(k.stuckZeros, rest)), start)
		inserted := k.apply(VPSLLVQ, start, k.apply(VPADDQ, wasClear, rest))
		k.move(k.apply(VPADDQ, inserted, code), k.codes)
		k.move(k.or(k.words, k.apply(VPSLLVQ, k.positions, wasClear)), k.words)

		anyClear := GP64()
		XORL(anyClear.As32(), anyClear.As32())
		k.testAny(wasClear)
		SETNE(anyClear.As8())
		ADDQ(anyClear, fresh)
	})
	Store(fresh, Return("fresh"))
	RET()
}

func (k *codeKernel) lower() {
	TEXT("lowerCodes"+k.level, NOSPLIT, "func"+codeParams+" (done int)")
	sideMark := GP64()
	MOVQ(U64(1<<(constantOf("codeBits")-1)), sideMark)
	k.eachHash(func(stop LabelRef) {
		CMPQ(k.codes[0], sideMark)
		JEQ(stop)
		k.testAny(k.isClear())
		JNZ(stop)

		start := k.runStart()
		code := k.load(k.codes)
		rest := k.apply(VPSRLVQ, start, code)
		start = k.unlessZero(k.and(k.stuckZeros, rest), start)
		deleted := k.apply(VPSUBQ, k.apply(VPSRLQ, k.each(U8(1)), rest), rest)
		k.move(k.apply(VPSUBQ, k.apply(VPSLLVQ, start, deleted), code), k.codes)
		cleared := k.apply(VPSLLVQ, k.positions, k.and(k.laneOnes, rest))
		k.move(k.andNot(k.words, cleared), k.words)
	})
	RET()
}

// eachHash emits the loop over the hashes, and sets the result "done".
func (k *codeKernel) eachHash(change func(stop LabelRef)) {
	blocks, codes := Load(Param("blocks").Base(), GP64()), Load(Param("codes"), GP64())
	blockCount := Load(Param("blocks").Len(), GP64())
	hashes, hashCount := Load(Param("hashes").Base(), GP64()), Load(Param("hashes").Len(), GP64())
	k.loadConstants()
	done := GP64()
	XORL(done.As32(), done.As32())
	JMP(LabelRef("more"))

	Label("next")
	offset, positions := GP64(), GP64()
	MOVQ(Mem{Base: hashes, Index: done, Scale: 8}, reg.RDX)
	MULXQ(blockCount, positions, offset)
	SHLQ(U8(6), offset)
	MOVQ(reg.RDX, positions)
	IMULQ(bitMixer, positions)
	ANDQ(positionMask, positions)
	k.words, k.codes, k.positions = nil, nil, k.registers()
	for i, vector := range k.positions {
		if i > 0 {
			SHRQ(U8(32), positions)
		}
		packed := XMM()
		VMOVQ(positions, packed)
		VPMOVZXBQ(packed, vector)
		k.words = append(k.words, Mem{Base: blocks, Index: offset, Scale: 1, Disp: i * k.width})
		k.codes = append(k.codes, Mem{Base: codes, Index: offset, Scale: 1, Disp: i * k.width})
	}
	change("stop")
	INCQ(done)

	Label("more")
	CMPQ(done, hashCount)
	JLT(LabelRef("next"))
	Label("stop")
	VZEROUPPER()
	Store(done, Return("done"))
}

// runStart returns where the run of the key's bit starts in each code. With n set
// bits below the key's, that is the number of places in the code that have fewer
// than n ones below them. It counts those places first by bytes, and then by the
// bits of one byte.
func (k *codeKernel) runStart() perWord {
	code := k.load(k.codes)
	shifted := k.apply(VPADDQ, code, code)
	totals := k.countBits(shifted)
	for _, distance := range []U8{8, 16, 32} {
		totals = k.apply(VPADDB, k.apply(VPSLLQ, k.each(distance), totals), totals)
	}
	lowerBits := k.apply(VPSUBQ, k.laneOnes, k.apply(VPSLLVQ, k.positions, k.laneOnes))
	rank := k.spread(k.sumBytes(k.countBits(k.and(k.words, lowerBits))))
	offset := k.apply(VPSLLQ, k.each(U8(3)), k.countLess(totals, rank))

	remaining := k.apply(VPSUBB, k.apply(VPSLLQ, k.each(U8(8)), totals), rank)
	chosen := k.spread(k.apply(VPSRLVQ, offset, shifted))
	remaining = k.spread(k.apply(VPSRLVQ, offset, remaining))
	bitTotals := k.countBits(k.and(k.bitsSoFar, chosen))
	return k.apply(VPADDQ, k.countLess(bitTotals, remaining), offset)
}

// isClear returns 1 in each lane whose word lacks the key's bit.
func (k *codeKernel) isClear() perWord {
	return k.andNot(k.laneOnes, k.apply(VPSRLVQ, k.positions, k.load(k.words)))
}

// unlessZero returns the shifts, but one that leaves nothing in each lane where a
// small value is zero. That is how a stuck counter stays as it is.
func (k *codeKernel) unlessZero(values, shifts perWord) perWord {
	return k.or(k.apply(VPSRLQ, k.each(U8(32)), k.apply(VPSUBQ, k.laneOnes, values)), shifts)
}

// countLess returns, for each lane, in how many bytes a is less than b.
func (k *codeKernel) countLess(a, b perWord) perWord {
	return k.sumBytes(k.apply(VPMINUB, k.byteOnes, k.apply(VPSUBUSB, a, b)))
}

// sumBytes returns the sum of each lane's bytes.
func (k *codeKernel) sumBytes(v perWord) perWord { return k.apply(threeOperands(VPSADBW), k.zero, v) }

// spread copies the first byte of each lane to the others.
func (k *codeKernel) spread(v perWord) perWord { return k.apply(VPSHUFB, k.firstBytes, v) }

// countBits returns the number of ones in each byte.
func (k *codeKernel) countBits(v perWord) perWord {
	if k.isWide() {
		return k.apply(VPOPCNTB, v)
	}
	high := k.and(k.lowNibbles, k.apply(VPSRLQ, k.each(U8(4)), v))
	low := k.and(k.lowNibbles, v)
	return k.apply(VPADDB, k.apply(VPSHUFB, low, k.nibbleCounts), k.apply(VPSHUFB, high, k.nibbleCounts))
}

// testAny clears the zero flag if any lane has a bit set.
func (k *codeKernel) testAny(v perWord) {
	if k.isWide() {
		mask := K()
		VPTESTMQ(v[0], v[0], mask)
		KORTESTB(mask, mask)
		return
	}
	both := YMM()
	VPOR(v[0], v[1], both)
	VPTEST(both, both)
}

func (k *codeKernel) loadConstants() {
	repeated := func(name string, value uint64) Mem {
		return byteData(name, 32, func(i int) int { return int(value >> (i % 8 * 8) & 0xff) })
	}
	constant := func(data Mem) perWord {
		if k.isWide() {
			return k.inRegister(data)
		}
		return k.each(data)
	}
	k.laneOnes = k.inRegister(repeated("laneOnes", 1))
	k.zero = constant(repeated("zeros", 0))
	k.byteOnes = constant(repeated("byteOnes", 0x0101010101010101))
	k.stuckZeros = constant(repeated("stuckZeros", uint64(constantOf("stuckZeros"))))
	k.bitsSoFar = constant(repeated("bitsSoFar", 0xff7f3f1f0f070301))
	k.firstBytes = constant(byteData("firstBytes", 32, func(i int) int { return i & 8 }))
	if !k.isWide() {
		k.lowNibbles = constant(repeated("lowNibbles", 0x0f0f0f0f0f0f0f0f))
		nibbleCounts := byteData("nibbleCounts", 32, func(i int) int { return bits.OnesCount(uint(i % 16)) })
		k.nibbleCounts = k.inRegister(nibbleCounts)
	}
}

// inRegister loads 32 bytes into one register, which serves every part of a block.
func (k *codeKernel) inRegister(data Mem) perWord {
	vector := k.registers()[0]
	k.either(VBROADCASTI64X4, twoOperands(VMOVDQU))(data, vector)
	return k.each(vector)
}

func (k *codeKernel) isWide() bool { return k.width == 64 }

// each returns the same operand for every vector.
func (k *codeKernel) each(operand Op) perWord { return slices.Repeat(perWord{operand}, 64/k.width) }

func (k *codeKernel) registers() perWord {
	if k.isWide() {
		return perWord{ZMM()}
	}
	return perWord{YMM(), YMM()}
}

// apply emits an instruction for each vector, and returns the new registers that hold
// the result. The operands are in the assembler's order, so the first is taken from the second.
func (k *codeKernel) apply(instruction func(...Op), operands ...perWord) perWord {
	result := k.registers()
	for i := range result {
		var ops []Op
		for _, operand := range operands {
			ops = append(ops, operand[i])
		}
		instruction(append(ops, result[i])...)
	}
	return result
}

// either picks between the names that an instruction has at the two levels.
func (k *codeKernel) either(avx512, avx2 func(...Op)) func(...Op) {
	if k.isWide() {
		return avx512
	}
	return avx2
}

func (k *codeKernel) and(a, b perWord) perWord {
	return k.apply(k.either(VPANDQ, threeOperands(VPAND)), a, b)
}

// andNot returns the bits of a that b lacks.
func (k *codeKernel) andNot(a, b perWord) perWord {
	return k.apply(k.either(VPANDNQ, threeOperands(VPANDN)), a, b)
}

func (k *codeKernel) or(a, b perWord) perWord {
	return k.apply(k.either(VPORQ, threeOperands(VPOR)), a, b)
}

func (k *codeKernel) load(from perWord) perWord {
	v := k.registers()
	k.move(from, v)
	return v
}

func (k *codeKernel) move(from, to perWord) {
	for i := range from {
		k.either(VMOVDQU64, twoOperands(VMOVDQU))(from[i], to[i])
	}
}

func twoOperands(instruction func(a, b Op)) func(...Op) {
	return func(ops ...Op) { instruction(ops[0], ops[1]) }
}

func threeOperands(instruction func(a, b, c Op)) func(...Op) {
	return func(ops ...Op) { instruction(ops[0], ops[1], ops[2]) }
}

package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The counting filter's kernels do what raiseCodesGo and lowerCodesGo do, with one
// word of a block in each 64-bit lane. They use no PDEP, which is slow on AMD's
// Zen 2 and older. AVX2 takes a block in two halves.

const codeParams = "(blocks [][8]uint64, codes *[8]uint64, hashes []uint64)"

func codeKernels() {
	for _, k := range []codeKernel{{level: "AVX512", width: 64}, {level: "AVX2", width: 32}} {
		k.raise()
		k.lower()
	}
}

// codeKernel emits one kernel.
type codeKernel struct {
	level string
	width int // of a vector, in bytes

	// These constants are always in registers.
	zero, byteOnes, laneOnes, firstBytes reg.VecVirtual
	// These serve AVX2's count of bits.
	lowNibbles, nibbleCounts reg.VecVirtual
	// These stay in memory where registers are few.
	stuckZeros, bitsSoFar Op
}

// codePart is as much of a key's block as one vector holds.
type codePart struct {
	words, codes Mem
	positions    reg.VecVirtual // of the key's bit in each word
}

func (k *codeKernel) raise() {
	TEXT("raiseCodes"+k.level, NOSPLIT, "func"+codeParams+" (done, fresh int)")
	fresh := GP64()
	XORL(fresh.As32(), fresh.As32())
	k.eachHash(func(parts []codePart, stop LabelRef) {
		k.testAny(parts, func(p codePart) reg.VecVirtual { return k.apply(VPSRLQ, U8(63), k.load(p.codes)) })
		JNZ(stop)
		anyClear := GP64()
		XORL(anyClear.As32(), anyClear.As32())
		k.testAny(parts, k.isClear)
		SETNE(anyClear.As8())
		ADDQ(anyClear, fresh)
		for _, p := range parts {
			k.raisePart(p)
		}
	})
	Store(fresh, Return("fresh"))
	RET()
}

func (k *codeKernel) raisePart(p codePart) {
	code := k.load(p.codes)
	start := k.runStart(p, code)
	rest := k.apply(VPSRLVQ, start, code)
	wasClear := k.isClear(p)
	start = k.unlessZero(k.or(wasClear, k.and(k.stuckZeros, rest)), start)
	inserted := k.apply(VPSLLVQ, start, k.apply(VPADDQ, wasClear, rest))
	k.move(k.apply(VPADDQ, inserted, code), p.codes)
	k.move(k.or(p.words, k.apply(VPSLLVQ, p.positions, k.laneOnes)), p.words)
}

func (k *codeKernel) lower() {
	TEXT("lowerCodes"+k.level, NOSPLIT, "func"+codeParams+" (done int)")
	sideMark := GP64()
	MOVQ(U64(1<<(constantOf("codeBits")-1)), sideMark)
	k.eachHash(func(parts []codePart, stop LabelRef) {
		CMPQ(parts[0].codes, sideMark)
		JEQ(stop)
		k.testAny(parts, k.isClear)
		JNZ(stop)
		for _, p := range parts {
			k.lowerPart(p)
		}
	})
	RET()
}

func (k *codeKernel) lowerPart(p codePart) {
	code := k.load(p.codes)
	start := k.runStart(p, code)
	rest := k.apply(VPSRLVQ, start, code)
	start = k.unlessZero(k.and(k.stuckZeros, rest), start)
	deleted := k.apply(VPSUBQ, k.apply(VPSRLQ, U8(1), rest), rest)
	k.move(k.apply(VPSUBQ, k.apply(VPSLLVQ, start, deleted), code), p.codes)
	cleared := k.apply(VPSLLVQ, p.positions, k.and(k.laneOnes, rest))
	k.move(k.apply(VPSUBQ, cleared, k.load(p.words)), p.words)
}

// eachHash emits the loop over the hashes, and sets the result "done".
func (k *codeKernel) eachHash(change func(parts []codePart, stop LabelRef)) {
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
	var parts []codePart
	for at := 0; at < 64; at += k.width {
		if at > 0 {
			SHRQ(U8(k.width), positions) // one byte for each eight bytes of the block
		}
		packed := XMM()
		VMOVQ(positions, packed)
		parts = append(parts, codePart{
			words:     Mem{Base: blocks, Index: offset, Scale: 1, Disp: at},
			codes:     Mem{Base: codes, Index: offset, Scale: 1, Disp: at},
			positions: k.apply(VPMOVZXBQ, packed),
		})
	}
	change(parts, "stop")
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
func (k *codeKernel) runStart(p codePart, code reg.VecVirtual) reg.VecVirtual {
	lowerBits := k.apply(VPSUBQ, k.laneOnes, k.apply(VPSLLVQ, p.positions, k.laneOnes))
	rank := k.spread(k.sumBytes(k.countBits(k.and(p.words, lowerBits))))

	shifted := k.apply(VPADDQ, code, code)
	totals := k.countBits(shifted)
	for _, distance := range []U8{8, 16, 32} {
		totals = k.apply(VPADDB, k.apply(VPSLLQ, distance, totals), totals)
	}
	offset := k.apply(VPSLLQ, U8(3), k.countLess(totals, rank))

	remaining := k.apply(VPSUBB, k.apply(VPSLLQ, U8(8), totals), rank)
	remaining = k.spread(k.apply(VPSRLVQ, offset, remaining))
	chosen := k.spread(k.apply(VPSRLVQ, offset, shifted))
	bitTotals := k.countBits(k.and(k.bitsSoFar, chosen))
	return k.apply(VPADDQ, k.countLess(bitTotals, remaining), offset)
}

// isClear returns 1 in each lane whose word lacks the key's bit.
func (k *codeKernel) isClear(p codePart) reg.VecVirtual {
	return k.andNot(k.laneOnes, k.apply(VPSRLVQ, p.positions, k.load(p.words)))
}

// unlessZero returns the shifts, but one that leaves nothing in each lane where a
// small value is zero. That is how a stuck counter stays as it is.
func (k *codeKernel) unlessZero(values, shifts reg.VecVirtual) reg.VecVirtual {
	return k.or(k.apply(VPSRLQ, U8(32), k.apply(VPSUBQ, k.laneOnes, values)), shifts)
}

// countLess returns, for each lane, in how many bytes a is less than b.
func (k *codeKernel) countLess(a, b reg.VecVirtual) reg.VecVirtual {
	return k.sumBytes(k.apply(VPMINUB, k.byteOnes, k.apply(VPSUBUSB, a, b)))
}

// sumBytes returns the sum of each lane's bytes.
func (k *codeKernel) sumBytes(v reg.VecVirtual) reg.VecVirtual {
	sums := k.vector()
	VPSADBW(k.zero, v, sums)
	return sums
}

// spread copies the first byte of each lane to the others.
func (k *codeKernel) spread(v reg.VecVirtual) reg.VecVirtual {
	return k.apply(VPSHUFB, k.firstBytes, v)
}

// countBits returns the number of ones in each byte.
func (k *codeKernel) countBits(v reg.VecVirtual) reg.VecVirtual {
	if k.isWide() {
		return k.apply(VPOPCNTB, v)
	}
	low := k.apply(VPSHUFB, k.and(k.lowNibbles, v), k.nibbleCounts)
	high := k.apply(VPSHUFB, k.and(k.lowNibbles, k.apply(VPSRLQ, U8(4), v)), k.nibbleCounts)
	return k.apply(VPADDB, low, high)
}

// testAny clears the zero flag if the value of any part has a bit set.
func (k *codeKernel) testAny(parts []codePart, valueOf func(codePart) reg.VecVirtual) {
	all := valueOf(parts[0])
	if !k.isWide() {
		all = k.or(valueOf(parts[1]), all)
		VPTEST(all, all)
		return
	}
	lanes := K()
	VPTESTMQ(all, all, lanes)
	KORTESTB(lanes, lanes)
}

func (k *codeKernel) loadConstants() {
	lanes := func(name string, value uint64) Mem {
		return byteData(name, 32, func(i int) int { return int(value >> (i % 8 * 8) & 0xff) })
	}
	k.zero = k.vector()
	VPXOR(k.zero.AsX(), k.zero.AsX(), k.zero.AsX())
	k.byteOnes = k.loadConstant(lanes("byteOnes", 0x0101010101010101))
	k.laneOnes = k.loadConstant(lanes("laneOnes", 1))
	k.firstBytes = k.loadConstant(byteData("firstBytes", 32, func(i int) int { return i & 8 }))
	stuckZeros := lanes("stuckZeros", uint64(constantOf("stuckZeros")))
	bitsSoFar := lanes("bitsSoFar", 0xff7f3f1f0f070301)
	if k.isWide() {
		k.stuckZeros, k.bitsSoFar = k.loadConstant(stuckZeros), k.loadConstant(bitsSoFar)
		return
	}
	k.stuckZeros, k.bitsSoFar = stuckZeros, bitsSoFar
	k.lowNibbles = k.loadConstant(lanes("lowNibbles", 0x0f0f0f0f0f0f0f0f))
	k.nibbleCounts = k.loadConstant(byteData("nibbleCounts", 32, func(i int) int { return bits.OnesCount(uint(i % 16)) }))
}

func (k *codeKernel) loadConstant(data Mem) reg.VecVirtual {
	if k.isWide() {
		return k.apply(VBROADCASTI64X4, data)
	}
	return k.load(data)
}

func (k *codeKernel) isWide() bool { return k.width == 64 }

func (k *codeKernel) vector() reg.VecVirtual {
	if k.isWide() {
		return ZMM()
	}
	return YMM()
}

// apply emits an instruction, and returns the new register that holds its result.
// The operands are in the assembler's order, so the first is taken from the second.
func (k *codeKernel) apply(instruction func(...Op), operands ...Op) reg.VecVirtual {
	result := k.vector()
	instruction(append(operands, result)...)
	return result
}

// either emits an instruction that has a different name at each level.
func (k *codeKernel) either(wide func(...Op), narrow func(a, b, result Op), a, b Op) reg.VecVirtual {
	if k.isWide() {
		return k.apply(wide, a, b)
	}
	result := k.vector()
	narrow(a, b, result)
	return result
}

func (k *codeKernel) and(a, b Op) reg.VecVirtual    { return k.either(VPANDQ, VPAND, a, b) }
func (k *codeKernel) andNot(a, b Op) reg.VecVirtual { return k.either(VPANDNQ, VPANDN, a, b) }
func (k *codeKernel) or(a, b Op) reg.VecVirtual     { return k.either(VPORQ, VPOR, a, b) }

func (k *codeKernel) load(from Mem) reg.VecVirtual {
	v := k.vector()
	k.move(from, v)
	return v
}

func (k *codeKernel) move(from, to Op) {
	if k.isWide() {
		VMOVDQU64(from, to)
	} else {
		VMOVDQU(from, to)
	}
}

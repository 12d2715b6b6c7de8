package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the work for one hash a call: testing or setting its bits, in one block or in
// several. Package asm's kernels are made of just that, and keys.go puts the hashing in front.

// shape is where a kernel finds a filter's blocks, their number and how many a key takes.
type shape struct{ blocks, count, lines Mem }

// keyOp is the work for one hash. Each of its functions overwrites the hash, stores the
// answer if there is one, and then emits finish, which must return.
type keyOp struct {
	oneBlock, severalBlocks func(s shape, hash reg.Register, finish func())
}

func (op keyOp) emit(s shape, hash reg.Register, finish func()) {
	several := newLabel("several")
	CMPQ(s.lines, U8(1))
	JG(LabelRef(several))
	op.oneBlock(s, hash, finish)
	Label(several)
	op.severalBlocks(s, hash, finish)
}

// single emits a kernel for one key. It has no frame, so that it can jump to
// the label "fallback", which hands over to the Go function of its name.
func single(name, signature string, body func()) {
	kernel(name, signature)
	Attributes(NOSPLIT)
	alignToCacheLine()
	body()
	Label("fallback")
	tailCall(name + "Go")
}

// answer is the place of the kernel's first result.
func answer() Mem { return addressOf(ReturnIndex(0)) }

func returnValue(result reg.Register) {
	Store(result, ReturnIndex(0))
	RET()
}

// singleHash emits a kernel of package asm, which does op for one ready hash.
func singleHash(name string, op func(level) keyOp) {
	single(name, "("+blocksParam+", lines int, hash uint64) bool", func() {
		s := shape{NewParamAddr("blocks_base", 0), NewParamAddr("blocks_len", 8), NewParamAddr("lines", 24)}
		jumpUnless("useKernels", "fallback")
		CMPQ(s.count, U8(0))
		JE(LabelRef("fallback"))
		hash := Load(Param("hash"), GP64())
		byLevel(func(l level) { op(l).emit(s, hash, RET) })
	})
}

// leave ends a keyOp. Code for AVX2 needs VZEROUPPER, or later SSE code would slow down. Code
// for AVX-512 uses only the registers from Z16 on, which SSE cannot see.
func (l level) leave() {
	if l == avx2 {
		VZEROUPPER()
	}
}

func (s shape) blockOf(hash reg.Register) Mem {
	MOVQ(s.count, reg.RDX)
	block := blockOffset(hash)
	ADDQ(s.blocks, block)
	return Mem{Base: block}
}

func copyOf(x reg.Register) reg.Register {
	c := GP64()
	MOVQ(x, c)
	return c
}

// wideBits returns a hash's bit in each lane. It overwrites hash, and Z17.
func wideBits(hash reg.Register) reg.Register {
	IMULQ(bitMixer, hash)
	VMOVQ(hash, reg.X16)
	VPMOVZXBQ(reg.X16, reg.Z16)
	VPBROADCASTQ(one, reg.Z17)
	VPROLVQ(reg.Z16, reg.Z17, reg.Z16)
	return reg.Z16
}

// test sets the zero flag if a hash's block has its bits. It overwrites hash.
func (l level) test(s shape, hash reg.Register) {
	block := s.blockOf(hash)
	if l == avx2 {
		signs := GP32()
		VMOVMSKPD(probeFromHash(block, hash, toSigns).signs(), signs)
		CMPL(signs, U8(15))
		return
	}
	VPTESTNMQ(block, wideBits(hash), reg.K1)
	KORTESTB(reg.K1, reg.K1)
}

// set is test, and also sets the bits.
func (l level) set(s shape, hash reg.Register, atomic bool) {
	block := s.blockOf(hash)
	if l == avx2 {
		missing := probeFromHash(block, hash, toBits).setMissing(loadOnes(), atomic)
		VPTEST(missing, missing)
		return
	}
	bits, words := wideBits(hash), reg.Z17
	VMOVDQU64(block, words)
	VPTESTNMQ(bits, words, reg.K1)
	VPORQ(bits, words, words)
	VMOVDQU64(words, block)
	KORTESTB(reg.K1, reg.K1)
}

// testBlocks answers whether all of a key's bits are set.
func testBlocks(l level) keyOp {
	answerAnd := func(finish func()) {
		SETEQ(answer())
		l.leave()
		finish()
	}
	return keyOp{
		oneBlock: func(s shape, hash reg.Register, finish func()) {
			l.test(s, hash)
			answerAnd(finish)
		},
		severalBlocks: func(s shape, hash reg.Register, finish func()) {
			more, done, lines := newLabel("more"), newLabel("done"), GP64()
			MOVQ(s.lines, lines)
			Label(more)
			l.test(s, copyOf(hash))
			JNE(LabelRef(done))
			nextBlock(hash)
			DECQ(lines)
			CMPQ(lines, U8(1))
			JG(LabelRef(more))
			Comment("The last block's answer is never branched on.")
			l.test(s, hash)
			Label(done)
			answerAnd(finish)
		},
	}
}

// eachBlock emits a loop that gives work a copy of the hash of each of a key's blocks.
func (s shape) eachBlock(hash reg.Register, work func(hash reg.Register)) {
	more, lines := newLabel("more"), GP64()
	MOVQ(s.lines, lines)
	Label(more)
	work(copyOf(hash))
	nextBlock(hash)
	DECQ(lines)
	JNZ(LabelRef(more))
}

// setBlocks answers whether any bit was new.
func setBlocks(l level, atomic bool) keyOp {
	checkAlignment := func(s shape) {
		if atomic {
			TESTQ(U32(15), s.blocks)
			JNZ(LabelRef("fallback"))
		}
	}
	answerAnd := func(finish func()) {
		SETNE(answer())
		l.leave()
		finish()
	}
	return keyOp{
		oneBlock: func(s shape, hash reg.Register, finish func()) {
			checkAlignment(s)
			l.set(s, hash, atomic)
			answerAnd(finish)
		},
		severalBlocks: func(s shape, hash reg.Register, finish func()) {
			checkAlignment(s)
			anyNew, isNew := GP32(), GP8()
			XORL(anyNew, anyNew)
			s.eachBlock(hash, func(hash reg.Register) {
				l.set(s, hash, atomic)
				SETNE(isNew)
				ORB(isNew, anyNew.As8())
			})
			TESTL(anyNew, anyNew)
			answerAnd(finish)
		},
	}
}

// setSilently is setPlainly with no answer.
func setSilently(l level) keyOp {
	set := func(s shape, hash reg.Register) {
		block := s.blockOf(hash)
		if l == avx2 {
			probeFromHash(block, hash, toBits).set(loadOnes(), plainly)
			return
		}
		bits := wideBits(hash)
		VPORQ(block, bits, bits)
		VMOVDQU64(bits, block)
	}
	return keyOp{
		oneBlock: func(s shape, hash reg.Register, finish func()) {
			set(s, hash)
			l.leave()
			finish()
		},
		severalBlocks: func(s shape, hash reg.Register, finish func()) {
			s.eachBlock(hash, func(hash reg.Register) { set(s, hash) })
			l.leave()
			finish()
		},
	}
}

func setPlainly(l level) keyOp { return setBlocks(l, plainly) }

// setAtomically uses AVX2 at both levels, since the compare-and-swaps take nearly all its time.
func setAtomically(level) keyOp { return setBlocks(avx2, atomically) }

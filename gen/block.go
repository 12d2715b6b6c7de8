package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the steps that test and set one key's bits in one block, with AVX2.
//
// A block is eight 64-bit words, and a key has one bit in each. The high half of
// hash × blockCount picks the block. Byte j of hash × bitMixer, modulo 64, picks the bit in
// word j. A vector shift with a separate count for each lane then handles four words at once.

const (
	bitMixerValue     = 0x9e3779b97f4a7c15
	blockMixerValue   = 0xd6e8feb86659fd93
	positionMaskValue = 0x3f3f3f3f3f3f3f3f
)

// Constants are memory operands, which leaves the registers to the loops.
var bitMixer, blockMixer, positionMask, one Mem

func declareConstants() {
	bitMixer = ConstData("bitMixer", U64(bitMixerValue))
	blockMixer = ConstData("blockMixer", U64(blockMixerValue))
	positionMask = ConstData("positionMask", U64(positionMaskValue))
	one = ConstData("one", U64(1))
}

// kernel starts a function. avo cannot import asm.Block, so a slice of arrays
// stands for it.
func kernel(name, signature string) {
	TEXT(name, 0, "func"+signature)
}

const blocksParam = "blocks [][8]uint64"

// loadBlockCount leaves the number of blocks in DX, for MULX.
func loadBlockCount() { Load(Param("blocks").Len(), reg.RDX) }

func loadBlocks() reg.Register {
	loadBlockCount()
	return Load(Param("blocks").Base(), GP64())
}

// blockOffset returns the distance in bytes from the first block to the hash's.
func blockOffset(hash Op) reg.Register {
	offset := GP64()
	MULXQ(hash, offset, offset)
	SHLQ(U8(6), offset)
	return offset
}

// toBits turns a hash into eight bytes, each the position of one word's bit.
func toBits(hash reg.Register) {
	IMULQ(bitMixer, hash)
	ANDQ(positionMask, hash)
}

// toSigns turns a hash into eight bytes, each the shift that brings one word's
// bit up to its sign.
func toSigns(hash reg.Register) {
	IMULQ(bitMixer, hash)
	ANDNQ(positionMask, hash, hash)
}

// xorShift emits hash ^= hash >> by.
func xorShift(hash reg.Register, by uint8) {
	shifted := GP64()
	MOVQ(hash, shifted)
	SHRQ(U8(by), shifted)
	XORQ(shifted, hash)
}

// nextBlock emits asm.NextLine, in place.
func nextBlock(hash reg.Register) {
	xorShift(hash, 32)
	IMULQ(blockMixer, hash)
	xorShift(hash, 32)
}

func loadOnes() reg.Register {
	ones := YMM()
	VPBROADCASTQ(one, ones)
	return ones
}

// probe is a block, and a shift for each of its words.
type probe struct {
	block  Mem
	shifts [2]reg.Register
}

// probeFromHash spreads a hash's eight shifts over two vectors. toShifts is toBits or
// toSigns. It overwrites hash.
func probeFromHash(block Mem, hash reg.Register, toShifts func(reg.Register)) *probe {
	p := &probe{block, [2]reg.Register{YMM(), YMM()}}
	packed := XMM()
	toShifts(hash)
	VMOVQ(hash, packed)
	VPMOVZXBQ(packed, p.shifts[0])
	VPSRLQ(U8(32), packed, packed)
	VPMOVZXBQ(packed, p.shifts[1])
	return p
}

func (p *probe) half(i int) Mem { return p.block.Offset(32 * i) }

// signs returns four lanes, which are all negative if all eight bits are set. The probe
// must have been made with toSigns.
func (p *probe) signs() reg.Register {
	for i, shift := range p.shifts {
		words := YMM()
		VMOVDQU(p.half(i), words)
		VPSLLVQ(shift, words, shift)
	}
	VPAND(p.shifts[0], p.shifts[1], p.shifts[0])
	return p.shifts[0]
}

// set sets the bits of a probe that was made with toBits.
func (p *probe) set(ones reg.Register, atomic bool) {
	if atomic {
		p.setMissing(ones, atomic)
		return
	}
	p.toMasks(ones)
	p.or()
}

// setMissing is set, and returns lanes that are all zero unless a bit was clear.
func (p *probe) setMissing(ones reg.Register, atomic bool) reg.Register {
	p.toMasks(ones)
	missing, upper := avx2.load(p.half(0)), avx2.load(p.half(1))
	VPANDN(p.shifts[0], missing, missing)
	VPANDN(p.shifts[1], upper, upper)
	VPOR(upper, missing, missing)
	if !atomic {
		p.or()
		return missing
	}
	present := newLabel("present")
	VPTEST(missing, missing)
	JZ(LabelRef(present))
	p.orAtomically()
	Label(present)
	return missing
}

// toMasks turns each shift into a word with that one bit set.
func (p *probe) toMasks(ones reg.Register) {
	for _, shift := range p.shifts {
		VPSLLVQ(shift, ones, shift)
	}
}

func (p *probe) or() {
	for i, mask := range p.shifts {
		VPOR(p.half(i), mask, mask)
		VMOVDQU(mask, p.half(i))
	}
}

// orAtomically takes two words at a time, since a locked instruction costs about
// the same at any width. The block must be aligned to 16 bytes. It overwrites AX
// to DX.
func (p *probe) orAtomically() {
	for i, masks := range p.shifts {
		pairs := [2]reg.Register{masks.(reg.VecVirtual).AsX(), XMM()}
		VEXTRACTI128(U8(1), masks, pairs[1])
		for j, pair := range pairs {
			words, retry := p.half(i).Offset(16*j), newLabel("retry")
			MOVQ(words, reg.RAX)
			MOVQ(words.Offset(8), reg.RDX)
			Label(retry)
			VMOVQ(pair, reg.RBX)
			VPEXTRQ(U8(1), pair, reg.RCX)
			ORQ(reg.RAX, reg.RBX)
			ORQ(reg.RDX, reg.RCX)
			compareAndSwap16(words)
			JNE(LabelRef(retry))
		}
	}
}

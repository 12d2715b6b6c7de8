package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the locating and probing stages of a batch for AVX2. See pipeline.go.

// avx2Prober probes a block as two vectors of four words. In its slots, places holds the hashes,
// and positions holds a shift for each word.
type avx2Prober struct {
	// losesDX says that each probe overwrites DX.
	losesDX bool
}

// locator returns stage 2, and a function that prepares the probe of a turn's kth key.
// keepShifts is ANDQ for shifts like those of toBits, and andNot for those of toSigns.
//
// The vector units are the bottleneck, so the locating is done in general registers.
func (h avx2Prober) locator(keepShifts func(mask, x Op)) (locator, func(t turn, k int) *probe) {
	var spreaders [2]reg.Register // each moves four bytes of a word into four lanes
	for half := range spreaders {
		spreaders[half] = avx2.load(byteData(newName("spread", half), 32, func(i int) int {
			if i%8 != 0 {
				return 0x80 // a zero
			}
			return 4*half + i/8
		}))
	}
	blocks := Load(Param("blocks").Base(), GP64())

	locator := func(s slot, large bool) func(int) {
		mixer, mask := GP64(), GP64()
		MOVQ(U64(bitMixerValue), mixer)
		MOVQ(U64(positionMaskValue), mask)
		if large {
			loadByteCount()
		}
		return func(k int) {
			hash := GP64()
			MOVQ(s.places.Offset(8*k), hash)
			if large {
				PREFETCHT0(Mem{Base: blocks, Index: byteInBlock(hash), Scale: 1})
			}
			IMULQ(mixer, hash)
			keepShifts(mask, hash)
			MOVQ(hash, s.positions.Offset(8*k))
		}
	}
	return locator, func(t turn, k int) *probe {
		t.locate(k)
		if k == 0 || h.losesDX {
			loadByteCount()
		}
		offset := byteInBlock(t.places.Offset(8 * k))
		ANDQ(I8(-64), offset)
		positions := avx2.broadcast(t.positions.Offset(8 * k))
		p := &probe{Mem{Base: blocks, Index: offset, Scale: 1}, [2]reg.Register{YMM(), YMM()}}
		for half, shifts := range p.shifts {
			VPSHUFB(spreaders[half], positions, shifts)
		}
		return p
	}
}

// loadByteCount leaves the filter's size in DX, for MULX.
func loadByteCount() {
	loadBlockCount()
	SHLQ(U8(6), reg.RDX)
}

// byteInBlock returns the offset of some byte of a hash's block.
func byteInBlock(hash Op) reg.Register {
	offset := GP64()
	MULXQ(hash, offset, offset)
	return offset
}

func andNot(mask, x Op) { ANDNQ(mask, x, x) }

func (h avx2Prober) contains() (locator, func(turn) reg.Register) {
	locate, probeOf := h.locator(andNot)
	return locate, func(t turn) reg.Register {
		return answers(func(k int) reg.Register { return probeOf(t, k).signs() })
	}
}

func (h avx2Prober) add() (locator, func(turn)) {
	ones := loadOnes()
	locate, probeOf := h.locator(ANDQ)
	return locate, func(t turn) {
		for k := range group {
			probeOf(t, k).set(ones, plainly)
		}
	}
}

func (h avx2Prober) addAtomic() (locator, func(turn)) {
	h.losesDX = true
	ones := loadOnes()
	locate, probeOf := h.locator(ANDQ)
	return locate, func(t turn) {
		// Atomic probes overwrite DX, and are faster after a burst of fetches.
		for k := range group {
			t.locate(k)
		}
		t.locate = locateNothing
		for k := range group {
			probeOf(t, k).set(ones, atomically)
		}
	}
}

func (h avx2Prober) addIfAbsent() (locator, func(turn) reg.Register) {
	ones := loadOnes()
	locate, probeOf := h.locator(ANDQ)
	return locate, func(t turn) reg.Register {
		present := answers(func(k int) reg.Register {
			missing := probeOf(t, k).setMissing(ones, plainly)
			VPCMPEQQ(repeatedData(0, 4), missing, missing)
			return missing
		})
		XORQ(wordData(everyByte), present)
		return present
	}
}

// answers returns, in byte k, 1 if all four signs of signs(k) are set, else 0.
// Packing with saturation keeps signs.
func answers(signs func(k int) reg.Register) reg.Register {
	pair := func(k int) reg.VecVirtual {
		first, second, both := signs(k), signs(k+1), YMM()
		VSHUFPS(U8(0xdd), second, first, both)
		return both
	}
	four := func(k int) reg.VecVirtual {
		first := pair(k)
		VPACKSSDW(pair(k+2), first, first)
		return first
	}
	eight, folded, bytes := four(0), XMM(), GP64()
	VPACKSSWB(four(4), eight, eight)
	VEXTRACTI128(U8(1), eight, folded)
	VPAND(eight.AsX(), folded, folded)
	VPSLLW(U8(8), folded, eight.AsX())
	VPAND(eight.AsX(), folded, folded)
	VPSRLW(U8(15), folded, folded)
	VPACKUSWB(folded, folded, folded)
	VMOVQ(folded, bytes)
	return bytes
}

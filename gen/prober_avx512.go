package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the locating and probing stages of a batch for AVX-512. See pipeline.go.

// avx512Prober probes a block as one vector. In its slots, places holds the blocks' addresses, and
// positions holds bytes whose top two bits the instructions ignore. It needs fewer than 2^32 blocks.
type avx512Prober struct {
	// sharesMasks says that the source overwrites the mask registers, so each turn must reload them.
	sharesMasks bool
}

func (avx512Prober) locator() locator {
	first := avx512.broadcast(Load(Param("blocks").Base(), GP64()))
	count := avx512.broadcast(Load(Param("blocks").Len(), GP64()))
	timesMixer := avx512.multiplier(bitMixerValue)
	return func(s slot, large bool) func(int) {
		eight, place := avx512.load(s.places), ZMM()
		VPSLLQ(U8(6), wideBlockIndex(eight, count), place)
		VPADDQ(first, place, place)
		VMOVDQU64(place, s.places)
		timesMixer(eight)
		VMOVDQU64(eight, s.positions)
		if !large {
			return locateNothing
		}
		return func(k int) { PREFETCHT0(s.block(k)) }
	}
}

// wideBlockIndex returns the high word of each hash times a count below 2^32.
func wideBlockIndex(hashes, count reg.Register) reg.Register {
	low, high := ZMM(), ZMM()
	VPSRLQ(U8(32), hashes, high)
	VPMULUDQ(count, hashes, low)
	VPMULUDQ(count, high, high)
	VPSRLQ(U8(32), low, low)
	VPADDQ(low, high, high)
	VPSRLQ(U8(32), high, high)
	return high
}

func (s slot) block(k int) Mem {
	address := GP64()
	MOVQ(s.places.Offset(8*k), address)
	return Mem{Base: address}
}

// tester returns what tests a group, given each key's block in turn. With the
// positions transposed, lane j holds every key's position in word j, so that one
// VPMULTISHIFTQB brings a key's eight bits into its own byte of each lane.
func (p avx512Prober) tester() func(t turn, blockOf func(k int) Op) reg.Register {
	transpose := avx512.load(byteData("transpose", 64, func(i int) int { return i%8*8 + i/8 }))
	lowBits := avx512.splat(everyByte)
	byteOf := func(k int) reg.Register { return maskOf(everyByte << k) }
	if !p.sharesMasks {
		var kept [group]reg.Register
		for k := 1; k < group; k++ {
			kept[k] = byteOf(k)
		}
		byteOf = func(k int) reg.Register { return kept[k] }
	}
	return func(t turn, blockOf func(int) Op) reg.Register {
		positions, bits := ZMM(), ZMM()
		VPERMB(t.positions, transpose, positions)
		VPMULTISHIFTQB(blockOf(0), positions, bits)
		for k := 1; k < group; k++ {
			VPMULTISHIFTQB(blockOf(k), positions, byteOf(k), bits)
		}
		// Bit 8j+k of all is now key k's bit in word j. The loop ANDs the eight bytes together.
		all, rotated := GP64(), GP64()
		VPTESTMB(lowBits, bits, reg.K0)
		KMOVQ(reg.K0, all)
		for by := 32; by >= 8; by /= 2 {
			RORXQ(U8(by), all, rotated)
			ANDQ(rotated, all)
		}
		PDEPQ(wordData(everyByte), all, all)
		return all
	}
}

func (p avx512Prober) contains() (locator, func(turn) reg.Register) {
	test := p.tester()
	return p.locator(), func(t turn) reg.Register {
		return test(t, func(k int) Op {
			t.locate(k)
			return t.block(k)
		})
	}
}

// setter returns what sets the kth key's bits, and gives its block as it was.
func (avx512Prober) setter() func(t turn, k int) Op {
	ones := avx512.splat(1)
	return func(t turn, k int) Op {
		t.locate(k)
		block, bits := t.block(k), ZMM()
		VPMOVZXBQ(t.positions.Offset(8*k), bits)
		VPROLVQ(bits, ones, bits)
		old := avx512.load(block)
		VPORQ(old, bits, bits)
		VMOVDQU64(bits, block)
		return old
	}
}

func (p avx512Prober) add() (locator, func(turn)) {
	set := p.setter()
	return p.locator(), func(t turn) {
		for k := range group {
			set(t, k)
		}
	}
}

func (p avx512Prober) addIfAbsent() (locator, func(turn) reg.Register) {
	test, set := p.tester(), p.setter()
	return p.locator(), func(t turn) reg.Register {
		present := test(t, func(k int) Op { return set(t, k) })
		XORQ(wordData(everyByte), present)
		return present
	}
}

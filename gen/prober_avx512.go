package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// whole probes a block as one vector. Its ring holds addresses, and positions
// whose top two bits the instructions ignore. It needs fewer than 2^32 blocks.
type whole struct {
	// sharesMasks says that the mask registers do not last from one turn to the next.
	sharesMasks bool
}

func (whole) locator() locator {
	first := avx512.broadcast(Load(Param("blocks").Base(), GP64()))
	count := avx512.broadcast(Load(Param("blocks").Len(), GP64()))
	timesMixer := avx512.multiplier(bitMixerValue)
	return func(s slot, far bool) func(int) {
		eight, place := avx512.load(s.places), ZMM()
		VPSLLQ(U8(6), wideBlockIndex(eight, count), place)
		VPADDQ(first, place, place)
		VMOVDQU64(place, s.places)
		timesMixer(eight)
		VMOVDQU64(eight, s.positions)
		if !far {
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
func (w whole) tester() func(t turn, blockOf func(k int) Op) reg.Register {
	transpose := avx512.load(byteData("transpose", 64, func(i int) int { return i%8*8 + i/8 }))
	lowBits := avx512.splat(everyByte)
	byteOf := func(k int) reg.Register { return maskOf(everyByte << k) }
	if !w.sharesMasks {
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

func (w whole) contains() (locator, func(turn) reg.Register) {
	test := w.tester()
	return w.locator(), func(t turn) reg.Register {
		return test(t, func(k int) Op {
			t.locate(k)
			return t.block(k)
		})
	}
}

// setter returns what sets the kth key's bits, and gives its block as it was.
func (whole) setter() func(t turn, k int) Op {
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

func (w whole) add() (locator, func(turn)) {
	set := w.setter()
	return w.locator(), func(t turn) {
		for k := range group {
			set(t, k)
		}
	}
}

func (w whole) addIfAbsent() (locator, func(turn) reg.Register) {
	test, set := w.tester(), w.setter()
	return w.locator(), func(t turn) reg.Register {
		present := test(t, func(k int) Op { return set(t, k) })
		XORQ(wordData(everyByte), present)
		return present
	}
}

// keepFound packs the keys that were found, and their indexes, a group at a time
// until keys ends or kept may overflow.
func keepFound() {
	kernel("keepFoundAVX512", "(keys []uint64, found *bool, kept []uint64, places *uint32) (n, next int)")
	keys, found := Load(Param("keys").Base(), GP64()), Load(Param("found"), GP64())
	kept, places := Load(Param("kept").Base(), GP64()), Load(Param("places"), GP64())
	lastKey, lastKept := Load(Param("keys").Len(), GP64()), Load(Param("kept").Len(), GP64())
	n, next, indexes, step := GP64(), GP64(), YMM(), YMM()
	SUBQ(U8(group), lastKey)
	SUBQ(U8(group), lastKept)
	XORL(n.As32(), n.As32())
	XORL(next.As32(), next.As32())
	VPMOVZXBD(wordData(0x0706050403020100), indexes)
	VPBROADCASTD(wordData(group), step)

	Label("group")
	CMPQ(next, lastKey)
	JG(LabelRef("done"))
	CMPQ(n, lastKept)
	JG(LabelRef("done"))
	flags, mask, packed, packedIndexes := GP64(), K(), ZMM(), YMM()
	MOVQ(Mem{Base: found, Index: next, Scale: 1}, flags)
	PEXTQ(wordData(everyByte), flags, flags)
	KMOVB(flags.As32(), mask)
	// Compressing straight to memory is very slow on Zen 4.
	VPCOMPRESSQ_Z(avx512.load(Mem{Base: keys, Index: next, Scale: 8}), mask, packed)
	VPCOMPRESSD_Z(indexes, mask, packedIndexes)
	VMOVDQU64(packed, Mem{Base: kept, Index: n, Scale: 8})
	VMOVDQU(packedIndexes, Mem{Base: places, Index: n, Scale: 4})
	VPADDD(step, indexes, indexes)
	POPCNTQ(flags, flags)
	ADDQ(flags, n)
	ADDQ(U8(group), next)
	JMP(LabelRef("group"))

	Label("done")
	Store(n, Return("n"))
	Store(next, Return("next"))
	VZEROUPPER()
	RET()
}

package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file hides the differences between AVX2 and AVX-512, so that most kernels are written
// once for both. It also declares read-only data.

// level is an instruction set.
type level bool

const avx2, avx512 level = false, true

// byLevel emits body twice, once for each level, and a run-time choice between the two. The
// emitted body must end in a return. The one for AVX-512 may jump to the label "avx2".
func byLevel(body func(l level)) {
	jumpUnless("useAVX512", "avx2")
	body(avx512)
	Label("avx2")
	body(avx2)
}

// jumpUnless jumps to a label if one of the target's variables is false.
func jumpUnless(variable, label string) {
	CMPB(NewDataAddr(Symbol{Name: "·" + declared(variable).Name()}, 0), U8(0))
	JE(LabelRef(label))
}

// width is how many 64-bit lanes a vector has.
func (l level) width() int {
	if l == avx512 {
		return 8
	}
	return 4
}

func (l level) vector() reg.VecVirtual {
	if l == avx512 {
		return ZMM()
	}
	return YMM()
}

func (l level) move(from, to Op) {
	if l == avx512 {
		VMOVDQU64(from, to)
	} else {
		VMOVDQU(from, to)
	}
}

func (l level) load(from Mem) reg.VecVirtual {
	x := l.vector()
	l.move(from, x)
	return x
}

// broadcast returns a word in every lane.
func (l level) broadcast(word Op) reg.VecVirtual {
	x := l.vector()
	VPBROADCASTQ(word, x)
	return x
}

// spread is broadcast from a general register, which AVX2 lacks.
func (l level) spread(word reg.Register) reg.VecVirtual {
	low := XMM()
	VMOVQ(word, low)
	return l.broadcast(low)
}

// splat returns a constant in every lane.
func (l level) splat(word uint64) reg.VecVirtual { return l.broadcast(wordData(word)) }

func (l level) xor(a Op, x reg.Register) {
	if l == avx512 {
		VPXORQ(a, x, x)
	} else {
		VPXOR(a, x, x)
	}
}

func (l level) and(a Op, x reg.Register) {
	if l == avx512 {
		VPANDQ(a, x, x)
	} else {
		VPAND(a, x, x)
	}
}

func (l level) xorShift(x reg.Register, by uint8) {
	shifted := l.vector()
	VPSRLQ(U8(by), x, shifted)
	l.xor(shifted, x)
}

// multiplier loads a factor into registers, since the probes need the load ports,
// and returns what multiplies each lane by it.
func (l level) multiplier(factor uint64) func(x reg.Register) {
	return l.multiplierFrom(func(word uint64) Op { return l.splat(word) }, factor)
}

// inMemory is splat as a memory operand, which takes no register.
func (l level) inMemory(word uint64) Op { return repeatedData(word, l.width()) }

// constant returns a word in every lane: in a register, unless the level has too few.
func (l level) constant(word uint64) Op {
	if l == avx512 {
		return l.splat(word)
	}
	return l.inMemory(word)
}

// multiplierFrom is multiplier with a choice of where the constants are kept.
func (l level) multiplierFrom(constant func(word uint64) Op, factor uint64) func(x reg.Register) {
	straight := constant(factor)
	if l == avx512 {
		return func(x reg.Register) { VPMULLQ(straight, x, x) }
	}
	// AVX2 has no 64-bit multiplication, so the product is put together from 32-bit ones.
	swapped, high := constant(factor<<32|factor>>32), constant(0xffffffff<<32)
	return func(x reg.Register) {
		cross, low := YMM(), YMM()
		VPMULLD(swapped, x, cross)
		VPMULUDQ(straight, x, x)
		VPSLLQ(U8(32), cross, low)
		VPAND(high, cross, cross)
		VPADDQ(low, x, x)
		VPADDQ(cross, x, x)
	}
}

const less, atMost, greater = 1, 2, 6 // predicates of VPCMP

// maskOf returns an AVX-512 mask register with the given bits.
func maskOf(bits uint64) reg.Register {
	mask := K()
	KMOVQ(wordData(bits), mask)
	return mask
}

var dataByName = map[string]Mem{}

// byteData declares read-only data, once, whose ith byte is at(i).
func byteData(name string, size int, at func(i int) int) Mem {
	if data, ok := dataByName[name]; ok {
		return data
	}
	dataByName[name] = GLOBL(name, RODATA|NOPTR)
	for offset := 0; offset < size; offset += 8 {
		var word [8]byte
		for i := range word {
			word[i] = byte(at(offset + i))
		}
		DATA(offset, U64(binary.LittleEndian.Uint64(word[:])))
	}
	return dataByName[name]
}

// repeatedData declares read-only data that repeats a word.
func repeatedData(word uint64, times int) Mem {
	return byteData(fmt.Sprintf("x%x_%d", word, times), 8*times, func(i int) int { return int(word >> (i % 8 * 8)) })
}

func wordData(word uint64) Mem { return repeatedData(word, 1) }

// everyByte times a byte fills a word with it.
const everyByte = 0x0101010101010101

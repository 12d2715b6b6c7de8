package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has XXH3's steps for vectors, with one key in each 64-bit lane. xxh3.go explains the
// steps. Most functions here load their constants, and return a function that emits the step.

const xorOfThree, orOfThree = 0x96, 0xfe // tables of VPTERNLOG

// A laneHasher turns vectors of keys into hashes, in place. It takes each step on all the
// vectors before the next step, which lets the CPU overlap their latencies.
type laneHasher func(lengths reg.Register, vectors ...reg.Register)

// shortHasher is mixShort on lanes that are first rotated left by a multiple of 32.
// It overwrites flip.
func (l level) shortHasher(flip reg.Register, rotation int) laneHasher {
	// XOR commutes with the rotations, so those of the constant flip are done once, outside the loop.
	xorRotations(flip)
	flips, timesPrime := l.spread(flip), l.multiplier(intPrimeValue)
	rotated := func(x reg.Register, by int) reg.Register {
		by, result := (by+rotation)%64, l.vector()
		switch {
		case by == 0:
			return x
		case l == avx512:
			VPROLQ(U8(by), x, result)
		case by == 32:
			VPSHUFD(U8(0xb1), x, result)
		case by%8 == 0:
			VPSHUFB(byteData(newName("rotate", by), 32, func(i int) int { return i&8 | (i-by/8)&7 }), x, result)
		default:
			rest := YMM()
			VPSLLQ(U8(by), x, result)
			VPSRLQ(U8(64-by), x, rest)
			VPOR(rest, result, result)
		}
		return result
	}
	xorRotated := func(x reg.Register) {
		a, b, c := rotated(x, 49), rotated(x, 24), rotated(x, 0)
		if l == avx512 {
			VPTERNLOGQ(U8(xorOfThree), flips, b, a)
			VPXORQ(a, c, x)
			return
		}
		VPXOR(flips, b, b)
		VPXOR(b, c, x)
		VPXOR(a, x, x)
	}
	return func(lengths reg.Register, vectors ...reg.Register) {
		mixLength := func(x reg.Register) {
			shifted := l.vector()
			VPSRLQ(U8(35), x, shifted)
			VPADDQ(lengths, shifted, shifted)
			l.xor(shifted, x)
		}
		finish := func(x reg.Register) { l.xorShift(x, 28) }
		for _, step := range []func(reg.Register){xorRotated, timesPrime, mixLength, timesPrime, finish} {
			for _, x := range vectors {
				step(x)
			}
		}
	}
}

// intHasher hashes 64-bit integers. It overwrites flip.
func (l level) intHasher(flip reg.Register) func(vectors ...reg.Register) {
	hash, eights := l.shortHasher(flip, 32), l.splat(8)
	return func(vectors ...reg.Register) { hash(eights, vectors...) }
}

// folder returns a function that multiplies a by b and XORs the two halves of the 128-bit
// product. Vectors only have 32-bit multiplications for that, so it takes four. It keeps a and b.
func (l level) folder() func(a, b reg.Register) reg.Register {
	lowHalves := l.constant(1<<32 - 1)
	product := func(a, b reg.Register) reg.Register {
		p := l.vector()
		VPMULUDQ(a, b, p)
		return p
	}
	high := func(x reg.Register) reg.Register {
		h := l.vector()
		VPSRLQ(U8(32), x, h)
		return h
	}
	return func(a, b reg.Register) reg.Register {
		aHigh, bHigh := high(a), high(b)
		low, first, second, top := product(a, b), product(aHigh, b), product(a, bHigh), product(aHigh, bHigh)
		VPADDQ(high(low), first, first)
		VPADDQ(high(first), top, top)
		l.and(lowHalves, first)
		VPADDQ(first, second, second)
		VPADDQ(high(second), top, top)
		VPSLLQ(U8(32), second, second)
		if l == avx512 {
			VPTERNLOGQ(U8(0xf8), lowHalves, low, second) // second | low&lowHalves
		} else {
			VPBLENDD(U8(0x55), low, second, second)
		}
		l.xor(second, top)
		return top
	}
}

func (l level) avalancher() func(x reg.Register) {
	timesPrime := l.multiplierFrom(l.constant, avalanchePrimeValue)
	return func(x reg.Register) {
		l.xorShift(x, 37)
		timesPrime(x)
		l.xorShift(x, 32)
	}
}

// swapBytes returns x with the bytes of each lane reversed.
func (l level) swapBytes(x reg.Register) reg.Register {
	swapped := l.vector()
	VPSHUFB(byteData("swapBytes", 64, func(i int) int { return i&15 ^ 7 }), x, swapped)
	return swapped
}

// keysAhead is how many bytes ahead keys of a fixed size are fetched.
const keysAhead = 4096

// A groupHasher stores the hashes of a group of keys of a fixed size.
type groupHasher func(keys, hashes Mem)

// prefetchKeys fetches a later group of keys of a fixed size.
func prefetchKeys(keys Mem, size int) {
	for offset := 0; offset < group*size; offset += 64 {
		PREFETCHT0(keys.Offset(offset + keysAhead))
	}
}

// mapKeys is mapGroups for keys that are hashed a vector at a time.
func (l level) mapKeys(size int, hashOf func(keys Mem) reg.Register) {
	mapGroups(size, func(keys, hashes Mem) {
		for k := 0; k < group; k += l.width() {
			l.move(hashOf(keys.Offset(k*size)), hashes.Offset(8*k))
		}
	})
}

// mapGroups emits the body of a kernel that turns keys of a fixed size into hashes.
// Their number is a multiple of group.
func mapGroups(size int, hash groupHasher) {
	keys := Mem{Base: Load(Param("keys"), GP64())}
	hashes, left := Mem{Base: Load(Param("hashes").Base(), GP64())}, Load(Param("hashes").Len(), GP64())
	loop := newLabel("group")
	Label(loop)
	prefetchKeys(keys, size)
	hash(keys, hashes)
	ADDQ(U32(group*size), keys.Base)
	ADDQ(U8(8*group), hashes.Base)
	SUBQ(U8(group), left)
	JG(LabelRef(loop))
	VZEROUPPER()
	RET()
}

// intsHasher hashes a group of integers of some size, which widen loads. It overwrites flip.
func (l level) intsHasher(flip reg.Register, size int, widen func(l level, from, to Op)) groupHasher {
	hash := l.intHasher(flip)
	return func(keys, hashes Mem) {
		vectors := make([]reg.Register, group/l.width())
		for i := range vectors {
			vectors[i] = l.vector()
			widen(l, keys.Offset(i*l.width()*size), vectors[i])
		}
		hash(vectors...)
		for i, x := range vectors {
			l.move(x, hashes.Offset(i*l.width()*8))
		}
	}
}

// mapInts emits the body of a kernel that hashes integers.
func mapInts(size int, flip func() reg.Register, widen func(l level, from, to Op)) {
	byLevel(func(l level) { mapGroups(size, l.intsHasher(flip(), size, widen)) })
}

func hashInts() {
	kernel("hashInts", "(keys *uint64, hashes []uint64, flip uint64)")
	mapInts(8, func() reg.Register { return Load(Param("flip"), GP64()) }, level.move)
}

// nextBlock is asm.NextLine in each lane. Its constants stay in memory, to save registers.
func (l level) nextBlock(x reg.Register) {
	l.xorShift(x, 32)
	l.multiplierFrom(l.inMemory, blockMixerValue)(x)
	l.xorShift(x, 32)
}

func nextBlocks() {
	kernel("nextBlocks", "(keys *uint64, hashes []uint64)")
	byLevel(func(l level) {
		l.mapKeys(8, func(keys Mem) reg.Register {
			x := l.load(keys)
			l.nextBlock(x)
			return x
		})
	})
}

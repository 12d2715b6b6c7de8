package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the hashing stage of a batch, for each form of key. See pipeline.go.

// source is what a batch kernel's keys are.
type source struct {
	name string
	// stage loads the params and constants, and returns the first stage of a pipeline.
	stage func(l level, b batch) hashStage
	// usesMasks says that the stage needs AVX-512's mask registers.
	usesMasks bool
}

// readyHashes are keys that the caller has hashed already.
var readyHashes = source{name: "Hashes", stage: func(l level, b batch) hashStage {
	return b.wordStage(l, func(...reg.Register) {})
}}

// integers are 64-bit keys, for the kernels of package asm.
var integers = source{name: "Ints", stage: func(l level, b batch) hashStage {
	return b.wordStage(l, l.intHasher(Load(Param("flip"), GP64())))
}}

// wordStage hashes 64-bit keys, and takes the hashes on to the block that the kernel is to probe.
func (b batch) wordStage(l level, hash func(vectors ...reg.Register)) hashStage {
	return b.fixedStage(8, func(keys, hashes Mem) {
		var vectors []reg.Register
		for k := 0; k < group; k += l.width() {
			vectors = append(vectors, l.load(keys.Offset(8*k)))
		}
		hash(vectors...)
		next, done, steps := newLabel("next"), newLabel("done"), Load(Param("block"), GP64())
		TESTQ(steps, steps)
		JZ(LabelRef(done))
		Label(next)
		for _, x := range vectors {
			l.nextBlock(x)
		}
		DECQ(steps)
		JNZ(LabelRef(next))
		Label(done)
		for i, x := range vectors {
			l.move(x, hashes.Offset(8*i*l.width()))
		}
	})
}

// fixedStage takes keys of one size.
func (b batch) fixedStage(size int, hash groupHasher) hashStage {
	return func(index reg.Register, hashes Mem, _ string) {
		if size == 8 {
			SHLQ(U8(3), index) // on Intel's cores the multiplier's port is the bottleneck
		} else {
			IMUL3Q(U8(size), index, index)
		}
		ADDQ(b.keys, index)
		prefetchKeys(Mem{Base: index}, size)
		hash(Mem{Base: index}, hashes)
	}
}

// hasherParam loads the kernel's parameter h, which points to a core.hasher.
func hasherParam() value { return valueAt(Load(Param("h"), GP64()), "hasher") }

// words are 64-bit integers too, but for a filter with one block a key.
var words = source{name: "Words", stage: func(l level, b batch) hashStage {
	return b.fixedStage(8, l.intsHasher(loadFlip(hasherParam()), 8, level.move))
}}

// halfWords are 32-bit integers. widen is the instruction that loads them as 64-bit ones.
func halfWords(name string, widen func(...Op)) source {
	return source{name: name, stage: func(l level, b batch) hashStage {
		load := func(_ level, from, to Op) { widen(from, to) }
		return b.fixedStage(4, l.intsHasher(loadFlip(hasherParam()), 4, load))
	}}
}

var addresses = source{name: "Addresses", usesMasks: true, stage: func(l level, b batch) hashStage {
	return b.fixedStage(sizeOf("addrWords"), l.addressHasher(hasherParam()))
}}

// textsAhead is how many keys lie between the fetch of a text's bytes and its hashing.
const textsAhead = 64

// texts are strings or slices. The stage gives up at a key that it has no code for.
func texts(folded bool) source {
	name := "Texts"
	if folded {
		name = "FoldedTexts"
	}
	return source{name: name, usesMasks: true, stage: func(l level, b batch) hashStage {
		hasher := hasherParam()
		b.prefetchFirstTexts(hasher)
		hash := textsInTurn(hasher, folded)
		if l == avx512 {
			hash = textsAtOnce(hasher, folded)
		}
		return func(index reg.Register, hashes Mem, giveUp string) {
			later := b.clamp(Mem{Base: index, Disp: textsAhead})
			for _, at := range []reg.Register{index, later} {
				IMULQ(hasher.field("size").Mem, at)
				ADDQ(b.keys, at)
			}
			hash(index, later, hashes, giveUp)
		}
	}}
}

// prefetchFirstTexts fetches the texts that no earlier group fetches.
func (b batch) prefetchFirstTexts(hasher value) {
	header, left, loop := GP64(), GP64(), newLabel("first")
	MOVQ(b.keys, header)
	MOVL(U32(textsAhead), left.As32())
	CMPQ(left, b.count)
	CMOVQGT(b.count, left)
	Label(loop)
	bytes := GP64()
	MOVQ(Mem{Base: header}, bytes)
	PREFETCHT0(Mem{Base: bytes})
	ADDQ(hasher.field("size").Mem, header)
	DECQ(left)
	JNZ(LabelRef(loop))
}

// A textsHasher hashes the group of texts whose headers start at keys, and fetches the
// bytes of the group at later. It overwrites both registers.
type textsHasher func(keys, later reg.Register, hashes Mem, giveUp string)

// textsAtOnce hashes eight short texts in one vector, with AVX-512.
func textsAtOnce(hasher value, folded bool) textsHasher {
	hash := shortTextsHasher(hasher, folded)
	return func(keys, later reg.Register, hashes Mem, giveUp string) {
		eight, others := hash(keys, later)
		KORTESTB(others, others)
		JNZ(LabelRef(giveUp))
		VMOVDQU64(eight, hashes)
	}
}

// textsInTurn hashes eight texts one after another, in general registers.
func textsInTurn(hasher value, folded bool) textsHasher {
	return func(keys, later reg.Register, hashes Mem, giveUp string) {
		for line := range 3 {
			PREFETCHT0(Mem{Base: later, Disp: headersAhead + 64*line})
		}
		key, done, k := newLabel("key"), newLabel("done"), GP64()
		MOVQ(I32(-group), k)
		Label(key)
		t := text{hasher, GP64(), GP64(), GP64()}
		prefetchText(Mem{Base: later})
		t.load(Mem{Base: keys})
		ADDQ(hasher.field("size").Mem, keys)
		ADDQ(hasher.field("size").Mem, later)
		// Longer keys are faster in windows, where each fetches its block as soon as it is hashed.
		t.hashUpTo(128, folded, giveUp, func() {
			MOVQ(t.result, hashes.Offset(8*group).Idx(k, 8))
			INCQ(k)
			JNZ(LabelRef(key))
			JMP(LabelRef(done))
		})
		Label(done)
	}
}

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file makes the batch kernels, each from a source of hashes and a prober.

// prober is one level's work on a group. Answers are a byte for each key.
type prober interface {
	// Each loads its constants, and returns the last two stages of a pipeline.
	contains() (locator, func(turn) (answers reg.Register))
	add() (locator, func(turn))
	addIfAbsent() (locator, func(turn) (answers reg.Register))
}

// eachProber emits a kernel's body with each level's prober.
func eachProber(from source, body func(level, prober)) {
	byLevel(func(l level) {
		if l == avx2 {
			body(l, avx2Prober{})
			return
		}
		// A filter of 2^32 blocks or more is left to AVX2.
		count := Load(Param("blocks").Len(), GP64())
		SHRQ(U8(32), count)
		JNZ(LabelRef("avx2"))
		body(l, avx512Prober{sharesMasks: from.usesMasks})
	})
}

// wordKernels emits package asm's kernels, whose keys are 64-bit words.
func wordKernels(from source, moreParams string) {
	start := func(name, params, results string) batch {
		kernel(name, "("+blocksParam+", keys []uint64, block int"+params+moreParams+")"+results)
		return batch{addressOf(Param("keys").Base()), addressOf(Param("keys").Len())}
	}

	b := start("contains"+from.name, ", answers *bool", " int")
	eachProber(from, func(l level, p prober) { returnValue(b.withAnswers(l, from, p.contains)) })

	b = start("addNew"+from.name, ", answers *bool", " int")
	eachProber(from, func(l level, p prober) { returnValue(b.withAnswers(l, from, p.addIfAbsent)) })

	b = start("add"+from.name, "", "")
	eachProber(from, func(l level, p prober) {
		b.run(l, from, p.add)
		RET()
	})

	b = start("add"+from.name+"Atomic", "", "")
	b.run(avx2, from, avx2Prober{}.addAtomic)
	RET()
}

// fusedKernels emits package core's kernels for one form of key. They also return how many
// keys they did, since a source may give up.
func fusedKernels(from source) {
	start := func(name, rest string) batch {
		kernel(name, "("+blocksParam+", h, keys *byte, count int"+rest)
		return batch{addressOf(Param("keys")), addressOf(Param("count"))}
	}

	b := start("contains"+from.name, ", answers *bool) (done, hits int)")
	eachProber(from, func(l level, p prober) {
		Store(b.withAnswers(l, from, p.contains), Return("hits"))
		returnValue(Load(Param("count"), GP64()))
	})

	b = start("add"+from.name, ") (done int)")
	eachProber(from, func(l level, p prober) {
		b.run(l, from, p.add)
		returnValue(Load(Param("count"), GP64()))
	})
}

// run emits a pipeline from a source and one of a prober's operations.
func (b batch) run(l level, from source, op func() (locator, func(turn))) {
	locator, probe := op()
	pipeline{batch: b, hash: from.stage(l, b), locator: locator, probe: probe}.emit()
}

// withAnswers is run for an operation with answers. It stores them, and returns how many are true.
func (b batch) withAnswers(l level, from source, op func() (locator, func(turn) reg.Register)) reg.Register {
	total := GP64()
	XORL(total.As32(), total.As32())
	b.run(l, from, func() (locator, func(turn)) {
		locator, probe := op()
		return locator, func(t turn) {
			eight := probe(t)
			storeAnswers(t, eight)
			POPCNTQ(eight, eight)
			ADDQ(eight, total)
		}
	})
	return total
}

// storeAnswers stores a group's eight answers. It then leaves in eight only the answers of
// the keys that were not repeated from the group before, so that none is counted twice.
func storeAnswers(t turn, eight reg.Register) {
	to := t.index.Idx(Load(Param("answers"), GP64()), 1)
	if t.repeats == nil {
		MOVQ(eight, to)
		return
	}
	Comment("A repeated key keeps its first answer.")
	whole, stored := newLabel("whole"), newLabel("stored")
	SHLQ(U8(3), t.repeats)
	JZ(LabelRef(whole))
	first, all := GP64(), GP64()
	BZHIQ(t.repeats, to, first)
	SHRXQ(t.repeats, eight, eight)
	SHLXQ(t.repeats, eight, all)
	ORQ(first, all)
	MOVQ(all, to)
	JMP(LabelRef(stored))
	Label(whole)
	MOVQ(eight, to)
	Label(stored)
}

// prefetchHashes emits the kernel that prefetches every block of each hash.
func prefetchHashes() {
	kernel("prefetchHashes", "("+blocksParam+", lines int, keys []uint64)")
	blocks := loadBlocks()
	key, left := Load(Param("keys").Base(), GP64()), Load(Param("keys").Len(), GP64())
	hash, lines := GP64(), Load(Param("lines"), GP64())
	next := func(label string) {
		ADDQ(U8(8), key)
		DECQ(left)
		JNZ(LabelRef(label))
		RET()
	}
	CMPQ(lines, U8(1))
	JG(LabelRef("key"))
	Label("only")
	PREFETCHT0(Mem{Base: blocks, Index: blockOffset(Mem{Base: key}), Scale: 1})
	next("only")

	Label("key")
	MOVQ(Mem{Base: key}, hash)
	Load(Param("lines"), lines)
	JMP(LabelRef("block"))
	Label("more")
	nextBlock(hash)
	Label("block")
	PREFETCHT0(Mem{Base: blocks, Index: blockOffset(hash), Scale: 1})
	DECQ(lines)
	JG(LabelRef("more"))
	next("key")
}

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has package core's kernels for one key a call. Each hashes the key, works on its
// blocks, and checks that the filter is still open, with no call into Go between those steps.

// singleKey emits a kernel that hashes a key, does op, and only then looks
// whether the table is closed, when the answer is ifClosed.
func singleKey(name string, op func(level) keyOp, ifClosed uint8) {
	single(name, "(f, key *byte) bool", func() {
		keyToBits(op, func(table value) {
			returnUnlessClosed(table.field("region").follow().field("watch"), ifClosed)
		})
	})
}

// insertKey emits the add that has no answer. So it need not look whether the table is closed.
func insertKey() {
	single("insertKey", "(f, key *byte)", func() {
		keyToBits(setSilently, func(value) { RET() })
	})
}

// keyToBits emits the body of a kernel for one key. finish must return.
func keyToBits(op func(level) keyOp, finish func(table value)) {
	filter := valueAt(Load(Param("f"), GP64()), "anyFilter")
	table := filter.field("Table").follow()
	s := shape{table.field("first").Mem, table.field("Blocks").Mem, table.field("Lines").Mem}
	finishTable := func() { finish(table) }

	// A filter has a shortcut only where AVX2 is as fast as AVX-512 for one key.
	withShortcut(filter, func(hash reg.Register) { op(avx2).oneBlock(s, hash, finishTable) })

	jumpIfLarge := func(label string) {
		CMPQ(s.count, U32(cachedBlocks()))
		JA(LabelRef(label))
	}
	withHashFor(filter.field("hasher").follow(), jumpIfLarge, func(hash reg.Register) {
		byLevel(func(l level) { op(l).emit(s, hash, finishTable) })
	})
}

// withShortcut hashes the key and goes on with use, which must return, if the filter has
// a shortcut for it. Otherwise it goes on with whatever is emitted next.
func withShortcut(filter value, use func(hash reg.Register)) {
	shortcut := filter.field("shortcut")
	form := shortcut.field("form").Mem
	h := keyHasher{key: Mem{Base: Load(Param("key"), GP64())}, hash: GP64()}
	finish := func(length uint8) {
		xorRotations(h.hash, shortcut.field("flip").Mem)
		finishShort(h.hash, U8(length))
		use(h.hash)
	}

	CMPB(form, U8(constantOf("word")))
	JB(LabelRef("general"))
	JA(LabelRef("otherShortcuts"))
	RORXQ(U8(32), h.key, h.hash)
	finish(8)

	Label("otherShortcuts")
	CMPB(form, U8(constantOf("address")))
	JNE(LabelRef("halfShortcut"))
	h.jumpUnlessIPv4("ipv6Shortcut")
	h.loadIPv4()
	finish(4)

	Label("ipv6Shortcut")
	h.hasher = filter.field("hasher").follow()
	h.ipv6()
	use(h.hash)

	Label("halfShortcut")
	MOVL(h.key, h.hash.As32())
	SHLQ(U8(32), h.hash)
	finish(8)

	Label("general")
}

// returnUnlessClosed emits mem.Region.Closed and a return. If the region is closed, it first
// replaces the answer with ifClosed.
func returnUnlessClosed(watch value, ifClosed uint8) {
	compare, closed, want := newLabel("compare"), newLabel("closed"), GP64()
	Comment("Only open memory that is no file's wants zero, and its words never change.")
	MOVQ(watch.field("Want").Mem, want)
	TESTQ(want, want)
	JNE(LabelRef(compare))
	RET()
	Label(compare)
	tail := watch.field("Tail").follow()
	XORQ(watch.field("Word").follow().Mem, want)
	XORQ(tail.field("Canary").Mem, want)
	Comment("That leaves zero if the words match, and Last is above zero unless the file was cut.")
	JNE(LabelRef(closed))
	CMPQ(tail.field("Last").Mem, want)
	JE(LabelRef(closed))
	RET()
	Label(closed)
	MOVB(U8(ifClosed), answer())
	RET()
}

// hashKey emits the kernel that only hashes a key.
func hashKey() {
	single("hashKey", "(h, key *byte) uint64", func() {
		withHashFor(hasherParam(), func(string) {}, returnValue)
	})
}

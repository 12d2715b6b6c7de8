package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// singleKey emits a kernel that hashes a key, does op, and only then looks
// whether the table is closed, when the answer is ifClosed.
func singleKey(name string, op func(level) keyOp, ifClosed uint8) {
	single(name, "(f, key *byte) bool", func() {
		filter := valueAt(Load(Param("f"), GP64()), "anyFilter")
		table := filter.field("Table").follow()
		s := shape{table.field("first").Mem, table.field("Blocks").Mem, table.field("Lines").Mem}
		ifFar := func(label string) {
			CMPQ(s.count, U32(constantOf("CachedBlocks")))
			JA(LabelRef(label))
		}
		withHashFor(filter.field("hasher").follow(), ifFar, func(hash reg.Register) {
			byLevel(func(l level) {
				op(l)(s, hash, func() { returnUnlessClosed(table.field("region").follow().field("watch"), ifClosed) })
			})
		})
	})
}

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

func hashKey() {
	single("hashKey", "(h, key *byte) uint64", func() {
		withHashFor(valueAt(Load(Param("h"), GP64()), "hasher"), func(string) {}, returnValue)
	})
}

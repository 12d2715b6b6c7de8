package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the static filter's solver. It gives the same words as linear.solveGo, whose
// comment explains the elimination, but works in three passes that need no population count:
//
//  1. Forward, it reduces each row by the rows before it, and finds the row's pivot.
//  2. Backward, it turns each fingerprint into the values that the row's pivot has in all the words.
//  3. It transposes those values into the words.

// equations is the rows of a block, and rowStride the bytes from one to the next.
const equations, rowStride = 64, 64

// xorIf returns what XORs a term into a sum, in the lanes where a and b share a bit.
func (l level) xorIf(a, b, zero reg.Register) func(term, sum reg.Register) {
	if l == avx512 {
		meet := K()
		VPTESTMQ(a, b, meet)
		return func(term, sum reg.Register) { VPXORQ(term, sum, meet, sum) }
	}
	apart := YMM()
	VPAND(a, b, apart)
	VPCMPEQQ(zero, apart, apart)
	return func(term, sum reg.Register) {
		kept := YMM()
		VPANDN(term, apart, kept)
		VPXOR(kept, sum, sum)
	}
}

// eachRow runs body with the offset of each row from first up to end.
func eachRow(first, end Op, body func(at reg.Register)) {
	at, loop, test := GP64(), newLabel("row"), newLabel("rowTest")
	MOVQ(first, at)
	JMP(LabelRef(test))
	Label(loop)
	body(at)
	ADDQ(U8(rowStride), at)
	Label(test)
	CMPQ(at, end)
	JL(LabelRef(loop))
}

// staticSolve emits Gaussian elimination with a block in each lane. A group of
// rows is in registers at once, which hides the latency of each.
func staticSolve(name string, l level) {
	together := l.width()
	loadGroup := func(from Mem) (group []reg.Register) {
		for k := range together {
			group = append(group, l.load(from.Offset(rowStride*k)))
		}
		return group
	}
	kernel(name, "(s *byte, first, words int)")
	base := Load(Param("s"), GP64())
	LEAQ(Mem{Base: base, Index: Load(Param("first"), GP64()), Scale: 8}, base)
	column := func(field string) func(reg.Register) Mem {
		return func(at reg.Register) Mem { return valueAt(base, "Systems").field(field).Idx(at, 1) }
	}
	rowAt, valuesAt, pivotAt, wordAt := column("Rows"), column("Fingerprints"), column("pivots"), column("words")
	zero, group, step := l.splat(0), GP64(), U32(rowStride*together)

	Comment("Take from each row the rows before it whose pivots it has.")
	XORL(group.As32(), group.As32())
	Label("forward")
	rows, values := loadGroup(rowAt(group)), loadGroup(valuesAt(group))
	reduce := func(from int, pivot, row, value reg.Register) {
		for k := from; k < together; k++ {
			xorInto := l.xorIf(pivot, rows[k], zero)
			xorInto(row, rows[k])
			xorInto(value, values[k])
		}
	}
	eachRow(U32(0), group, func(at reg.Register) {
		reduce(0, l.load(pivotAt(at)), l.load(rowAt(at)), l.load(valuesAt(at)))
	})
	for k, row := range rows {
		pivot := l.vector()
		VPSUBQ(row, zero, pivot)
		if l == avx512 {
			VPANDQ(row, pivot, pivot)
		} else {
			VPAND(row, pivot, pivot)
		}
		l.move(pivot, pivotAt(group).Offset(rowStride*k))
		l.move(row, rowAt(group).Offset(rowStride*k))
		l.move(values[k], valuesAt(group).Offset(rowStride*k))
		reduce(k+1, pivot, row, values[k])
	}
	ADDQ(step, group)
	CMPQ(group, U32(rowStride*equations))
	JL(LabelRef("forward"))

	Comment("Turn each fingerprint into the values of its row's pivot, the last first.")
	substitute := func(upTo int, test, term reg.Register) {
		for k := range upTo {
			l.xorIf(test, rows[k], zero)(term, values[k])
		}
	}
	Label("backward")
	later := GP64()
	MOVQ(group, later)
	SUBQ(step, group)
	rows, values = loadGroup(rowAt(group)), loadGroup(valuesAt(group))
	eachRow(later, U32(rowStride*equations), func(at reg.Register) {
		substitute(together, l.load(pivotAt(at)), l.load(valuesAt(at)))
	})
	for k := together - 1; k >= 0; k-- {
		l.move(values[k], valuesAt(group).Offset(rowStride*k))
		if k > 0 {
			substitute(k, l.load(pivotAt(group).Offset(rowStride*k)), values[k])
		}
	}
	TESTQ(group, group)
	JNZ(LabelRef("backward"))

	Comment("Word j has the pivots whose values have bit j.")
	left, bit := Load(Param("words"), GP64()), l.splat(1)
	Label("words")
	for k := range rows {
		rows[k], values[k] = l.vector(), l.vector()
		l.move(bit, rows[k])
		l.move(zero, values[k])
		VPADDQ(bit, bit, bit)
	}
	eachRow(U32(0), U32(rowStride*equations), func(at reg.Register) {
		substitute(together, l.load(valuesAt(at)), l.load(pivotAt(at)))
	})
	for k, word := range values {
		l.move(word, wordAt(group).Offset(rowStride*k))
	}
	ADDQ(step, group)
	SUBQ(U8(together), left)
	JG(LabelRef("words"))
	VZEROUPPER()
	RET()
}

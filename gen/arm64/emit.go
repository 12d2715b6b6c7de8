package main

import (
	"bytes"
	"fmt"
	"strings"
)

// output is the file that is being written.
var output bytes.Buffer

func line(format string, args ...any) { fmt.Fprintf(&output, format+"\n", args...) }

// An operand is a register, a constant, an address or a label, as the assembler spells it.
type operand string

func op(name string, operands ...operand) {
	words := make([]string, len(operands))
	for i, each := range operands {
		words[i] = string(each)
	}
	line("\t%s", strings.TrimSpace(fmt.Sprintf("%-7s %s", name, strings.Join(words, ", "))))
}

func operandf(format string, args ...any) operand { return operand(fmt.Sprintf(format, args...)) }

func number(n int) operand                       { return operandf("$%d", n) }
func at(base operand, offset int) operand        { return operandf("%d(%s)", offset, base) }
func pair(first, second operand) operand         { return operandf("(%s, %s)", first, second) }
func shiftedLeft(r operand, bits int) operand    { return operandf("%s<<%d", r, bits) }
func shiftedRight(r operand, bits int) operand   { return operandf("%s>>%d", r, bits) }
func rotatedRight(r operand, bits int) operand   { return operandf("%s@>%d", r, bits) }
func field(base operand, offset operand) operand { return operandf("(%s)(%s)", offset, base) }

var labels int

// newLabel returns a label that no other code of the same kernel has.
func newLabel(name string) operand {
	labels++
	return operandf("%s%d", name, labels)
}

func label(name operand) { line("\n%s:", name) }

// rare holds the code that goes behind the current kernel's last instruction.
var rare []func()

// outOfLine returns the label of code that is kept off the common path. The code must
// end in a jump or a return.
func outOfLine(name string, code func()) operand {
	start := newLabel(name)
	rare = append(rare, func() {
		label(start)
		code()
	})
	return start
}

// kernel emits a function. One without a frame can jump to a Go function that takes
// the same arguments.
func kernel(name string, frameBytes, argumentBytes int, body func()) {
	flags := "0"
	if frameBytes == 0 {
		flags = "NOSPLIT|NOFRAME"
	}
	line("\nTEXT ·%s(SB), %s, $%d-%d", name, flags, frameBytes, argumentBytes)
	labels = 0
	body()
	for len(rare) > 0 {
		code := rare[0]
		rare = rare[1:]
		code()
	}
}

// fallbackOf returns a label that hands the call over to the Go version of a kernel.
func fallbackOf(name string) operand {
	return outOfLine("fallback", func() { op("B", operandf("·%sGo(SB)", name)) })
}

// vector is the number of a NEON register.
type vector int

func (v vector) bytes() operand        { return operandf("V%d.B16", v) }
func (v vector) lowBytes() operand     { return operandf("V%d.B8", v) }
func (v vector) shorts() operand       { return operandf("V%d.H8", v) }
func (v vector) words() operand        { return operandf("V%d.D2", v) }
func (v vector) word(i int) operand    { return operandf("V%d.D[%d]", v, i) }
func (v vector) scalar() operand       { return operandf("F%d", v) }
func (v vector) plus(i int) vector     { return v + vector(i) }
func (v vector) withoutLanes() operand { return operandf("V%d", v) }

// list names count consecutive registers, of which v is the first.
func (v vector) list(count int) operand {
	names := make([]string, count)
	for i := range names {
		names[i] = string(v.plus(i).bytes())
	}
	return operandf("[%s]", strings.Join(names, ", "))
}

// bytewise emits an instruction whose operands are all vectors of 16 bytes.
func bytewise(name string, vectors ...vector) {
	operands := make([]operand, len(vectors))
	for i, v := range vectors {
		operands[i] = v.bytes()
	}
	op(name, operands...)
}

// encoding is a NEON instruction that Go's assembler lacks.
type encoding struct {
	name string
	bits uint32
}

var (
	// The shifts take their counts from the low byte of each lane of m.
	shiftBytes   = encoding{"USHL.16B", 0x6e204400}
	shiftWords   = encoding{"USHL.2D", 0x6ee04400}
	andNot       = encoding{"BIC.16B", 0x4e601c00}
	pairwiseMin  = encoding{"UMINP.16B", 0x6e20ac00}
	invert       = encoding{"MVN.16B", 0x6e205800}
	minOfEight   = encoding{"UMINV.8B", 0x2e31a800}
	maxOfSixteen = encoding{"UMAXV.16B", 0x6e30a800}
)

// binary emits the instruction with Arm's operands m, n and d.
func (e encoding) binary(m, n, d vector) {
	op("WORD", operandf("$%#08x // %s V%d, V%d, V%d", e.bits|uint32(m<<16|n<<5|d), e.name, m, n, d))
}

func (e encoding) unary(n, d vector) {
	op("WORD", operandf("$%#08x // %s V%d, V%d", e.bits|uint32(n<<5|d), e.name, n, d))
}

package main

import (
	"fmt"
	"log"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has helpers for labels, and the instructions that avo has no function for.

var labels int

// newLabel returns a name for code that is emitted more than once.
func newLabel(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// newName joins a prefix and numbers into a name for data.
func newName(prefix string, numbers ...int) string {
	for _, number := range numbers {
		prefix = fmt.Sprint(prefix, "_", number)
	}
	return prefix
}

// jumpTo returns what emits a jump to a label.
func jumpTo(label string) func() {
	return func() { build.JMP(operand.LabelRef(label)) }
}

// addressOf returns where an argument or a result lies.
func addressOf(c gotypes.Component) operand.Mem {
	resolved, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return resolved.Addr
}

// compareAndSwap16 emits an atomic compare-and-swap of 16 bytes, from DX:AX to CX:BX.
func compareAndSwap16(words operand.Mem) {
	build.Instruction(&ir.Instruction{Opcode: "LOCK"})
	build.Instruction(&ir.Instruction{
		Opcode:   "CMPXCHG16B",
		Operands: []operand.Op{words},
		Inputs:   []operand.Op{words, reg.RAX, reg.RBX, reg.RCX, reg.RDX},
		Outputs:  []operand.Op{words, reg.RAX, reg.RDX},
	})
}

func alignToCacheLine() {
	build.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(64)}})
}

// tailCall jumps to a Go function that takes the same arguments.
func tailCall(name string) {
	build.Instruction(&ir.Instruction{
		Opcode:     "JMP",
		Operands:   []operand.Op{operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0)},
		IsTerminal: true,
	})
}

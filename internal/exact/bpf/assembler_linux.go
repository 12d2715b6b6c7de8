package bpf

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// An assembler gathers instructions. It leaves out those that nothing can
// reach, as after the lookup in an empty table, since the kernel refuses them.
type assembler struct {
	*Config
	code        asm.Instructions
	labels      int             // how many have been made
	targets     map[string]bool // the labels that some jump names
	unreachable bool            // no jump or earlier instruction leads to the next one
}

func (a *assembler) emit(code ...asm.Instruction) {
	for _, ins := range code {
		if a.unreachable {
			return
		}
		a.code = append(a.code, ins)
		a.targets[ins.Reference()] = true
		a.unreachable = neverFallsThrough(ins.OpCode)
	}
}

func neverFallsThrough(op asm.OpCode) bool {
	return op.Class().IsJump() && (op.JumpOp() == asm.Ja || op.JumpOp() == asm.Exit)
}

func (a *assembler) jump(label string) { a.emit(asm.Ja.Label(label)) }

func (a *assembler) newLabel() string {
	a.labels++
	return fmt.Sprint("label", a.labels)
}

// place makes a label name the next instruction. That has not been written yet, so the label goes
// on a jump of zero length, which the kernel removes.
func (a *assembler) place(label string) {
	if a.targets[label] {
		a.unreachable = false
	}
	if !a.unreachable {
		a.code = append(a.code, asm.Instruction{OpCode: asm.Ja.Op(asm.ImmSource)}.WithSymbol(label))
	}
}

// element points R0 at an array's element, or jumps if there is none. The kernel
// inlines it. Like any call, it leaves only R6 to R9 and the stack as they were.
func (a *assembler) element(array *ebpf.Map, index asm.Register, missing string) {
	a.emit(asm.StoreMem(asm.RFP, stackIndex, index, asm.Word))
	a.lookup(array, stackIndex, missing)
}

// lookup points R0 at the value whose key is at that offset on the stack, or jumps if there is none.
func (a *assembler) lookup(m *ebpf.Map, key int32, missing string) {
	a.emit(
		asm.LoadMapPtr(asm.R1, m.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, key),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, missing),
	)
}

// load reads a number that is stored in the given byte order.
func (a *assembler) load(order asm.Endianness, dst, base asm.Register, offset int16, size asm.Size) {
	a.emit(asm.LoadMem(dst, base, offset, size), asm.HostTo(order, dst, size))
}

// increment adds 1 to a counter of 64 bits. It overwrites R1.
func (a *assembler) increment(base asm.Register, at int16) {
	a.emit(asm.LoadMem(asm.R1, base, at, asm.DWord), asm.Add.Imm(asm.R1, 1), asm.StoreMem(base, at, asm.R1, asm.DWord))
}

// ifAmong jumps if a register holds one of the values.
func (a *assembler) ifAmong(r asm.Register, values []int32, found string) {
	for _, value := range values {
		a.emit(asm.JEq.Imm(r, value, found))
	}
}

// withConstant applies op to dst and a constant of 64 bits. It overwrites R5.
func (a *assembler) withConstant(op asm.ALUOp, dst asm.Register, value uint64) {
	a.emit(asm.LoadImm(asm.R5, int64(value), asm.DWord), op.Reg(dst, asm.R5))
}

// bitNumber is the register that tells unlessBit which bit to test.
const bitNumber = asm.R8

// unlessBit jumps unless a bit is set, in a bitmap of 64-bit words.
func (a *assembler) unlessBit(words *ebpf.Map, isClear string) {
	a.emit(asm.Mov.Reg(asm.R1, bitNumber), asm.RSh.Imm(asm.R1, 6))
	a.element(words, asm.R1, isClear)
	a.load(asm.LE, asm.R1, asm.R0, 0, asm.DWord)
	a.emit(
		asm.And.Imm(bitNumber, 63), asm.RSh.Reg(asm.R1, bitNumber),
		asm.And.Imm(asm.R1, 1), asm.JEq.Imm(asm.R1, 0, isClear),
	)
}

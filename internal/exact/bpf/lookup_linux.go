package bpf

import (
	"math/bits"
	"net/netip"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// The lookups in this file follow those of package addrset. Each reads the
// address on the stack, jumps to found if it is a member, and otherwise runs on.

// word loads 32 bits of the address, counting from its start.
func (a *assembler) word(dst asm.Register, i int16) {
	a.load(asm.BE, dst, asm.RFP, stackAddress+4*i, asm.Word)
}

func (a *assembler) inIPv4(t *Tables, found string) {
	if t.screen4 == nil {
		a.inPlain(t.ranges4, found)
		return
	}
	search, offScreen, absent := a.newLabel(), a.newLabel(), a.newLabel()
	a.word(asm.R8, 0)
	a.emit(asm.RSh.Imm(asm.R8, t.ScreenShift))
	a.unlessBit(t.screen4, offScreen)
	a.jump(search)
	a.place(offScreen)
	if t.filter4 == nil {
		a.jump(absent)
	} else {
		a.hashIPv4(t.Seed)
		a.unlessInFilter(t.filter4, absent)
	}
	a.place(search)
	a.word(asm.R1, 0)
	a.emit(asm.RSh.Imm(asm.R1, t.IndexShift))
	a.element(t.index4, asm.R1, absent)
	a.load(asm.LE, asm.R8, asm.R0, 0, asm.Word)
	a.load(asm.LE, asm.R9, asm.R0, 4, asm.Word)
	a.emit(asm.Sub.Reg32(asm.R9, asm.R8), asm.Add.Imm32(asm.R9, 1))
	a.search(t.ranges4, found)
	a.place(absent)
}

func (a *assembler) inRanges6(t *Tables, found string) {
	if t.trie6 == nil {
		return
	}
	const allListed, searchFlag = nodeSize, 1 << 31
	leaf, search, absent := a.newLabel(), a.newLabel(), a.newLabel()
	a.emit(asm.Mov.Imm(asm.R8, int32(t.trie6.MaxEntries()-1)*nodeSize))
	for i := range int16(ipv6) {
		a.emit(asm.Mov.Reg(asm.R1, asm.R8), asm.RSh.Imm(asm.R1, nodeBits))
		a.element(t.trie6, asm.R1, leaf)
		a.emit(asm.LoadMem(asm.R1, asm.RFP, stackAddress+i, asm.Byte), asm.LSh.Imm(asm.R1, 2), asm.Add.Reg(asm.R0, asm.R1))
		a.load(asm.LE, asm.R8, asm.R0, 0, asm.Word)
		a.emit(asm.JLE.Imm(asm.R8, allListed, leaf))
	}
	a.place(leaf)
	a.emit(asm.JEq.Imm(asm.R8, allListed, found), asm.JLE.Imm(asm.R8, searchFlag-1, absent))
	if t.ranges6.Map != nil {
		a.emit(asm.And.Imm(asm.R8, searchFlag-1))
		rest := a.newLabel()
		for _, near := range []int32{4, 32, 512} { // the answer is mostly close
			a.emit(asm.Mov.Imm(asm.R9, near), asm.Mov.Reg(asm.R1, asm.R8), asm.Add.Reg(asm.R1, asm.R9))
			a.element(t.ranges6.Map, asm.R1, rest)
			a.isBelow(ipv6, 0)
			a.emit(asm.JNE.Imm(asm.R1, 0, search))
		}
		a.place(rest)
		a.emit(asm.Mov.Imm(asm.R9, int32(t.ranges6.MaxEntries())), asm.Sub.Reg32(asm.R9, asm.R8))
		a.place(search)
		a.search(t.ranges6, found)
	}
	a.place(absent)
}

func (a *assembler) inHosts6(t *Tables, found string) {
	if t.hosts6 == nil {
		return
	}
	next, absent := a.newLabel(), a.newLabel()
	a.hashIPv6(t.Seed)
	a.unlessInFilter(t.filter6, absent)
	a.elementByHash(t.buckets6, absent)
	a.load(asm.LE, asm.R8, asm.R0, 0, asm.Word)
	a.load(asm.LE, asm.R9, asm.R0, 4, asm.Word)
	a.emit(asm.Mov.Imm(asm.R7, t.FullestBucket)) // shows the verifier that the loop ends
	a.place(next)
	a.emit(asm.JGE.Reg(asm.R8, asm.R9, absent))
	a.element(t.hosts6, asm.R8, absent)
	a.emit(
		asm.LoadMem(asm.R1, asm.R0, 0, asm.DWord), asm.LoadMem(asm.R2, asm.RFP, stackAddress, asm.DWord), asm.Xor.Reg(asm.R1, asm.R2),
		asm.LoadMem(asm.R3, asm.R0, 8, asm.DWord), asm.LoadMem(asm.R2, asm.RFP, stackAddress+8, asm.DWord), asm.Xor.Reg(asm.R3, asm.R2),
		asm.Or.Reg(asm.R1, asm.R3), asm.JEq.Imm(asm.R1, 0, found),
		asm.Add.Imm(asm.R8, 1), asm.Sub.Imm(asm.R7, 1), asm.JSGT.Imm(asm.R7, 0, next),
	)
	a.place(absent)
}

func (a *assembler) inPlain(set plain, found string) {
	switch {
	case set.Map == nil:
	case set.isBitmap:
		absent := a.newLabel()
		a.word(asm.R8, 0)
		a.unlessBit(set.Map, absent)
		a.jump(found)
		a.place(absent)
	default:
		a.emit(asm.Mov.Imm(asm.R8, 0), asm.Mov.Imm(asm.R9, int32(set.MaxEntries())))
		a.search(set, found)
	}
}

// search looks among R9 ranges from number R8 on. Which half it takes is
// arithmetic and not a branch, or the verifier would walk every path.
func (a *assembler) search(set plain, found string) {
	narrowed, absent := a.newLabel(), a.newLabel()
	for range bits.Len32(set.MaxEntries()) {
		a.emit(
			asm.JLE.Imm(asm.R9, 1, narrowed),
			asm.Mov.Reg(asm.R7, asm.R9), asm.RSh.Imm(asm.R7, 1), asm.Sub.Reg(asm.R9, asm.R7), asm.Add.Reg(asm.R8, asm.R7),
		)
		a.element(set.Map, asm.R8, absent)
		a.isBelow(set.family, 0)
		a.emit(asm.Mul.Reg(asm.R7, asm.R1), asm.Sub.Reg(asm.R8, asm.R7))
	}
	a.place(narrowed)
	a.element(set.Map, asm.R8, absent)
	a.isBelow(set.family, 0)
	a.emit(asm.JNE.Imm(asm.R1, 0, absent))
	a.isBelow(set.family, 1)
	a.emit(asm.JNE.Imm(asm.R1, 0, found))
	a.place(absent)
}

// isBelow sets R1 to 1 or 0: for edge 0, whether the address is below the first
// of the range at R0, and for edge 1, whether it is below or at the last.
func (a *assembler) isBelow(f family, edge int16) {
	words := int16(f) / 4
	for i := range words { // a subtraction, with the borrow in R1
		a.word(asm.R2, words-1-i)
		a.load(asm.LE, asm.R3, asm.R0, edge*int16(f)+4*i, asm.Word)
		a.emit(asm.Sub.Reg(asm.R2, asm.R3))
		if i > 0 {
			a.emit(asm.Sub.Reg(asm.R2, asm.R1))
		} else if edge == 1 {
			a.emit(asm.Sub.Imm(asm.R2, 1))
		}
		a.emit(asm.Mov.Reg(asm.R1, asm.R2), asm.RSh.Imm(asm.R1, 63))
	}
}

func (a *assembler) inNetworks(f family, networks []netip.Prefix, found string) {
	for _, network := range networks {
		if familyOf(network.Addr()) != f {
			continue
		}
		other, want := a.newLabel(), network.Addr().AsSlice()
		for i := 0; 32*i < network.Bits(); i++ {
			hostBits := max(0, 32*(i+1)-network.Bits())
			a.word(asm.R1, int16(i))
			a.emit(asm.RSh.Imm(asm.R1, int32(hostBits)), asm.JNE.Imm32(asm.R1, int32(be.Uint32(want[4*i:])>>hostBits), other))
		}
		a.jump(found)
		a.place(other)
	}
}

// unlessInFilter jumps unless a blocked filter may hold the hash in R9, which it keeps.
func (a *assembler) unlessInFilter(blocks *ebpf.Map, absent string) {
	a.elementByHash(blocks, absent)
	a.emit(asm.Mov.Reg(asm.R1, asm.R9), asm.Mov.Imm(asm.R2, 1))
	a.withConstant(asm.Mul, asm.R1, 0x9e3779b97f4a7c15)
	for i := range int16(8) {
		a.load(asm.LE, asm.R3, asm.R0, 8*i, asm.DWord)
		a.emit(
			asm.Mov.Reg(asm.R4, asm.R1), asm.And.Imm(asm.R4, 63), asm.RSh.Reg(asm.R3, asm.R4),
			asm.And.Reg(asm.R2, asm.R3), asm.RSh.Imm(asm.R1, 8),
		)
	}
	a.emit(asm.JEq.Imm(asm.R2, 0, absent))
}

// elementByHash finds the element whose number is the high half of R9 times their count.
func (a *assembler) elementByHash(array *ebpf.Map, missing string) {
	n := int32(array.MaxEntries())
	a.emit(
		asm.Mov.Reg32(asm.R2, asm.R9), asm.Mul.Imm(asm.R2, n), asm.RSh.Imm(asm.R2, 32),
		asm.Mov.Reg(asm.R1, asm.R9), asm.RSh.Imm(asm.R1, 32), asm.Mul.Imm(asm.R1, n),
		asm.Add.Reg(asm.R1, asm.R2), asm.RSh.Imm(asm.R1, 32),
	)
	a.element(array, asm.R1, missing)
}

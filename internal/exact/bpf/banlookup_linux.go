package bpf

import (
	"unsafe"

	"github.com/cilium/ebpf/asm"
)

// unlessInBans jumps unless the address is banned now.
//
// The trie returns the narrowest network that holds the address. If that network's ban has ended,
// a wider one may still be in force, so the lookup is repeated with a prefix one bit shorter than
// the one that it found.
func (a *assembler) unlessInBans(f family, absent string) {
	const (
		stepsLeft, keyBits, ends = asm.R7, asm.R8, asm.R9

		endsAt = int16(unsafe.Offsetof(banValue{}.Ends))
		bitsAt = int16(unsafe.Offsetof(banValue{}.Bits))
	)
	next, found := a.newLabel(), a.newLabel()
	a.unlessOnBanScreen(f, absent)

	// Complete the banKey around the address.
	a.emit(asm.StoreImm(asm.RFP, stackFamily, int64(f), asm.Word))
	for at := int16(f); at < int16(ipv6); at += 4 {
		a.emit(asm.StoreImm(asm.RFP, stackAddress+at, 0, asm.Word))
	}
	addressBits := 8 * int32(f)
	a.emit(asm.Mov.Imm(keyBits, familyBits+addressBits))
	a.emit(asm.Mov.Imm(stepsLeft, addressBits)) // shows the verifier that the loop ends

	a.place(next)
	a.emit(asm.StoreMem(asm.RFP, stackBits, keyBits, asm.Word))
	a.lookup(a.Bans.Trie, stackBits, absent)
	a.emit(
		asm.LoadMem(ends, asm.R0, endsAt, asm.DWord),
		asm.LoadMem(keyBits, asm.R0, bitsAt, asm.DWord),
		asm.FnKtimeGetBootNs.Call(), asm.JLT.Reg(asm.R0, ends, found),
		asm.Sub.Imm(keyBits, 1),
		asm.Sub.Imm(stepsLeft, 1), asm.JSGE.Imm(stepsLeft, 0, next),
	)
	a.jump(absent)
	a.place(found)
}

// unlessOnBanScreen jumps if the family has no bans, or the address's bit of the banScreen is clear.
func (a *assembler) unlessOnBanScreen(f family, absent string) {
	const bit, bitsByte = asm.R1, asm.R2
	screen, shift := f.screenWindow()
	fd := a.Bans.Screen.FD()
	inUseAt := uint32(unsafe.Offsetof(banScreen{}.inUse))
	bitsAt := uint32(unsafe.Offsetof(banScreen{}.bits)) + uint32(screen)*screenBytes
	a.emit(
		asm.LoadMapValue(asm.R0, fd, inUseAt),
		asm.LoadMem(asm.R1, asm.R0, int16(4*screen), asm.Word),
		asm.JEq.Imm(asm.R1, 0, absent),
		asm.LoadMapValue(asm.R0, fd, bitsAt),
	)
	a.addressWord(bit, 0)
	a.emit(
		asm.RSh.Imm(bit, shift), asm.And.Imm(bit, 1<<screenBits-1),
		asm.Mov.Reg(asm.R2, bit), asm.RSh.Imm(asm.R2, 3), asm.Add.Reg(asm.R0, asm.R2),
		asm.LoadMem(bitsByte, asm.R0, 0, asm.Byte),
		asm.And.Imm(bit, 7), asm.RSh.Reg(bitsByte, bit),
		asm.And.Imm(bitsByte, 1), asm.JEq.Imm(bitsByte, 0, absent),
	)
}

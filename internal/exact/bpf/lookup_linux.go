package bpf

import (
	"math/bits"
	"net/netip"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// The lookups in this file read the same tables as those of package addrset, and must agree with
// them. Each reads the address on the stack, jumps to found if it is a member, and otherwise falls through.
//
// The idea is to rule most addresses out with one or two reads, and to search only for the rest.
// Take the IPv4 address 198.51.100.7, in a list whose screen has a bit for each /22 and whose
// index has an entry for each /16:
//
//  1. The screen's bit for 198.51.100.0/22 says whether any listed range touches that network.
//     For most addresses it is clear, and the lookup ends. A very long list keeps its single hosts
//     out of the screen, and a Bloom filter gives the same kind of answer for those.
//  2. The index entry for 198.51.0.0/16 names the first and last range that can hold the address,
//     say numbers 40 and 43 of the sorted ranges.
//  3. A binary search among those four finds the last one that starts at or before the address.
//     The address is listed if that range does not end before it.
//
// IPv6 networks are found by a trie that takes one byte of the address at each step. Single IPv6
// hosts are in a hash table, behind a Bloom filter. Only the last step of a lookup ever answers
// yes, so a false positive of the screen or a filter costs time but never drops a packet.
//
// The kernel's verifier follows every path through a program before it accepts it, and gives up
// after a million instructions. That is why the loops here are unrolled or have a fixed bound,
// and why comparisons use arithmetic where a branch would be more natural.

// addressWord loads 32-bit word number i of the address, as a number. Word 0 is the most significant.
func (a *assembler) addressWord(dst asm.Register, i int16) {
	a.load(asm.BE, dst, asm.RFP, stackAddress+4*i, asm.Word)
}

// inIPv4 jumps if the address is in the IPv4 table.
func (a *assembler) inIPv4(t *Tables, found string) {
	if t.screen4 == nil { // the table is empty, or a full bitmap
		a.inPlain(t.ranges4, found)
		return
	}
	search, offScreen, absent := a.newLabel(), a.newLabel(), a.newLabel()
	a.addressWord(bitNumber, 0)
	a.emit(asm.RSh.Imm(bitNumber, t.ScreenShift))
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
	a.addressWord(asm.R1, 0)
	a.emit(asm.RSh.Imm(asm.R1, t.IndexShift))
	a.element(t.index4, asm.R1, absent)
	// The index has the first and the last range, and the search wants the first and a count.
	a.load(asm.LE, firstRange, asm.R0, 0, asm.Word)
	a.load(asm.LE, rangeCount, asm.R0, 4, asm.Word)
	a.emit(asm.Sub.Reg32(rangeCount, firstRange), asm.Add.Imm32(rangeCount, 1))
	a.search(t.ranges4, found)
	a.place(absent)
}

// A node of the IPv6 trie has a slot of 4 bytes for each value of the address's next byte.
// A slot holds 0 if nothing below it is listed, one of these, or else the offset of the next node.
const (
	slotAllListed  = nodeSize
	slotSearchFlag = 1 << 31 // the other bits are the number of the range from which to search
)

// inRanges6 jumps if the address is in one of the IPv6 ranges.
func (a *assembler) inRanges6(t *Tables, found string) {
	if t.trie6 == nil {
		return
	}
	const slot = firstRange // a slot that asks for a search becomes the search's start
	leaf, absent := a.newLabel(), a.newLabel()
	root := int32(t.trie6.MaxEntries()-1) * nodeSize
	a.emit(asm.Mov.Imm(slot, root))
	for i := range int16(ipv6) {
		// A slot with slotSearchFlag is past the last node, so this lookup fails and ends the walk.
		a.emit(asm.Mov.Reg(asm.R1, slot), asm.RSh.Imm(asm.R1, nodeBits))
		a.element(t.trie6, asm.R1, leaf)
		a.emit(
			asm.LoadMem(asm.R1, asm.RFP, stackAddress+i, asm.Byte),
			asm.LSh.Imm(asm.R1, 2),
			asm.Add.Reg(asm.R0, asm.R1),
		)
		a.load(asm.LE, slot, asm.R0, 0, asm.Word)
		a.emit(asm.JLE.Imm(slot, slotAllListed, leaf))
	}
	a.place(leaf)
	a.emit(asm.JEq.Imm(slot, slotAllListed, found), asm.JLE.Imm(slot, slotSearchFlag-1, absent))
	if t.ranges6.Map != nil {
		a.emit(asm.And.Imm(slot, slotSearchFlag-1))
		a.searchNearby(t.ranges6, found)
	}
	a.place(absent)
}

// searchNearby searches the ranges from firstRange on. The answer is usually close to the start,
// so it first checks whether the next 4, 32 or 512 ranges reach past the address.
func (a *assembler) searchNearby(set plain, found string) {
	search, toTheEnd := a.newLabel(), a.newLabel()
	for _, count := range []int32{4, 32, 512} {
		a.emit(asm.Mov.Imm(rangeCount, count), asm.Mov.Reg(asm.R1, firstRange), asm.Add.Reg(asm.R1, rangeCount))
		a.element(set.Map, asm.R1, toTheEnd)
		a.compareWithRange(set.family, beforeFirst)
		a.emit(asm.JNE.Imm(asm.R1, 0, search))
	}
	a.place(toTheEnd)
	a.emit(asm.Mov.Imm(rangeCount, int32(set.MaxEntries())), asm.Sub.Reg32(rangeCount, firstRange))
	a.place(search)
	a.search(set, found)
}

// inHosts6 jumps if the address is one of the single IPv6 hosts. It compares the address with each
// host in the bucket that its hash picks.
func (a *assembler) inHosts6(t *Tables, found string) {
	if t.hosts6 == nil {
		return
	}
	const stepsLeft, host, bucketEnd = asm.R7, asm.R8, asm.R9
	next, absent := a.newLabel(), a.newLabel()
	a.hashIPv6(t.Seed)
	a.unlessInFilter(t.filter6, absent)
	a.elementByHash(t.buckets6, absent)
	a.load(asm.LE, host, asm.R0, 0, asm.Word)
	a.load(asm.LE, bucketEnd, asm.R0, 4, asm.Word)
	a.emit(asm.Mov.Imm(stepsLeft, t.FullestBucket)) // shows the verifier that the loop ends

	a.place(next)
	a.emit(asm.JGE.Reg(host, bucketEnd, absent))
	a.element(t.hosts6, host, absent)
	// R1 and R3 get the bits in which each half differs.
	for half, difference := range []asm.Register{asm.R1, asm.R3} {
		at := 8 * int16(half)
		a.emit(
			asm.LoadMem(difference, asm.R0, at, asm.DWord),
			asm.LoadMem(asm.R2, asm.RFP, stackAddress+at, asm.DWord),
			asm.Xor.Reg(difference, asm.R2),
		)
	}
	a.emit(asm.Or.Reg(asm.R1, asm.R3), asm.JEq.Imm(asm.R1, 0, found))
	a.emit(asm.Add.Imm(host, 1), asm.Sub.Imm(stepsLeft, 1), asm.JSGT.Imm(stepsLeft, 0, next))
	a.place(absent)
}

// inPlain jumps if the address is in a set that has no index.
func (a *assembler) inPlain(set plain, found string) {
	switch {
	case set.Map == nil:
	case set.isBitmap:
		absent := a.newLabel()
		a.addressWord(bitNumber, 0)
		a.unlessBit(set.Map, absent)
		a.jump(found)
		a.place(absent)
	default:
		a.emit(asm.Mov.Imm(firstRange, 0), asm.Mov.Imm(rangeCount, int32(set.MaxEntries())))
		a.search(set, found)
	}
}

// The registers that tell search which ranges to look at.
const (
	firstRange = asm.R8
	rangeCount = asm.R9
)

// search is a binary search among rangeCount sorted ranges, from firstRange on. Each step moves
// firstRange to the middle, and moves it back if the address is before the range there.
// It multiplies by 0 or 1 to do so, since with a branch the verifier would walk every path.
func (a *assembler) search(set plain, found string) {
	const half = asm.R7
	oneLeft, absent := a.newLabel(), a.newLabel()
	for range bits.Len32(set.MaxEntries()) {
		a.emit(
			asm.JLE.Imm(rangeCount, 1, oneLeft),
			asm.Mov.Reg(half, rangeCount), asm.RSh.Imm(half, 1),
			asm.Sub.Reg(rangeCount, half),
			asm.Add.Reg(firstRange, half),
		)
		a.element(set.Map, firstRange, absent)
		a.compareWithRange(set.family, beforeFirst)
		a.emit(asm.Mul.Reg(half, asm.R1), asm.Sub.Reg(firstRange, half))
	}
	a.place(oneLeft)
	a.element(set.Map, firstRange, absent)
	a.compareWithRange(set.family, beforeFirst)
	a.emit(asm.JNE.Imm(asm.R1, 0, absent))
	a.compareWithRange(set.family, notAfterLast)
	a.emit(asm.JNE.Imm(asm.R1, 0, found))
	a.place(absent)
}

// A comparison is a question about the address and a range. Its value picks the range's first or last address.
type comparison int16

const (
	beforeFirst  comparison = 0
	notAfterLast comparison = 1
)

// compareWithRange sets R1 to 1 if the comparison holds for the range at R0, and to 0 if not.
// It subtracts one address from the other, 32 bits at a time from the least significant, and R1 is the borrow.
func (a *assembler) compareWithRange(f family, c comparison) {
	words := int16(f) / 4
	bound := int16(c) * int16(f) // where the first or last address starts in the range
	for i := range words {
		a.addressWord(asm.R2, words-1-i)
		a.load(asm.LE, asm.R3, asm.R0, bound+4*i, asm.Word)
		a.emit(asm.Sub.Reg(asm.R2, asm.R3))
		if i > 0 {
			a.emit(asm.Sub.Reg(asm.R2, asm.R1))
		} else if c == notAfterLast {
			a.emit(asm.Sub.Imm(asm.R2, 1)) // so that an equal address borrows too
		}
		a.emit(asm.Mov.Reg(asm.R1, asm.R2), asm.RSh.Imm(asm.R1, 63))
	}
}

// inNetworks jumps if the address is in one of a few networks, which become constants in the code.
func (a *assembler) inNetworks(f family, networks []netip.Prefix, found string) {
	for _, network := range networks {
		if familyOf(network.Addr()) != f {
			continue
		}
		other := a.newLabel()
		address := network.Addr().AsSlice()
		for i := 0; 32*i < network.Bits(); i++ {
			hostBits := max(0, 32*(i+1)-network.Bits())
			want := be.Uint32(address[4*i:]) >> hostBits
			a.addressWord(asm.R1, int16(i))
			a.emit(asm.RSh.Imm(asm.R1, int32(hostBits)), asm.JNE.Imm32(asm.R1, int32(want), other))
		}
		a.jump(found)
		a.place(other)
	}
}

// unlessInFilter jumps if a blocked Bloom filter rules out the hash, which it leaves in its register.
// The hash picks a block of eight words. Multiplied by a constant, it also gives a byte for
// each word, whose low six bits say which of the word's bits must be set.
func (a *assembler) unlessInFilter(blocks *ebpf.Map, absent string) {
	const positions, allSet, word, position = asm.R1, asm.R2, asm.R3, asm.R4
	a.elementByHash(blocks, absent)
	a.emit(asm.Mov.Reg(positions, hash), asm.Mov.Imm(allSet, 1))
	a.withConstant(asm.Mul, positions, 0x9e3779b97f4a7c15)
	for i := range int16(8) {
		a.load(asm.LE, word, asm.R0, 8*i, asm.DWord)
		a.emit(
			asm.Mov.Reg(position, positions), asm.And.Imm(position, 63),
			asm.RSh.Reg(word, position), asm.And.Reg(allSet, word),
			asm.RSh.Imm(positions, 8),
		)
	}
	a.emit(asm.JEq.Imm(allSet, 0, absent))
}

// elementByHash points R0 at element number hash*n / 2^64, of an array of n. BPF has no 128-bit
// product, so it multiplies the two halves of the hash separately.
func (a *assembler) elementByHash(array *ebpf.Map, missing string) {
	n := int32(array.MaxEntries())
	a.emit(
		asm.Mov.Reg32(asm.R2, hash), asm.Mul.Imm(asm.R2, n), asm.RSh.Imm(asm.R2, 32),
		asm.Mov.Reg(asm.R1, hash), asm.RSh.Imm(asm.R1, 32), asm.Mul.Imm(asm.R1, n),
		asm.Add.Reg(asm.R1, asm.R2), asm.RSh.Imm(asm.R1, 32),
	)
	a.element(array, asm.R1, missing)
}

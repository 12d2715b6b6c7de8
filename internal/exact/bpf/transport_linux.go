package bpf

import (
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// protocol is the register in which findTransport leaves the transport's protocol number.
const protocol = asm.R7

const (
	// maxExtensions is how many IPv6 extension headers are read before a fragment header.
	maxExtensions = 4
	// maxExtensionSize bounds each of them, which keeps all offsets inside Scratch.
	maxExtensionSize = 256
)

// extensions is the IPv6 extension headers that begin with the next header and their length.
var extensions = []int32{unix.IPPROTO_HOPOPTS, unix.IPPROTO_ROUTING, unix.IPPROTO_DSTOPTS}

// findTransport moves header from the IP header to the one after it, and sets protocol and
// stackMoreFragments. A fragment other than the first has no such header, and jumps to later.
func (a *assembler) findTransport(f family, mostExtensions int, later, unreadable string) {
	a.need(ipLayouts[f].size, unreadable)
	if f == ipv4 {
		a.skipIPv4(later, unreadable)
	} else {
		a.skipIPv6(mostExtensions, later, unreadable)
	}
}

func (a *assembler) skipIPv4(later, unreadable string) {
	const offsetBits, moreBit = 0x1fff, 0x2000
	a.emit(asm.LoadMem(protocol, header, 9, asm.Byte))
	a.readFragmentField(6, offsetBits, moreBit, later)
	a.headerByte(0)
	a.emit(
		asm.And.Imm(asm.R2, 0xf), asm.LSh.Imm(asm.R2, 2),
		asm.JLT.Imm(asm.R2, 20, unreadable),
		asm.Add.Reg(header, asm.R2),
	)
}

func (a *assembler) skipIPv6(mostExtensions int, later, unreadable string) {
	const offsetBits, moreBit = 0xfff8, 1
	skipped, found := a.newLabel(), a.newLabel()
	a.emit(
		asm.StoreImm(asm.RFP, stackMoreFragments, 0, asm.Word),
		asm.LoadMem(protocol, header, 6, asm.Byte),
		asm.Add.Imm(header, 40),
	)
	for range mostExtensions {
		extension := a.newLabel()
		a.ifAmong(protocol, extensions, extension)
		a.jump(skipped)
		a.place(extension)
		a.need(8, unreadable)
		a.headerByte(1)
		a.emit(
			asm.LoadMem(protocol, header, 0, asm.Byte),
			asm.Add.Imm(asm.R2, 1), asm.LSh.Imm(asm.R2, 3),
			asm.JGT.Imm(asm.R2, maxExtensionSize, unreadable),
			asm.Add.Reg(header, asm.R2),
		)
	}
	a.place(skipped)
	a.emit(asm.JNE.Imm(protocol, unix.IPPROTO_FRAGMENT, found))
	a.need(8, unreadable)
	a.emit(asm.LoadMem(protocol, header, 0, asm.Byte))
	a.readFragmentField(2, offsetBits, moreBit, later)
	a.emit(asm.Add.Imm(header, 8), asm.JEq.Imm(protocol, unix.IPPROTO_FRAGMENT, unreadable))
	a.place(found)
	a.ifAmong(protocol, extensions, unreadable)
}

// readFragmentField sets stackMoreFragments, and jumps if the fragment is not the first.
func (a *assembler) readFragmentField(at int16, offsetBits, moreBit int32, later string) {
	a.load(asm.BE, asm.R2, header, at, asm.Half)
	a.emit(
		asm.Mov.Reg(asm.R3, asm.R2), asm.And.Imm(asm.R3, moreBit),
		asm.StoreMem(asm.RFP, stackMoreFragments, asm.R3, asm.Word),
		asm.JSet.Imm(asm.R2, offsetBits, later),
	)
}

// PortRange is the ports from First to Last, both included.
type PortRange struct{ First, Last uint16 }

// ifOtherPort jumps if there are ports, and the packet is surely for none of them. A later
// fragment has no port and jumps too, since it is useless without the first one.
func (a *assembler) ifOtherPort(ports []PortRange, f family, other string) {
	if ports == nil {
		return
	}
	hasPorts, applies := a.newLabel(), a.newLabel()
	a.findHeader(f, applies)
	a.findTransport(f, maxExtensions, other, applies)
	a.emit(asm.JEq.Imm(protocol, unix.IPPROTO_TCP, hasPorts), asm.JNE.Imm(protocol, unix.IPPROTO_UDP, other))
	a.place(hasPorts)
	a.need(4, applies)
	a.load(asm.BE, asm.R2, header, 2, asm.Half)
	for _, r := range ports {
		// A port below the range wraps around to a large number.
		a.emit(
			asm.Mov.Reg(asm.R3, asm.R2), asm.Sub.Imm(asm.R3, int32(r.First)),
			asm.JLE.Imm(asm.R3, int32(r.Last-r.First), applies),
		)
	}
	a.jump(other)
	a.place(applies)
}

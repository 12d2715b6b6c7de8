package bpf

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// The registers that findIP sets. The lookups overwrite them.
const (
	header = asm.R8 // points at the header that is being read
	end    = asm.R9 // points just past the last byte that may be read
)

// maxTags is far more VLAN tags than any network uses. Linux strips any number
// of those with ID 0, so a frame with more must not get by unread.
const maxTags = 8

// An ipLayout is where a family keeps things in its header, and how it numbers ICMP.
type ipLayout struct {
	source, destination, size    int16
	icmp, echoRequest, echoReply int32
	icmpErrors                   []int32
}

var ipLayouts = map[family]ipLayout{
	ipv4: {
		source: 12, destination: 16, size: 20,
		icmp: unix.IPPROTO_ICMP, echoRequest: 8, echoReply: 0, icmpErrors: []int32{3, 11, 12},
	},
	ipv6: {
		source: 8, destination: 24, size: 40,
		icmp: unix.IPPROTO_ICMPV6, echoRequest: 128, echoReply: 129, icmpErrors: []int32{1, 2, 3, 4},
	},
}

const (
	ethernetSize   = 14
	tagSize        = 4
	icmpHeaderSize = 8
)

// A program can only point into a packet's first buffer. That nearly always has the
// headers, but a bridged frame or a driver's jumbo frame may have them in a later one.
// So if the first buffer is shorter than expected, the program reads a copy instead.
const (
	// Drivers split a frame after its headers or before them, and never in between.
	expectedInbound  = ethernetSize + 20
	expectedOutbound = ethernetSize + 2*tagSize + 40
	copiedBytes      = 256
)

// ScratchSpec describes the map that holds such a copy. It has room for the furthest
// header that a program follows, since the verifier cannot tell that the bounds checks stop sooner.
func ScratchSpec() *ebpf.MapSpec { return perCPUPair("bl_scratch", 2048) }

// need jumps unless the packet has that many bytes from the header on.
func (a *assembler) need(bytes int16, short string) {
	a.emit(asm.Mov.Reg(asm.R1, header), asm.Add.Imm(asm.R1, int32(bytes)), asm.JGT.Reg(asm.R1, end, short))
}

// headerByte loads a byte of the packet into R2.
func (a *assembler) headerByte(at int16) { a.emit(asm.LoadMem(asm.R2, header, at, asm.Byte)) }

// loadBounds points header and end at the packet, or at a copy of its start.
func (a *assembler) loadBounds(expected int32, unreadable string) {
	at := int16(0) // of data, then data_end, in struct xdp_md
	if a.Outbound {
		at = 76 // in struct __sk_buff
	}
	a.emit(asm.LoadMem(header, context, at, asm.Word), asm.LoadMem(end, context, at+4, asm.Word))
	if !a.Outbound && !a.Frags {
		return
	}
	ready := a.newLabel()
	a.emit(asm.Mov.Reg(asm.R1, header), asm.Add.Imm(asm.R1, expected), asm.JLE.Reg(asm.R1, end, ready))
	a.copyStart(unreadable)
	a.place(ready)
}

// copyStart copies the start of the packet to Scratch, and points header and end there.
func (a *assembler) copyStart(unreadable string) {
	const length = end
	loadBytes := asm.FnXdpLoadBytes
	capped := a.newLabel()
	if a.Outbound {
		loadBytes = asm.FnSkbLoadBytes
		a.emit(asm.LoadMem(length, context, 0, asm.Word))
	} else {
		a.emit(asm.Mov.Reg(asm.R1, context), asm.FnXdpGetBuffLen.Call(), asm.Mov.Reg(length, asm.R0))
	}
	a.emit(asm.JLE.Imm(length, copiedBytes, capped), asm.Mov.Imm(length, copiedBytes))
	a.place(capped)
	a.emit(asm.JLT.Imm(length, 1, unreadable), asm.Mov.Imm(asm.R1, a.direction()))
	a.element(a.Scratch, asm.R1, unreadable)
	a.emit(
		asm.Mov.Reg(header, asm.R0),
		asm.Mov.Reg(asm.R1, context), asm.Mov.Imm(asm.R2, 0), asm.Mov.Reg(asm.R3, header), asm.Mov.Reg(asm.R4, length),
		loadBytes.Call(),
		asm.JNE.Imm(asm.R0, 0, unreadable),
		asm.Add.Reg(end, header),
	)
}

// findIP skips the Ethernet header and any VLAN tags, and jumps to v4, v6 or other with header
// pointing just after them. It jumps to tooDeep if there are more than maxTags.
func (a *assembler) findIP(expected int32, v4, v6, other, tooDeep string) {
	a.loadBounds(expected, other)
	if a.BareIP {
		a.need(1, other)
		a.headerByte(0)
		a.emit(asm.RSh.Imm(asm.R2, 4), asm.JEq.Imm(asm.R2, 4, v4), asm.JEq.Imm(asm.R2, 6, v6))
		a.jump(other)
		return
	}
	size := int16(ethernetSize) // this header and each tag end in the type of what follows
	for range maxTags + 1 {
		tagged := a.newLabel()
		a.need(size, other)
		a.load(asm.BE, asm.R2, header, size-2, asm.Half)
		a.emit(
			asm.Add.Imm(header, int32(size)),
			asm.JEq.Imm(asm.R2, unix.ETH_P_IP, v4), asm.JEq.Imm(asm.R2, unix.ETH_P_IPV6, v6),
			asm.JEq.Imm(asm.R2, unix.ETH_P_8021Q, tagged), asm.JEq.Imm(asm.R2, unix.ETH_P_8021AD, tagged),
			asm.JNE.Imm(asm.R2, unix.ETH_P_QINQ1, other),
		)
		a.place(tagged)
		size = tagSize
	}
	a.jump(tooDeep)
}

// findHeader points header at the IP header again, or jumps if that is of another
// family, as it is around a mapped address. Reading the frame a second time costs
// less than having the verifier walk each lookup for each depth of tags.
func (a *assembler) findHeader(f family, other string) {
	found := a.newLabel()
	expected := int32(expectedInbound)
	if a.Outbound {
		expected = copiedBytes
	}
	if f == ipv4 {
		a.findIP(expected, found, other, other, other)
	} else {
		a.findIP(expected, other, found, other, other)
	}
	a.place(found)
}

// readAddress puts the remote address on the stack, and jumps by its family.
func (a *assembler) readAddress(v4, v6, other, tooDeep string) {
	expected := int32(expectedInbound)
	at4, at6 := ipLayouts[ipv4].source, ipLayouts[ipv6].source
	if a.Outbound {
		expected = expectedOutbound
		at4, at6 = ipLayouts[ipv4].destination, ipLayouts[ipv6].destination
	}
	header4, header6, store4 := a.newLabel(), a.newLabel(), a.newLabel()
	a.findIP(expected, header4, header6, other, tooDeep)

	a.place(header6)
	a.need(at6+16, other)
	a.emit(
		asm.LoadMem(asm.R2, header, at6, asm.DWord), asm.StoreMem(asm.RFP, stackAddress, asm.R2, asm.DWord),
		asm.LoadMem(asm.R3, header, at6+8, asm.DWord), asm.StoreMem(asm.RFP, stackAddress+8, asm.R3, asm.DWord),
		asm.JNE.Imm(asm.R2, 0, v6),
	)
	// The first 64 bits are zero, so this may be an IPv4-mapped address, which counts as IPv4.
	a.addressWord(asm.R2, 2)
	a.emit(asm.JNE.Imm(asm.R2, 0xffff, v6), asm.LoadMem(asm.R2, header, at6+12, asm.Word))
	a.jump(store4)

	a.place(header4)
	a.need(at4+4, other)
	a.emit(asm.LoadMem(asm.R2, header, at4, asm.Word))
	a.place(store4)
	a.emit(asm.StoreMem(asm.RFP, stackAddress, asm.R2, asm.Word))
	a.jump(v4)
}

// copyAddress copies an address to the stack. It overwrites R2.
func (a *assembler) copyAddress(f family, to int16, from asm.Register, at int16) {
	size := asm.DWord
	if f == ipv4 {
		size = asm.Word
	}
	for i := int16(0); i < int16(f); i += 8 {
		a.emit(asm.LoadMem(asm.R2, from, at+i, size), asm.StoreMem(asm.RFP, to+i, asm.R2, size))
	}
}

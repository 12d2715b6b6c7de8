package bpf

import (
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/exact"
)

// ifEssential jumps for traffic that keeps a host on its network: DHCP, neighbour discovery, the
// multicast listener discovery on which that depends, and path MTU discovery.
func (a *assembler) ifEssential(p *Policy, f family, essential string) {
	udp, tooBig, no := a.newLabel(), a.newLabel(), a.newLabel()
	a.findHeader(f, no)
	a.need(ipLayouts[f].size+4, no)
	if f == ipv4 {
		a.classify4(udp, tooBig)
	} else {
		a.classify6(udp, tooBig, essential)
	}
	a.jump(no)

	a.place(udp)
	if p.DropPrivate { // otherwise private addresses have passed already
		a.ifPrivateDHCP(f, essential)
	}
	a.jump(no)

	a.place(tooBig)
	if !a.Outbound {
		a.ifQuotedPasses(p, f, essential)
	}
	a.place(no)
}

// classify4 jumps for UDP, and for ICMP's "fragmentation needed".
func (a *assembler) classify4(udp, tooBig string) {
	const fragmentationNeeded = 3<<8 | 4 // its type and code
	other := a.newLabel()
	a.emit(asm.LoadMem(asm.R3, header, 9, asm.Byte), asm.JEq.Imm(asm.R3, unix.IPPROTO_TCP, other))
	a.headerByte(0)
	a.emit(asm.JNE.Imm(asm.R2, 0x45, other)) // it has options
	a.load(asm.BE, asm.R2, header, 6, asm.Half)
	a.emit(
		asm.JSet.Imm(asm.R2, 0x3fff, other), // it is a fragment
		asm.JEq.Imm(asm.R3, unix.IPPROTO_UDP, udp),
		asm.JNE.Imm(asm.R3, unix.IPPROTO_ICMP, other),
	)
	a.load(asm.BE, asm.R2, header, 20, asm.Half)
	a.emit(asm.JEq.Imm(asm.R2, fragmentationNeeded, tooBig))
	a.place(other)
}

// classify6 jumps for UDP, for ICMPv6's "packet too big", and for discovery on the link.
func (a *assembler) classify6(udp, tooBig, discovery string) {
	const packetTooBig, routerSolicitation, redirect = 2, 133, 137
	icmp, other := a.newLabel(), a.newLabel()
	a.headerByte(6)
	a.emit(
		asm.JEq.Imm(asm.R2, unix.IPPROTO_UDP, udp),
		asm.JEq.Imm(asm.R2, unix.IPPROTO_ICMPV6, icmp),
		asm.JNE.Imm(asm.R2, unix.IPPROTO_HOPOPTS, other),
	)
	a.load(asm.BE, asm.R2, header, ipLayouts[ipv6].destination, asm.Half)
	a.emit(asm.JEq.Imm(asm.R2, 0xff02, discovery)) // no router forwards to these groups
	a.jump(other)

	a.place(icmp)
	a.headerByte(40)
	a.emit(
		asm.JEq.Imm(asm.R2, packetTooBig, tooBig),
		asm.JLT.Imm(asm.R2, routerSolicitation, other),
		asm.JGT.Imm(asm.R2, redirect, other),
	)
	a.headerByte(7)
	a.emit(asm.JEq.Imm(asm.R2, 255, discovery)) // with this hop limit it has crossed no router
	a.place(other)
}

// ifPrivateDHCP jumps for a UDP packet between DHCP's ports, if the remote address is
// private. Anyone can send from those ports, so they alone prove nothing.
func (a *assembler) ifPrivateDHCP(f family, found string) {
	client, server := int32(68), int32(67)
	if f == ipv6 {
		client, server = 546, 547
	}
	dhcp, other := a.newLabel(), a.newLabel()
	a.load(asm.BE, asm.R2, header, ipLayouts[f].size, asm.Word)
	a.emit(asm.JEq.Imm(asm.R2, client<<16|server, dhcp), asm.JNE.Imm(asm.R2, server<<16|client, other))
	a.place(dhcp)
	a.inNetworks(f, exact.Private, found)
	a.place(other)
}

// ifQuotedPasses jumps if the packet that an ICMP error quotes went to an address that is
// not dropped. The lookups read stackAddress, so the error's source is set aside meanwhile.
func (a *assembler) ifQuotedPasses(p *Policy, f family, passes string) {
	ip := ipLayouts[f]
	suspect, short := a.newLabel(), a.newLabel()
	quoted := ip.size + icmpHeaderSize
	a.need(quoted+ip.size, short)
	a.copyAddress(f, stackSource, asm.RFP, stackAddress)
	a.copyAddress(f, stackAddress, header, quoted+ip.destination)
	a.inList(p, f, suspect)
	a.isBanned(p, f, suspect)
	a.jump(passes)

	a.place(suspect)
	a.isSpared(p, f, passes)
	a.copyAddress(f, stackAddress, asm.RFP, stackSource)
	a.place(short)
}

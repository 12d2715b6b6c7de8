package bpf

import (
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// A table of flows tells replies apart from other packets. The outbound program records a
// flow when a packet to a listed address starts something: a TCP SYN, a UDP datagram or an
// echo request. The inbound program looks a flow up only for a packet that the list would
// drop, so other traffic pays nothing. Both sit outside NAT, and see the same addresses.

// A flowKey is in network order. Its value is the tick at which the flow expires.
type flowKey struct {
	Remote, Local         [ipv6]byte
	RemotePort, LocalPort uint16 // of an echo, zero and its identifier
	Protocol, Family      uint8
	// Fragments is 1, with no ports, in the entry that admits a peer's later fragments.
	Fragments uint16
}

// The fields of the flowKey on the stack.
const (
	flowRemote     = stackFlow + int16(unsafe.Offsetof(flowKey{}.Remote))
	flowLocal      = stackFlow + int16(unsafe.Offsetof(flowKey{}.Local))
	flowRemotePort = stackFlow + int16(unsafe.Offsetof(flowKey{}.RemotePort))
	flowLocalPort  = stackFlow + int16(unsafe.Offsetof(flowKey{}.LocalPort))
	flowProtocol   = stackFlow + int16(unsafe.Offsetof(flowKey{}.Protocol))
	flowFamily     = stackFlow + int16(unsafe.Offsetof(flowKey{}.Family))
	flowFragments  = stackFlow + int16(unsafe.Offsetof(flowKey{}.Fragments))
)

const (
	maxFlows = 1 << 16

	// How long a flow may be idle. A TCP flow can outlast its connection, since it admits no SYN.
	tcpIdle   = 5 * 24 * time.Hour
	otherIdle = 3 * time.Minute

	tcpFlagsAt = 13
	tcpSYN     = 0x02
	tcpACK     = 0x10
)

// FlowsSpec describes the table of flows. When it is full, the least recently used ones go.
func FlowsSpec() *ebpf.MapSpec {
	return &ebpf.MapSpec{
		Name: "bl_flows", Type: ebpf.LRUHash, MaxEntries: maxFlows,
		KeySize: uint32(unsafe.Sizeof(flowKey{})), ValueSize: 8,
	}
}

// recordFlow records the flow that an outbound packet starts with a listed address.
func (a *assembler) recordFlow(p *Policy) {
	starts := map[family]string{ipv4: a.newLabel(), ipv6: a.newLabel()}
	record, done := a.newLabel(), a.newLabel()
	a.readAddress(starts[ipv4], starts[ipv6], done, done)
	for _, f := range families {
		listed, notTCP := a.newLabel(), a.newLabel()
		a.place(starts[f])
		a.inList(p, f, listed)
		a.jump(done)

		a.place(listed)
		a.isSpared(p, f, done)
		a.findHeader(f, done)
		a.readSentFlow(f, maxExtensions, done)
		a.emit(asm.JNE.Imm(protocol, unix.IPPROTO_TCP, notTCP))
		a.ifSYN(record, done)
		a.jump(done)
		a.place(notTCP)
		a.jump(record)
	}
	a.place(record)
	a.saveFlow(p.Flows)
	a.place(done)
}

// ifReply jumps if there are flows, and an inbound packet belongs to one, or is an ICMP error about one.
func (a *assembler) ifReply(flows *ebpf.Map, f family, reply string) {
	if flows == nil {
		return
	}
	known, no := a.newLabel(), a.newLabel()
	a.findHeader(f, no)
	a.readReceivedFlow(f, no)

	const expiry, now = asm.R8, asm.R9
	a.lookup(flows, stackFlow, no)
	a.emit(asm.Mov.Reg(expiry, asm.R0), asm.FnJiffies64.Call(), asm.Mov.Reg(now, asm.R0))
	a.emit(asm.LoadMem(asm.R1, expiry, 0, asm.DWord), asm.JGT.Reg(now, asm.R1, no))
	a.addIdleTime(now)
	a.emit(asm.StoreMem(expiry, 0, now, asm.DWord))

	// The first fragment of a reply admits those that follow.
	a.emit(asm.LoadMem(asm.R1, asm.RFP, stackMoreFragments, asm.Word), asm.JEq.Imm(asm.R1, 0, known))
	a.keyForFragments()
	a.saveFlow(flows)
	a.place(known)
	a.jump(reply)
	a.place(no)
}

// readSentFlow fills in the key for a packet that this side sent, and leaves header at its transport.
func (a *assembler) readSentFlow(f family, mostExtensions int, none string) {
	ip := ipLayouts[f]
	hasPorts, done := a.newLabel(), a.newLabel()
	a.startKey(f, ip.destination, ip.source, none)
	a.findTransport(f, mostExtensions, none, none)
	a.emit(asm.StoreMem(asm.RFP, flowProtocol, protocol, asm.Byte))
	a.need(8, none) // an ICMP error need quote no more than this
	a.ifAmong(protocol, []int32{unix.IPPROTO_TCP, unix.IPPROTO_UDP}, hasPorts)
	a.headerByte(0)
	a.emit(asm.JNE.Imm(protocol, ip.icmp, none), asm.JNE.Imm(asm.R2, ip.echoRequest, none))
	a.copyPort(flowLocalPort, 4)
	a.jump(done)

	a.place(hasPorts)
	a.copyPort(flowLocalPort, 0)
	a.copyPort(flowRemotePort, 2)
	a.place(done)
}

// readReceivedFlow fills in the key of the flow that an inbound packet would answer.
func (a *assembler) readReceivedFlow(f family, none string) {
	ip := ipLayouts[f]
	later, icmp, icmpError, hasPorts, done := a.newLabel(), a.newLabel(), a.newLabel(), a.newLabel(), a.newLabel()
	a.startKey(f, ip.source, ip.destination, none)
	a.findTransport(f, maxExtensions, later, none)
	a.emit(asm.StoreMem(asm.RFP, flowProtocol, protocol, asm.Byte))
	a.need(8, none)
	a.emit(
		asm.JEq.Imm(protocol, unix.IPPROTO_UDP, hasPorts),
		asm.JEq.Imm(protocol, ip.icmp, icmp),
		asm.JNE.Imm(protocol, unix.IPPROTO_TCP, none),
	)
	a.ifSYN(none, none)
	a.place(hasPorts)
	a.copyPort(flowRemotePort, 0)
	a.copyPort(flowLocalPort, 2)
	a.jump(done)

	a.place(icmp)
	a.headerByte(0)
	a.ifAmong(asm.R2, ip.icmpErrors, icmpError)
	a.emit(asm.JNE.Imm(asm.R2, ip.echoReply, none))
	a.copyPort(flowLocalPort, 4)
	a.jump(done)

	a.place(icmpError)
	a.emit(asm.Add.Imm(header, icmpHeaderSize))
	// Extension headers in the quoted packet are not read. They would multiply the verifier's paths.
	a.readSentFlow(f, 0, none)
	a.emit(asm.StoreImm(asm.RFP, stackMoreFragments, 0, asm.Word)) // that was the quoted packet's
	a.jump(done)

	a.place(later)
	a.emit(asm.StoreMem(asm.RFP, flowProtocol, protocol, asm.Byte))
	a.keyForFragments()
	a.place(done)
}

// startKey clears the key, and copies the addresses into it from the IP header.
func (a *assembler) startKey(f family, remoteAt, localAt int16, short string) {
	a.need(ipLayouts[f].size, short)
	a.emit(asm.Mov.Imm(asm.R2, 0))
	for at := int16(0); at < int16(unsafe.Sizeof(flowKey{})); at += 8 {
		a.emit(asm.StoreMem(asm.RFP, stackFlow+at, asm.R2, asm.DWord))
	}
	a.emit(asm.StoreImm(asm.RFP, flowFamily, int64(f), asm.Byte))
	a.copyAddress(f, flowRemote, header, remoteAt)
	a.copyAddress(f, flowLocal, header, localAt)
}

// copyPort copies two bytes of the header to a field of the key.
func (a *assembler) copyPort(field, at int16) {
	a.emit(asm.LoadMem(asm.R2, header, at, asm.Half), asm.StoreMem(asm.RFP, field, asm.R2, asm.Half))
}

// keyForFragments turns the key into the one that admits the peer's later fragments.
func (a *assembler) keyForFragments() {
	a.emit(
		asm.StoreImm(asm.RFP, flowRemotePort, 0, asm.Half),
		asm.StoreImm(asm.RFP, flowLocalPort, 0, asm.Half),
		asm.StoreImm(asm.RFP, flowFragments, 1, asm.Half),
	)
}

// ifSYN jumps if the TCP segment at header opens a connection.
func (a *assembler) ifSYN(opens, short string) {
	a.need(tcpFlagsAt+1, short)
	a.headerByte(tcpFlagsAt)
	a.emit(asm.And.Imm(asm.R2, tcpSYN|tcpACK), asm.JEq.Imm(asm.R2, tcpSYN, opens))
}

// addIdleTime turns the present tick into the one at which the key's flow expires.
func (a *assembler) addIdleTime(now asm.Register) {
	chosen := a.newLabel()
	a.emit(
		asm.Mov.Imm(asm.R1, int32(tcpIdle/tick())),
		asm.LoadMem(asm.R2, asm.RFP, flowProtocol, asm.Byte),
		asm.JEq.Imm(asm.R2, unix.IPPROTO_TCP, chosen),
		asm.Mov.Imm(asm.R1, int32(otherIdle/tick())),
	)
	a.place(chosen)
	a.emit(asm.Add.Reg(now, asm.R1))
}

// saveFlow records the key's flow, or renews it. An update takes a lock, so a lookup comes first.
func (a *assembler) saveFlow(flows *ebpf.Map) {
	const expiry = asm.R9
	isNew, done := a.newLabel(), a.newLabel()
	a.emit(asm.FnJiffies64.Call(), asm.Mov.Reg(expiry, asm.R0))
	a.addIdleTime(expiry)
	a.lookup(flows, stackFlow, isNew)
	a.emit(asm.StoreMem(asm.R0, 0, expiry, asm.DWord))
	a.jump(done)

	a.place(isNew)
	a.emit(
		asm.StoreMem(asm.RFP, stackExpiry, expiry, asm.DWord),
		asm.LoadMapPtr(asm.R1, flows.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, stackFlow),
		asm.Mov.Reg(asm.R3, asm.RFP), asm.Add.Imm(asm.R3, stackExpiry),
		asm.Mov.Imm(asm.R4, unix.BPF_ANY),
		asm.FnMapUpdateElem.Call(),
	)
	a.place(done)
}

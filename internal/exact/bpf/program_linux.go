package bpf

import (
	"net/netip"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/exact"
)

// Config is all that a program is made from.
type Config struct {
	// InForce decides which packets are dropped.
	InForce Policy
	// Trial, if set, judges the packets that InForce passes, and only counts them.
	Trial *Policy

	Bans     *Bans
	Counters *ebpf.Map // made from CountersSpec
	Recent   *ebpf.Map // made from RecentSpec
	Scratch  *ebpf.Map // made from ScratchSpec

	Outbound bool // judge destinations at tcx, not sources at XDP
	BareIP   bool // packets have no Ethernet header
	Frags    bool // accept XDP frames that span several buffers, which needs Linux 5.18
}

// Policy is a blocklist and how it is applied.
type Policy struct {
	Tables      *Tables
	BansOnly    bool // use only the allowlist of Tables
	Outbound    bool // drop outbound packets too
	DropPrivate bool
	Ports       []PortRange // if any, the list applies only to these destination ports
	Flows       *ebpf.Map   // made from FlowsSpec, if replies pass the list; never with Outbound
}

// Counts is one CPU's tally of one direction.
type Counts struct{ Passed, Dropped, WouldDrop uint64 }

// CountersSpec describes a map of Counts: inbound at key 0, and outbound at key 1.
func CountersSpec() *ebpf.MapSpec {
	return perCPUPair("bl_counters", unsafe.Sizeof(Counts{}))
}

// perCPUPair describes an array that has two elements for each CPU. Nothing
// interrupts a program on its CPU, so it needs no lock to write to them.
func perCPUPair(name string, size uintptr) *ebpf.MapSpec {
	return &ebpf.MapSpec{Name: name, Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: uint32(size), MaxEntries: 2}
}

// direction is the program's key in Counters and Scratch.
func (c *Config) direction() int32 {
	if c.Outbound {
		return 1
	}
	return 0
}

// context is the register that holds the program's argument, a struct xdp_md or __sk_buff.
const context = asm.R6

// The stack, as offsets from its top.
const (
	stackExpiry        = -96 // a value for the map of flows
	stackFlow          = -88 // a flowKey
	stackSource        = -48 // a copy of stackAddress, while another address is looked up
	stackIndex         = -32 // the key of an array lookup
	stackMoreFragments = -28 // not zero in the first of several fragments

	// These three are a banKey.
	stackBits    = -24
	stackFamily  = -20
	stackAddress = -16 // the remote address, in network order
)

// What a program returns.
const (
	XDPDrop = 1
	XDPPass = 2
	TCXDrop = 2
	TCXNext = -1 // leaves the packet to the programs after ours
)

// multicastAndBroadcast is spared outbound, since lists of bogons hold these destinations.
var multicastAndBroadcast = []netip.Prefix{
	netip.MustParsePrefix("224.0.0.0/4"),
	netip.MustParsePrefix("255.255.255.255/32"),
	netip.MustParsePrefix("ff00::/8"),
}

// Spec returns the program.
func (c *Config) Spec() *ebpf.ProgramSpec {
	spec := &ebpf.ProgramSpec{Name: "bloomline_in", Type: ebpf.XDP, AttachType: ebpf.AttachXDP, License: "MIT"}
	dropped, passed := int32(XDPDrop), int32(XDPPass)
	if c.Outbound {
		spec.Name = "bloomline_out"
		spec.Type = ebpf.SchedCLS
		spec.AttachType = ebpf.AttachNone
		dropped, passed = TCXDrop, TCXNext
	} else if c.Frags {
		spec.Flags = unix.BPF_F_XDP_HAS_FRAGS
	}

	a := &assembler{Config: c, targets: map[string]bool{}}
	a.emit(asm.Mov.Reg(context, asm.R1))
	a.apply(&c.InForce, outcome{counter: unsafe.Offsetof(Counts{}.Dropped), ring: ringDropped, verdict: dropped})
	if c.Trial != nil {
		a.apply(c.Trial, outcome{counter: unsafe.Offsetof(Counts{}.WouldDrop), ring: ringWouldDrop, verdict: passed})
	}
	a.finish(unsafe.Offsetof(Counts{}.Passed), passed)
	spec.Instructions = a.code
	return spec
}

// An outcome is what becomes of a packet that a policy rejects.
type outcome struct {
	counter uintptr // its offset in Counts
	ring    int32   // its key in Recent
	verdict int32
}

// apply ends the program if the policy rejects the packet, and otherwise falls through.
func (a *assembler) apply(p *Policy, rejected outcome) {
	if a.Outbound && !p.Outbound {
		if p.Flows != nil {
			a.recordFlow(p)
		}
		return
	}
	starts := map[family]string{ipv4: a.newLabel(), ipv6: a.newLabel()}
	reject, pass := a.newLabel(), a.newLabel()
	a.readAddress(starts[ipv4], starts[ipv6], pass, reject)
	for _, f := range families {
		a.place(starts[f])
		a.judge(p, f, pass)
		if !a.Outbound {
			a.recordSource(f, rejected.ring)
		}
		a.jump(reject)
	}
	a.place(reject)
	a.finish(rejected.counter, rejected.verdict)
	a.place(pass)
}

// judge jumps if the packet passes. Most packets are neither listed nor banned, so
// that is settled first, and only the others are searched for a reason to spare them.
func (a *assembler) judge(p *Policy, f family, pass string) {
	listed, checkBans, suspect := a.newLabel(), a.newLabel(), a.newLabel()
	a.inList(p, f, listed)
	a.place(checkBans)
	a.isBanned(p, f, suspect)
	a.jump(pass)

	a.place(listed)
	if p.Ports != nil || p.Flows != nil {
		// These two excuse a packet from the list, but not from a ban.
		a.isSpared(p, f, pass)
		a.ifOtherPort(p.Ports, f, checkBans)
		a.ifReply(p.Flows, f, checkBans)
	}
	a.place(suspect)
	a.isSpared(p, f, pass)
	a.ifEssential(p, f, pass)
}

// inList jumps if the address is on a list. The lists have had the allowlist taken out.
func (a *assembler) inList(p *Policy, f family, found string) {
	switch {
	case p.BansOnly:
	case f == ipv4:
		a.inIPv4(p.Tables, found)
	default:
		a.inRanges6(p.Tables, found)
		a.inHosts6(p.Tables, found)
	}
}

// isBanned jumps if the address is banned, in the kernel or in the file, and not allowed.
func (a *assembler) isBanned(p *Policy, f family, found string) {
	saved, allowed := p.Tables.bans4, p.Tables.allow4
	if f == ipv6 {
		saved, allowed = p.Tables.bans6, p.Tables.allow6
	}
	if !p.BansOnly {
		a.inPlain(saved, found)
	}
	absent := a.newLabel()
	a.unlessInBans(f, absent)
	a.inPlain(allowed, absent)
	a.jump(found)
	a.place(absent)
}

// isSpared jumps if the address passes whatever the list and the bans say.
func (a *assembler) isSpared(p *Policy, f family, spared string) {
	var networks []netip.Prefix
	if !p.DropPrivate {
		networks = exact.Private
	}
	if a.Outbound {
		networks = slices.Concat(networks, multicastAndBroadcast)
	}
	a.inNetworks(f, networks, spared)
}

// finish counts the packet and returns.
func (a *assembler) finish(counter uintptr, verdict int32) {
	counted := a.newLabel()
	a.emit(asm.Mov.Imm(asm.R1, a.direction()))
	a.element(a.Counters, asm.R1, counted)
	a.increment(asm.R0, int16(counter))
	a.place(counted)
	a.emit(asm.Mov.Imm(asm.R0, verdict), asm.Return())
}

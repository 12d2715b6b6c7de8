package bpf

import (
	"maps"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// Each CPU notes the sources that it drops in a ring, which costs far less than a hash table
// of sources. Consecutive packets from one source share an entry, so a flood from one
// address does not push the others out. Whoever reads the rings adds up the counts.
type ring struct {
	Newest uint64 // the index of the last run
	Runs   [ringSize]run
}

// A run is consecutive packets from one source.
type run struct {
	Source  [ipv6]byte // IPv4 is mapped
	Packets uint64
	Tick    uint64 // of the last packet
}

const ringSize = 256

// The keys of the two rings.
const (
	ringDropped   = 0
	ringWouldDrop = 1
)

// RecentSpec describes the map of rings.
func RecentSpec() *ebpf.MapSpec { return perCPUPair("bl_recent", unsafe.Sizeof(ring{})) }

// recordSource notes the address on the stack in a ring.
func (a *assembler) recordSource(f family, key int32) {
	const (
		now, high, low = asm.R7, asm.R8, asm.R9
		index, entry   = asm.R3, asm.R4

		newestAt  = int16(unsafe.Offsetof(ring{}.Newest))
		sourceAt  = int16(unsafe.Offsetof(ring{}.Runs) + unsafe.Offsetof(run{}.Source))
		packetsAt = int16(unsafe.Offsetof(ring{}.Runs) + unsafe.Offsetof(run{}.Packets))
		tickAt    = int16(unsafe.Offsetof(ring{}.Runs) + unsafe.Offsetof(run{}.Tick))
	)
	pointAtEntry := []asm.Instruction{
		asm.And.Imm(index, ringSize-1),
		asm.Mov.Reg(entry, index), asm.Mul.Imm(entry, int32(unsafe.Sizeof(run{}))), asm.Add.Reg(entry, asm.R0),
	}
	newRun, stamp, done := a.newLabel(), a.newLabel(), a.newLabel()
	a.emit(asm.FnJiffies64.Call(), asm.Mov.Reg(now, asm.R0))
	if f == ipv4 {
		a.addressWord(low, 0)
		a.withConstant(asm.Or, low, 0xffff<<32)
		a.emit(asm.HostTo(asm.BE, low, asm.DWord), asm.Mov.Imm(high, 0))
	} else {
		a.emit(asm.LoadMem(high, asm.RFP, stackAddress, asm.DWord))
		a.emit(asm.LoadMem(low, asm.RFP, stackAddress+8, asm.DWord))
	}
	a.emit(asm.Mov.Imm(asm.R1, key))
	a.element(a.Recent, asm.R1, done)
	a.emit(asm.LoadMem(index, asm.R0, newestAt, asm.DWord))
	a.emit(pointAtEntry...)
	a.emit(
		asm.LoadMem(asm.R1, entry, sourceAt+8, asm.DWord), asm.JNE.Reg(asm.R1, low, newRun),
		asm.LoadMem(asm.R1, entry, sourceAt, asm.DWord), asm.JNE.Reg(asm.R1, high, newRun),
	)
	a.increment(entry, packetsAt)
	a.jump(stamp)

	a.place(newRun)
	a.emit(asm.Add.Imm(index, 1))
	a.emit(pointAtEntry...)
	a.emit(
		asm.StoreMem(asm.R0, newestAt, index, asm.DWord),
		asm.StoreMem(entry, sourceAt, high, asm.DWord), asm.StoreMem(entry, sourceAt+8, low, asm.DWord),
		asm.Mov.Imm(asm.R1, 1), asm.StoreMem(entry, packetsAt, asm.R1, asm.DWord),
	)
	a.place(stamp)
	a.emit(asm.StoreMem(entry, tickAt, now, asm.DWord))
	a.place(done)
}

// Source is an address whose packets were rejected recently.
type Source struct {
	Addr    netip.Addr
	Packets uint64        // as far back as the rings reach
	Age     time.Duration // of the last one
}

// RecentSources returns the sources that were dropped, and those that a trial would have dropped, in no order.
func RecentSources(recent *ebpf.Map) (dropped, wouldDrop []Source, err error) {
	var droppedRings, wouldDropRings []ring
	if err := recent.Lookup(uint32(ringDropped), &droppedRings); err != nil {
		return nil, nil, err
	}
	if err := recent.Lookup(uint32(ringWouldDrop), &wouldDropRings); err != nil {
		return nil, nil, err
	}
	now, err := currentTick()
	if err != nil {
		return nil, nil, err
	}
	return sumRings(droppedRings, now), sumRings(wouldDropRings, now), nil
}

func sumRings(rings []ring, now uint64) []Source {
	sources := map[netip.Addr]Source{}
	for i := range rings {
		for _, r := range rings[i].Runs {
			if r.Packets == 0 || r.Tick == 0 { // unused, or being written for the first time
				continue
			}
			addr := netip.AddrFrom16(r.Source).Unmap()
			age := time.Duration(now-r.Tick) * tick()
			sum, seen := sources[addr]
			if seen {
				age = min(age, sum.Age)
			}
			sources[addr] = Source{Addr: addr, Packets: sum.Packets + r.Packets, Age: age}
		}
	}
	return slices.Collect(maps.Values(sources))
}

// ForgetTrial empties the rings of what a trial would have dropped.
func ForgetTrial(recent *ebpf.Map) error {
	return recent.Put(uint32(ringWouldDrop), make([]ring, ebpf.MustPossibleCPU()))
}

//go:build linux

package firewall_test

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact/bpf"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testlists"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

const sources = 1 << 18

// BenchmarkPacket times programs that are attached to nothing, so it sends nothing.
func BenchmarkPacket(b *testing.B) {
	testnet.NeedBPF(b)
	b.Run("real", func(b *testing.B) { racePackets(b, realLists(b, testlists.IPv4), allIPv4) })
	b.Run("million", func(b *testing.B) { racePackets(b, hostsIn(allIPv4, 1e6), allIPv4) })
	b.Run("real6", func(b *testing.B) { racePackets(b, realLists(b, testlists.IPv6), globalIPv6) })
	b.Run("million6", func(b *testing.B) { racePackets(b, hostsIn(documentation, 1e6), documentation) })
}

// newProgram loads XDP code that may use the calls for frames of several buffers.
func newProgram(b *testing.B, code asm.Instructions) *ebpf.Program {
	return loadProgram(b, &ebpf.ProgramSpec{Type: ebpf.XDP, Instructions: code, Flags: unix.BPF_F_XDP_HAS_FRAGS})
}

func loadProgram(b *testing.B, spec *ebpf.ProgramSpec) *ebpf.Program {
	program, err := ebpf.NewProgram(spec)
	testenv.Check(b, err)
	b.Cleanup(func() { program.Close() })
	return program
}

var passAll = asm.Instructions{asm.Mov.Imm(asm.R0, bpf.XDPPass), asm.Return()}

// timePacket returns the nanoseconds that a program takes for a packet, and moves the frame on to new sources.
func timePacket(b *testing.B, program *ebpf.Program, frame []byte) (ns float64) {
	for _, repeat := range []int{sources / 4, sources} { // The first run warms the cache.
		_, each, err := program.Benchmark(frame, repeat, nil)
		testenv.Check(b, err)
		ns = float64(each)
		binary.NativeEndian.PutUint32(frame, binary.NativeEndian.Uint32(frame)+uint32(repeat))
	}
	return ns
}

// racePackets times the firewall and an LPM trie of the same networks, for each kind of source in a space.
func racePackets(b *testing.B, networks []netip.Prefix, space netip.Prefix) {
	set := setOf(b, networks)
	r := rand.New(rand.NewPCG(1, 1))
	ip := layoutOf(space)
	trie := ip.newTrie(b, slices.Collect(set.Prefixes()))
	networks = slices.DeleteFunc(networks, func(p netip.Prefix) bool { return !p.Overlaps(space) })

	listed := func() netip.Addr { return randomIn(r, networks[r.IntN(len(networks))]) }
	beside := func() netip.Addr { return besideListed(r, set, networks) }
	random := func() netip.Addr { return randomIn(r, space) }
	for _, c := range []struct {
		name   string
		source func() netip.Addr
		bans   int
	}{{"random", random, 0}, {"random+bans", random, 10_000}, {"beside", beside, 0}, {"listed", listed, 0}} {
		b.Run(c.name, func(b *testing.B) {
			config := testnet.Configure(b, set)
			config.InForce.DropPrivate = true
			testenv.Check(b, config.Bans.Add(hostsIn(space, c.bans), 0, ""))
			addrs := make([]netip.Addr, sources)
			for i := range addrs {
				addrs[i] = c.source()
			}
			vary := ip.vary(b, addrs)
			empty := newProgram(b, slices.Concat(vary, passAll))
			peer := newProgram(b, slices.Concat(vary, ip.lookUp(trie)))
			ours := newProgram(b, slices.Concat(vary, config.Spec().Instructions))
			frame := testnet.Frame(space.Addr(), space.Addr())
			checkVerdicts(b, peer, frame, set, addrs[:2000])
			checkVerdicts(b, ours, frame, set, addrs[:2000])
			takeTurns(b, empty, peer, ours, frame)
		})
	}
}

// besideListed returns an unlisted address that follows a listed network. Those are the hardest
// to rule out, and in IPv6 they are the space that is in use.
func besideListed(r *rand.Rand, set *blocklist.Set, networks []netip.Prefix) netip.Addr {
	for {
		addr := netipx.PrefixLastIP(networks[r.IntN(len(networks))]).Next()
		if addr.IsValid() && !set.ContainsAddr(addr) {
			return addr
		}
	}
}

// checkVerdicts fails unless the program drops just the listed ones among its first sources.
func checkVerdicts(b *testing.B, program *ebpf.Program, frame []byte, set *blocklist.Set, addrs []netip.Addr) {
	for i, addr := range addrs {
		binary.NativeEndian.PutUint32(frame, uint32(i))
		verdict, err := program.Run(&ebpf.RunOptions{Data: frame})
		if err != nil || (verdict == bpf.XDPDrop) != set.ContainsAddr(addr) {
			b.Fatalf("%s: verdict %d, %v", addr, verdict, err)
		}
	}
}

// takeTurns times the three programs in turn, and reports what the peer and ours add to the empty one.
func takeTurns(b *testing.B, empty, peer, ours *ebpf.Program, frame []byte) {
	var peerTimes, ourTimes, speedups []float64
	for b.Loop() {
		overhead := timePacket(b, empty, frame)
		peerTime := timePacket(b, peer, frame) - overhead
		ourTime := timePacket(b, ours, frame) - overhead
		peerTimes = append(peerTimes, peerTime)
		ourTimes = append(ourTimes, ourTime)
		speedups = append(speedups, peerTime/ourTime)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(peerTimes), "lpm-ns")
	b.ReportMetric(median(ourTimes), "firewall-ns")
	b.ReportMetric(median(speedups), "speedup")
}

// layout is where a frame has its source.
type layout struct {
	etherType int32
	at, size  int16
}

func layoutOf(space netip.Prefix) layout {
	if space.Addr().Is4() {
		return layout{unix.ETH_P_IP, 26, 4}
	}
	return layout{unix.ETH_P_IPV6, 22, 16}
}

// open points R7 at the frame. It jumps to the label short if the frame ends before its source address does.
func (l layout) open(short string) asm.Instructions {
	return asm.Instructions{
		asm.LoadMem(asm.R7, asm.R1, 0, asm.Word), asm.LoadMem(asm.R2, asm.R1, 4, asm.Word),
		asm.Mov.Reg(asm.R3, asm.R7), asm.Add.Imm(asm.R3, int32(l.at+l.size)), asm.JGT.Reg(asm.R3, asm.R2, short),
	}
}

func (l layout) copyAddress(to asm.Register, toAt int16, from asm.Register, fromAt int16) (code asm.Instructions) {
	size := map[int16]asm.Size{4: asm.Word, 16: asm.DWord}[l.size]
	for i := int16(0); i < l.size; i += 8 {
		code = append(code, asm.LoadMem(asm.R2, from, fromAt+i, size), asm.StoreMem(to, toAt+i, asm.R2, size))
	}
	return code
}

func lookUpKey(m *ebpf.Map, key int32, missing string) asm.Instructions {
	return asm.Instructions{
		asm.LoadMapPtr(asm.R1, m.FD()), asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, key),
		asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, missing),
	}
}

// vary is a program's prelude. The kernel repeats one frame, so this writes the
// next source into it, and keeps count in its first four bytes.
func (l layout) vary(b *testing.B, addrs []netip.Addr) asm.Instructions {
	array := testnet.NewMap(b, &ebpf.MapSpec{
		Type: ebpf.Array, KeySize: 4, ValueSize: uint32(l.size), MaxEntries: sources,
	})
	for i, addr := range addrs {
		testenv.Check(b, array.Put(uint32(i), addr.AsSlice()))
	}
	return slices.Concat(
		asm.Instructions{asm.Mov.Reg(asm.R6, asm.R1)},
		l.open("varied"),
		asm.Instructions{
			asm.LoadMem(asm.R2, asm.R7, 0, asm.Word), asm.And.Imm(asm.R2, sources-1),
			asm.StoreMem(asm.RFP, -40, asm.R2, asm.Word),
			asm.Add.Imm(asm.R2, 1), asm.StoreMem(asm.R7, 0, asm.R2, asm.Word),
		},
		lookUpKey(array, -40, "varied"),
		l.copyAddress(asm.R7, l.at, asm.R0, 0),
		asm.Instructions{asm.Mov.Reg(asm.R1, asm.R6).WithSymbol("varied")},
	)
}

func (l layout) newTrie(b *testing.B, networks []netip.Prefix) *ebpf.Map {
	trie := testnet.NewMap(b, &ebpf.MapSpec{
		Type: ebpf.LPMTrie, KeySize: 4 + uint32(l.size), ValueSize: 1, MaxEntries: uint32(len(networks)),
		Flags: unix.BPF_F_NO_PREALLOC,
	})
	for _, network := range networks {
		key := binary.NativeEndian.AppendUint32(nil, uint32(network.Bits()))
		key = append(key, network.Addr().AsSlice()...)
		testenv.Check(b, trie.Put(key, uint8(1)))
	}
	return trie
}

// lookUp is the peer: it knows one family, and has no tags, bans or counters.
func (l layout) lookUp(trie *ebpf.Map) asm.Instructions {
	return slices.Concat(
		l.open("pass"),
		asm.Instructions{
			asm.LoadMem(asm.R2, asm.R7, 12, asm.Half), asm.HostTo(asm.BE, asm.R2, asm.Half),
			asm.JNE.Imm(asm.R2, l.etherType, "pass"),
			asm.StoreImm(asm.RFP, -20, 8*int64(l.size), asm.Word),
		},
		l.copyAddress(asm.RFP, -16, asm.R7, l.at),
		lookUpKey(trie, -20, "pass"),
		asm.Instructions{
			asm.Mov.Imm(asm.R0, bpf.XDPDrop), asm.Return(),
			asm.Mov.Imm(asm.R0, bpf.XDPPass).WithSymbol("pass"), asm.Return(),
		},
	)
}

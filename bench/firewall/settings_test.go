//go:build linux

package firewall_test

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/exact/bpf"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testlists"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

const (
	peers    = 1 << 15 // listed addresses, each with one flow
	syn, ack = 0x02, 0x10
)

// A contender is a program and the packet that it is timed on.
type contender struct {
	name           string
	program, empty *ebpf.Program
	frame          []byte
	verdict        int32
}

// BenchmarkSettings times what --replies and --ports add to a packet, on the real IPv4
// lists. The programs are attached to nothing, so it sends nothing.
func BenchmarkSettings(b *testing.B) {
	testnet.NeedBPF(b)
	contenders := settingsContenders(b)
	for _, c := range contenders {
		if verdict, err := c.program.Run(&ebpf.RunOptions{Data: c.frame}); err != nil || int32(verdict) != c.verdict {
			b.Fatalf("%s: verdict %d, %v", c.name, verdict, err)
		}
	}
	times := make([][]float64, len(contenders))
	for b.Loop() {
		for i, c := range contenders {
			times[i] = append(times[i], timePacket(b, c.program, c.frame)-timePacket(b, c.empty, c.frame))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		b.ReportMetric(median(times[i]), c.name+"-ns")
	}
}

func settingsContenders(b *testing.B) []contender {
	networks, r := realLists(b, testlists.IPv4), rand.New(rand.NewPCG(1, 1))
	set := setOf(b, networks)
	var listed, unlisted []netip.Addr
	for len(listed) < peers {
		addr := randomIn(r, networks[r.IntN(len(networks))])
		if addr.IsGlobalUnicast() && !exact.IsPrivate(exact.Host(addr)) {
			listed = append(listed, addr)
		}
	}
	for len(unlisted) < sources {
		if addr := randomIn(r, allIPv4); !set.ContainsAddr(addr) {
			unlisted = append(unlisted, addr)
		}
	}

	plain := testnet.Configure(b, set)
	ports, replies := plain, plain
	ports.InForce.Ports = []bpf.PortRange{{First: 22, Last: 22}, {First: 8000, Last: 8100}}
	replies.InForce.Flows = testnet.NewMap(b, bpf.FlowsSpec())
	recording := replies
	recording.Outbound = true
	recorder := loadProgram(b, recording.Spec())
	// Segments have room for TCP's usual options.
	segment := func(from, to uint16, flags byte) []byte {
		return append(testnet.Segment(from, to, flags), make([]byte, 12)...)
	}
	for _, peer := range listed {
		opening := testnet.FrameOf(home, peer, unix.IPPROTO_TCP, segment(5000, 443, syn))
		_, err := recorder.Run(&ebpf.RunOptions{Data: opening})
		testenv.Check(b, err)
	}

	ip := layoutOf(allIPv4)
	fromListed, fromUnlisted := ip.vary(b, slices.Repeat(listed, sources/peers)), ip.vary(b, unlisted)
	inbound := func(name string, c bpf.Config, isListed bool, port uint16, flags byte, verdict int32) contender {
		vary := fromUnlisted
		if isListed {
			vary = fromListed
		}
		return contender{
			name,
			newProgram(b, slices.Concat(vary, c.Spec().Instructions)),
			newProgram(b, slices.Concat(vary, passAll)),
			testnet.FrameOf(home, home, unix.IPPROTO_TCP, segment(443, port, flags)), verdict,
		}
	}
	empty := loadProgram(b, &ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: passAll})
	outbound := func(name string, to netip.Addr, protocol byte) contender {
		frame := testnet.FrameOf(home, to, protocol, segment(5000, 443, ack))
		return contender{name, recorder, empty, frame, bpf.TCXNext}
	}
	return []contender{
		inbound("unlisted", plain, false, 22, syn, bpf.XDPPass),
		inbound("drop", plain, true, 22, syn, bpf.XDPDrop),
		inbound("ports/drop", ports, true, 22, syn, bpf.XDPDrop),
		inbound("replies/unlisted", replies, false, 22, syn, bpf.XDPPass),
		inbound("replies/drop-syn", replies, true, 22, syn, bpf.XDPDrop),
		inbound("replies/drop-other", replies, true, 22, ack, bpf.XDPDrop),
		inbound("replies/reply", replies, true, 5000, ack, bpf.XDPPass),
		outbound("replies/out-unlisted", unlisted[0], unix.IPPROTO_TCP),
		outbound("replies/out-tcp", listed[0], unix.IPPROTO_TCP),
		outbound("replies/out-udp", listed[0], unix.IPPROTO_UDP),
	}
}

package bpf_test

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/exact"
	"github.com/bloomline/bloomline/internal/exact/bpf"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

const (
	tcp, udp = unix.IPPROTO_TCP, unix.IPPROTO_UDP
	syn, ack = 0x02, 0x10
)

// A cast is one family's addresses and ICMP numbers.
type cast struct {
	home, foe, router, friend, lan netip.Addr // foe, router and lan are listed
	icmp, echo, echoReply          byte
	tooBig, unreachable            [2]byte // type and code
}

var casts = []cast{
	{
		ip("192.0.2.254"), ip("198.51.100.7"), ip("198.51.100.9"), ip("203.0.113.1"), ip("10.0.0.1"),
		unix.IPPROTO_ICMP, 8, 0, [2]byte{3, 4}, [2]byte{3, 3},
	},
	{
		ip("2001:db8:ffff::1"), ip("2001:db8::7"), ip("2001:db8::9"), ip("2001:db8:1::1"), ip("fd00::1"),
		unix.IPPROTO_ICMPV6, 128, 129, [2]byte{2, 0}, [2]byte{1, 4},
	},
}

func (c cast) judge(t *testing.T, s settings) *judge {
	return newJudge(t, setOf(t, []netip.Prefix{exact.Host(c.foe), exact.Host(c.router), exact.Host(c.lan)}, nil), s)
}

func (c cast) fromFoe(protocol byte, from, to uint16, flags byte) []byte {
	return testnet.FrameOf(c.foe, c.home, protocol, testnet.Segment(from, to, flags))
}

func (c cast) to(far netip.Addr, protocol byte, from, to uint16, flags byte) []byte {
	return testnet.FrameOf(c.home, far, protocol, testnet.Segment(from, to, flags))
}

func (c cast) ping(from, to netip.Addr, kind, id byte) []byte {
	return testnet.FrameOf(from, to, c.icmp, []byte{kind, 0, 0, 0, 0, id, 0, 1})
}

// errorAbout is the router's ICMP error, which quotes as little as it may.
func (c cast) errorAbout(kind [2]byte, sent []byte) []byte {
	quoted := packetOf(sent)[:c.headerSize()+8]
	return testnet.FrameOf(c.router, c.home, c.icmp, slices.Concat(kind[:], make([]byte, 6), quoted))
}

func (c cast) headerSize() int {
	if c.home.Is4() {
		return 20
	}
	return 40
}

func packetOf(frame []byte) []byte { return frame[testnet.EthernetSize:] }

// fragment returns a piece of a UDP datagram from the foe, at an offset in units of 8 bytes.
func (c cast) fragment(offset uint16, data []byte) []byte {
	if c.home.Is6() {
		header := binary.BigEndian.AppendUint16([]byte{udp, 0}, offset<<3|1)
		return testnet.FrameOf(c.foe, c.home, unix.IPPROTO_FRAGMENT, slices.Concat(header, []byte("name"), data))
	}
	frame := testnet.FrameOf(c.foe, c.home, udp, data)
	binary.BigEndian.PutUint16(packetOf(frame)[6:], 0x2000|offset)
	return frame
}

// withOptions returns a TCP segment from the foe, behind n units of IP options or n extension headers.
func (c cast) withOptions(n int, segment []byte) []byte {
	if c.home.Is4() {
		frame := testnet.FrameOf(c.foe, c.home, tcp, append(make([]byte, 4*n), segment...))
		packetOf(frame)[0] += byte(n)
		return frame
	}
	next := byte(tcp)
	for range n {
		segment, next = slices.Concat([]byte{next, 1}, make([]byte, 14), segment), unix.IPPROTO_DSTOPTS
	}
	return testnet.FrameOf(c.foe, c.home, next, segment)
}

// expectFrame tries a frame in each framing that the program should read.
func (j *judge) expectFrame(drop bool, what string, frame []byte) {
	j.t.Helper()
	forms := [][]byte{frame, tagged(frame, 2)}
	if j.BareIP {
		forms = [][]byte{packetOf(frame)}
	}
	for _, form := range forms {
		if j.dropsFrame(form) != drop {
			j.t.Errorf("%s (%x): dropped is %v", what, form, !drop)
		}
	}
}

// eachCast runs a test in both families, on Ethernet and on bare IP as tunnels have it.
func eachCast(t *testing.T, s settings, test func(cast, *judge)) {
	for _, c := range casts {
		for _, s.BareIP = range []bool{false, true} {
			test(c, c.judge(t, s))
		}
	}
}

func TestPathMTUDiscoveryPasses(t *testing.T) {
	eachCast(t, settings{}, func(c cast, j *judge) {
		toFriend := c.to(c.friend, tcp, 5000, 443, ack)
		j.expectFrame(false, "too big for a friend", c.errorAbout(c.tooBig, toFriend))
		j.expectFrame(false, "too big for a spared host", c.errorAbout(c.tooBig, c.to(c.lan, tcp, 1, 2, ack)))
		j.expectFrame(true, "too big for a foe", c.errorAbout(c.tooBig, c.to(c.foe, tcp, 1, 2, ack)))
		j.expectFrame(true, "another error", c.errorAbout(c.unreachable, toFriend))
		j.expectFrame(true, "no quote", c.errorAbout(c.tooBig, toFriend)[:testnet.EthernetSize+c.headerSize()+20])
		j.ban(exact.Host(c.friend).String(), 0, "")
		j.expectFrame(true, "too big for a banned host", c.errorAbout(c.tooBig, toFriend))

		dropped, _, err := bpf.RecentSources(j.Recent)
		if err != nil || len(dropped) != 1 || dropped[0].Addr != c.router {
			t.Errorf("the drops are put down to %v: %v", dropped, err)
		}
	})
}

func TestPorts(t *testing.T) {
	ports := []bpf.PortRange{{First: 22, Last: 22}, {First: 8000, Last: 8100}, {First: 65535, Last: 65535}}
	eachCast(t, settings{Ports: ports}, func(c cast, j *judge) {
		for port, drop := range map[uint16]bool{
			0: false, 21: false, 22: true, 23: false, 7999: false, 8000: true, 8100: true, 8101: false, 65535: true,
		} {
			j.expectFrame(drop, "TCP", c.fromFoe(tcp, 22, port, syn))
			j.expectFrame(drop, "UDP", c.fromFoe(udp, 5000, port, 0))
			j.expectFrame(drop, "options", c.withOptions(4, testnet.Segment(1, port, syn)))
			j.expectFrame(drop, "a first fragment", c.fragment(0, testnet.Segment(1, port, 0)))
		}
		j.expectFrame(false, "a later fragment", c.fragment(100, testnet.Segment(22, 22, 0)))
		j.expectFrame(true, "a fragment that hides its port", c.fragment(0, []byte{0, 1}))
		j.expectFrame(c.home.Is6(), "more headers than are read", c.withOptions(5, testnet.Segment(1, 80, syn)))
		j.expectFrame(false, "ping", c.ping(c.foe, c.home, c.echo, 22))
		j.ban(exact.Host(c.foe).String(), 0, "")
		j.expectFrame(true, "a banned host on another port", c.fromFoe(tcp, 1, 80, syn))
	})
	eachCast(t, settings{Ports: ports, Outbound: true}, func(c cast, j *judge) {
		j.expectFrame(true, "to a listed port", c.to(c.foe, tcp, 5000, 22, syn))
		j.expectFrame(false, "to another port", c.to(c.foe, tcp, 22, 5000, syn))
		j.expectFrame(false, "to a friend", c.to(c.friend, tcp, 5000, 22, syn))
	})
}

// sender returns a function that shows a frame to the outbound program of the same Config.
func (j *judge) sender() func(frame []byte) {
	c := j.Config
	c.Outbound = true
	out := judgeOf(j.t, c)
	return func(frame []byte) { out.expectFrame(false, "an outbound packet", frame) }
}

func TestReplies(t *testing.T) {
	eachCast(t, settings{Replies: true}, func(c cast, j *judge) {
		send := j.sender()
		send(c.to(c.friend, udp, 5000, 53, 0))
		send(c.to(c.lan, udp, 5000, 53, 0))
		send(c.to(c.foe, tcp, 5000, 443, ack))
		send(c.to(c.foe, tcp, 5000, 443, syn|ack))
		send(c.ping(c.home, c.foe, c.echoReply, 7))
		if n := countKeys(j.InForce.Flows); n != 0 {
			t.Errorf("%d flows are recorded, and none was started with a dropped address", n)
		}
		j.expectFrame(true, "before the SYN", c.fromFoe(tcp, 443, 5000, syn|ack))

		opening := c.to(c.foe, tcp, 5000, 443, syn)
		send(opening)
		j.expectFrame(false, "the answer", c.fromFoe(tcp, 443, 5000, syn|ack))
		j.expectFrame(false, "data", c.withOptions(2, testnet.Segment(443, 5000, ack)))
		j.expectFrame(true, "a SYN on the same ports", c.fromFoe(tcp, 443, 5000, syn))
		j.expectFrame(true, "another local port", c.fromFoe(tcp, 443, 5001, ack))
		j.expectFrame(true, "another remote port", c.fromFoe(tcp, 444, 5000, ack))
		j.expectFrame(true, "another protocol", c.fromFoe(udp, 443, 5000, 0))
		j.expectFrame(true, "another host", testnet.FrameOf(c.foe, c.friend, tcp, testnet.Segment(443, 5000, ack)))
		j.expectFrame(false, "an error about the flow", c.errorAbout(c.unreachable, opening))
		j.expectFrame(false, "too big for the flow", c.errorAbout(c.tooBig, opening))
		j.expectFrame(true, "an error about no flow", c.errorAbout(c.unreachable, c.to(c.foe, tcp, 5001, 443, syn)))

		send(c.ping(c.home, c.foe, c.echo, 7))
		j.expectFrame(false, "the echo", c.ping(c.foe, c.home, c.echoReply, 7))
		j.expectFrame(true, "another echo", c.ping(c.foe, c.home, c.echoReply, 8))
		j.expectFrame(true, "a ping back", c.ping(c.foe, c.home, c.echo, 7))

		send(c.to(c.foe, udp, 5000, 53, 0))
		later := c.fragment(100, make([]byte, 16))
		j.expectFrame(false, "the datagram's answer", c.fromFoe(udp, 53, 5000, 0))
		j.expectFrame(true, "a stray first fragment", c.fragment(0, testnet.Segment(53, 5001, 0)))
		j.expectFrame(true, "a stray later fragment", later)
		j.expectFrame(false, "a first fragment", c.fragment(0, testnet.Segment(53, 5000, 0)))
		j.expectFrame(false, "a later fragment", later)

		flows := j.InForce.Flows
		for key, _ := flows.NextKeyBytes(nil); key != nil; key, _ = flows.NextKeyBytes(key) {
			if key[36] == udp && key[38]|key[39] == 0 {
				testenv.Check(t, flows.Put(key, uint64(1)))
				break
			}
		}
		j.expectFrame(true, "the answer after the flow has expired", c.fromFoe(udp, 53, 5000, 0))
		send(c.to(c.foe, udp, 5000, 53, 0))
		j.expectFrame(false, "the answer to a new datagram", c.fromFoe(udp, 53, 5000, 0))

		j.ban(exact.Host(c.foe).String(), 0, "")
		j.expectFrame(true, "a banned host's reply", c.fromFoe(tcp, 443, 5000, ack))
	})
}

func TestATrialOnlyCounts(t *testing.T) {
	for _, c := range casts {
		config := testnet.Configure(t, setOf(t, []netip.Prefix{exact.Host(c.foe)}, nil))
		config.Trial = new(c.judge(t, settings{}).InForce)
		j := judgeOf(t, config)
		for range 3 {
			j.expect(true, c.foe.String())
			j.expect(false, c.router.String()+" "+c.router.String()+" "+c.friend.String())
		}
		var cpus []bpf.Counts
		var sum bpf.Counts
		testenv.Check(t, j.Counters.Lookup(uint32(0), &cpus))
		for _, cpu := range cpus {
			sum.Passed += cpu.Passed
			sum.Dropped += cpu.Dropped
			sum.WouldDrop += cpu.WouldDrop
		}
		_, wouldDrop, err := bpf.RecentSources(j.Recent)
		if sum != (bpf.Counts{Passed: 3, Dropped: 3, WouldDrop: 6}) ||
			len(wouldDrop) != 1 || wouldDrop[0].Addr != c.router || wouldDrop[0].Packets != 6 {
			t.Errorf("%+v, %v, %v", sum, wouldDrop, err)
		}
	}
}

func TestRecentSources(t *testing.T) {
	j, start := newJudge(t, setOf(t, everything, nil), exactly), time.Now()
	want := map[netip.Addr]uint64{ip("::"): 2, ip("198.51.100.7"): 3, ip("2001:db8::7"): 2, ip("2001:db9::7"): 1}
	j.expect(true, ":: 198.51.100.7 2001:db8::7 2001:db9::7 2001:db8::7 ::ffff:198.51.100.7 198.51.100.7 ::")
	// A flood from one source pushes nothing out.
	want[ip("203.0.113.9")] = 1000
	j.expect(true, strings.Repeat("203.0.113.9 ", 1000))

	dropped, wouldDrop, err := bpf.RecentSources(j.Recent)
	testenv.Check(t, err)
	got := map[netip.Addr]uint64{}
	for _, source := range dropped {
		got[source.Addr] = source.Packets
		if source.Age < 0 || source.Age > time.Since(start)+time.Second {
			t.Errorf("%+v", source)
		}
	}
	if !maps.Equal(got, want) || len(wouldDrop) > 0 {
		t.Errorf("got %v and %v, want %v", got, wouldDrop, want)
	}
}

// Some drivers put all of a jumbo frame, or all but its Ethernet header, past the first buffer.
func TestHeadersPastTheFirstBuffer(t *testing.T) {
	for _, c := range casts {
		j := c.judge(t, settings{Ports: []bpf.PortRange{{First: 22, Last: 22}}})
		for port, want := range map[uint16]uint32{22: bpf.XDPDrop, 80: bpf.XDPPass} {
			frame := append(c.fromFoe(tcp, 5000, port, syn), make([]byte, 8000)...)
			bounds := [6]uint32{1: testnet.EthernetSize} // struct xdp_md, with data_end
			verdict, err := j.program.Run(&ebpf.RunOptions{Data: frame, Context: bounds})
			if errors.Is(err, unix.EINVAL) { // before Linux 6.18, a test run always fills the first buffer
				verdict, err = j.program.Run(&ebpf.RunOptions{Data: frame})
			}
			if err != nil || verdict != want {
				t.Errorf("%s to port %d: verdict %d, %v", c.foe, port, verdict, err)
			}
		}
	}
}

// The verifier must accept the longest program that a load can ask for.
func TestEverySettingAtOnce(t *testing.T) {
	testenv.SkipIfShort(t)
	r := rand.New(rand.NewPCG(1, 0))
	networks := slices.Concat(
		scattered(r, 100_000, ip("0.0.0.0"), 32, 4),
		scattered(r, 20_000, ip("2001:db8::"), 96, 0),
		scattered(r, 40_000, ip("::"), 128, 60),
	)
	set := setOf(t, networks, slices.Concat(networks[:5000], networks[len(networks)-5000:]))
	for _, host := range slices.Concat(scattered(r, 5000, ip("::"), 128, 0), scattered(r, 5000, ip("0.0.0.0"), 32, 0)) {
		_ = set.Ban(host.Addr()) // some are allowed
	}
	var ports []bpf.PortRange
	for i := range uint16(256) {
		ports = append(ports, bpf.PortRange{First: 10 * i, Last: 10*i + 5})
	}
	for _, s := range []settings{{Replies: true}, {Outbound: true}} {
		s.Ports, s.DropPrivate = ports, true
		c := newJudge(t, set, s).Config
		c.Trial = new(c.InForce)
		for _, c.Outbound = range []bool{false, true} {
			j := judgeOf(t, c)
			j.expect(!c.Outbound || s.Outbound, networks[100_000].Addr().String())
			info, err := j.program.Info()
			testenv.Check(t, err)
			// Kernels differ in how many paths they walk, and most stop at a million steps.
			steps, _ := info.VerifiedInstructions()
			if t.Log(steps, "steps"); steps > 500_000 {
				t.Errorf("the verifier took %d steps", steps)
			}
		}
	}
}

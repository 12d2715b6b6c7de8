package bpf_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"go4.org/netipx"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/exact/bpf"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testlists"
	"github.com/bloomline/bloomline/internal/test/testnet"
)

var ip, cidr = netip.MustParseAddr, netip.MustParsePrefix

// A judge is a program that is attached to nothing. Running it sends nothing.
type judge struct {
	bpf.Config
	t       *testing.T
	program *ebpf.Program
}

// settings is the part of a Config that tests vary.
type settings struct {
	Outbound, DropPrivate, BareIP, Replies bool
	Ports                                  []bpf.PortRange
}

func newJudge(t *testing.T, set *blocklist.Set, s settings) *judge {
	t.Helper()
	c := testnet.Configure(t, set)
	c.Outbound, c.BareIP = s.Outbound, s.BareIP
	c.InForce.Outbound, c.InForce.DropPrivate, c.InForce.Ports = s.Outbound, s.DropPrivate, s.Ports
	if s.Replies {
		c.InForce.Flows = testnet.NewMap(t, bpf.FlowsSpec())
	}
	return judgeOf(t, c)
}

func judgeOf(t *testing.T, c bpf.Config) *judge {
	t.Helper()
	program, err := ebpf.NewProgram(c.Spec())
	if err != nil {
		t.Fatalf("%-20v", err)
	}
	t.Cleanup(func() { program.Close() })
	return &judge{c, t, program}
}

func (j *judge) ban(network string, d time.Duration, tag string) {
	j.t.Helper()
	testenv.Check(j.t, j.Bans.Add([]netip.Prefix{cidr(network)}, d, tag))
}

func (j *judge) dropsFrame(frame []byte) bool {
	verdict, err := j.program.Run(&ebpf.RunOptions{Data: frame})
	testenv.Check(j.t, err)
	drop, pass := int32(bpf.XDPDrop), int32(bpf.XDPPass)
	if j.Outbound {
		drop, pass = bpf.TCXDrop, bpf.TCXNext
	}
	if int32(verdict) != drop && int32(verdict) != pass {
		j.t.Fatalf("verdict %d", verdict)
	}
	return int32(verdict) == drop
}

func (j *judge) frame(far netip.Addr) []byte {
	near := ip("2001:db8:ffff::1")
	if far.Is4() {
		near = ip("192.0.2.254")
	}
	if j.Outbound {
		return testnet.Frame(near, far)
	}
	return testnet.Frame(far, near)
}

func (j *judge) expect(drop bool, addrs string) {
	j.t.Helper()
	for text := range strings.FieldsSeq(addrs) {
		if j.dropsFrame(j.frame(ip(text))) != drop {
			j.t.Errorf("%s, outbound %v: dropped is %v", text, j.Outbound, !drop)
		}
	}
}

// agreeAtEdges compares the kernel with Go on both sides of both edges of each network.
func (j *judge) agreeAtEdges(set *blocklist.Set, networks []netip.Prefix) {
	j.t.Helper()
	view, err := j.InForce.Tables.View()
	testenv.Check(j.t, err)
	defer view.Close()
	for _, network := range networks {
		first, last := network.Masked().Addr(), netipx.PrefixLastIP(network)
		for _, addr := range slices.Compact([]netip.Addr{first.Prev(), first, last, last.Next()}) {
			if addr.IsValid() && j.dropsFrame(j.frame(addr)) != set.ContainsAddr(addr) {
				j.t.Fatalf("%s: Go says %v, and the kernel does not", addr, set.ContainsAddr(addr))
			}
			addr = addr.Unmap()
			if addr.IsValid() {
				lists := view.Lists(addr)
				if view.HasSavedBan(addr) {
					lists = append(lists, blocklist.Banned)
				}
				if !slices.Equal(lists, set.AddrLists(addr)) {
					j.t.Fatalf("%s is on %q, and the view says %q", addr, set.AddrLists(addr), lists)
				}
			}
		}
	}
}

func setOf(t *testing.T, listed, allowed []netip.Prefix) *blocklist.Set {
	t.Helper()
	b := blocklist.NewBuilder()
	lists := []*blocklist.List{b.List("first"), b.List("second"), b.List("third")}
	for i, network := range listed {
		testenv.Check(t, lists[i%len(lists)].AddPrefix(network))
	}
	for _, network := range allowed {
		testenv.Check(t, b.Allowlist().AddPrefix(network))
	}
	set, err := b.Build()
	testenv.Check(t, err)
	t.Cleanup(func() { set.Close() })
	return set
}

var (
	exactly    = settings{DropPrivate: true}
	everything = []netip.Prefix{cidr("0.0.0.0/0"), cidr("::/0")}
)

func TestRealLists(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	var networks []netip.Prefix
	for _, name := range slices.Concat(testlists.IPv4, testlists.IPv6) {
		networks = append(networks, testlists.Prefixes(t, name)...)
	}
	set := setOf(t, networks, nil)
	newJudge(t, set, exactly).agreeAtEdges(set, networks)
}

// scattered returns networks that differ from base in their last bits.
func scattered(r *rand.Rand, n int, base netip.Addr, bits, maxHostBits int) []netip.Prefix {
	networks := make([]netip.Prefix, n)
	for i := range networks {
		b := base.AsSlice()
		for j := len(b) - bits/8; j < len(b); j++ {
			b[j] = byte(r.Uint32())
		}
		addr, _ := netip.AddrFromSlice(b)
		networks[i] = netip.PrefixFrom(addr, addr.BitLen()-r.IntN(maxHostBits+1))
	}
	return networks
}

func TestRandomSets(t *testing.T) {
	bases := []netip.Addr{
		ip("0.0.0.0"), ip("255.255.255.255"),
		ip("::"), ip("::ffff:0:0"), ip("2001:db8::"), netipx.PrefixLastIP(everything[1]),
	}
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		random := func(most int) (networks []netip.Prefix) {
			for _, base := range bases {
				bits := 8 + 8*r.IntN(base.BitLen()/8)
				networks = append(networks, scattered(r, r.IntN(most+1), base, bits, r.IntN(bits-4))...)
			}
			return networks
		}
		listed, allowed, banned := random(int(seed*seed)), random(int(seed)), random(int(seed))
		set := setOf(t, listed, allowed)
		for _, network := range banned {
			_ = set.Ban(network.Masked().Addr()) // some are allowed
		}
		newJudge(t, set, exactly).agreeAtEdges(set, slices.Concat(listed, allowed, banned, everything))
	}
}

func TestLargeSets(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 0))
	for name, networks := range map[string][]netip.Prefix{
		"IPv4 hosts behind a filter": slices.Concat(
			scattered(r, 5000, ip("0.0.0.0"), 32, 10),
			scattered(r, 540_000, ip("0.0.0.0"), 32, 0),
		),
		"IPv6 hosts": scattered(r, 50_000, ip("2001:db8::"), 96, 0),
		"IPv6 past the trie's size": slices.Concat(
			scattered(r, 10_000, ip("2001:db8::"), 24, 4),
			scattered(r, 30_000, ip("::"), 128, 60),
		),
	} {
		t.Run(name, func(t *testing.T) {
			set := setOf(t, networks, nil)
			newJudge(t, set, exactly).agreeAtEdges(set, networks[:15_000])
		})
	}
}

// edited returns a set with other bytes in one section.
func edited(t *testing.T, set *blocklist.Set, section int, edit func([]byte) []byte) (*blocklist.Set, error) {
	f, err := file.Read(bytes.NewReader(testenv.Bytes(t, set)))
	testenv.Check(t, err)
	f.Sections[section] = edit(f.Sections[section])
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		_, err := file.Write(w, f.Header, f.Sections, f.Region)
		w.CloseWithError(err)
	}()
	return blocklist.Read(r)
}

func TestTheFullBitmap(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	testnet.NeedBPF(t)
	hosts := scattered(rand.New(rand.NewPCG(1, 0)), 2000, ip("0.0.0.0"), 32, 0)
	hosts = append(hosts, cidr("0.0.0.0/32"), cidr("255.255.255.255/32"))
	set, err := edited(t, setOf(t, nil, nil), 2, func([]byte) []byte {
		bitmap := make([]byte, 1<<29)
		for _, host := range hosts {
			n := binary.BigEndian.Uint32(host.Addr().AsSlice())
			bitmap[n/8] |= 1 << (n % 8)
		}
		return bitmap
	})
	testenv.Check(t, err)
	defer set.Close()
	j := newJudge(t, set, exactly)
	j.agreeAtEdges(set, hosts)
	j.expect(true, "0.0.0.0 255.255.255.255")
	if got := slices.Collect(set.Prefixes()); len(got) != len(hosts) {
		t.Errorf("%d networks for %d hosts", len(got), len(hosts))
	}
}

// A file with a right checksum and nonsense in a table is refused or judges somehow.
func TestMalformedTables(t *testing.T) {
	testnet.NeedBPF(t)
	r := rand.New(rand.NewPCG(1, 0))
	networks := append(scattered(r, 40, ip("0.0.0.0"), 32, 1), scattered(r, 40, ip("2001:db8::"), 8, 1)...)
	good := setOf(t, networks, networks[:2])
	for round := range 28 {
		set, err := edited(t, good, 2+round/2, func(b []byte) []byte {
			for i := range b {
				b[i] = byte(r.Uint32())
			}
			return b[:len(b)>>(round%2*3)]
		})
		var tables *bpf.Tables
		if err == nil {
			tables, err = bpf.NewTables(set)
		}
		if err != nil {
			if !errors.Is(err, file.ErrMalformed) {
				t.Errorf("round %d: %v", round, err)
			}
			continue
		}
		tables.Close()
		j := newJudge(t, set, exactly)
		for _, network := range networks {
			j.dropsFrame(j.frame(network.Addr()))
		}
	}
}

func TestAClosedSetIsNotLoaded(t *testing.T) {
	set := setOf(t, everything, nil)
	set.Close()
	if _, err := bpf.NewTables(set); !errors.Is(err, file.ErrClosed) {
		t.Error(err)
	}
}

func TestWhatIsSpared(t *testing.T) {
	const (
		private = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 169.254.0.1 172.31.0.1 192.168.0.1 " +
			":: ::1 fd00::1 febf::1 ::ffff:10.0.0.1"
		public = "0.0.0.1 11.0.0.0 100.128.0.0 172.32.0.0 192.0.2.1 198.51.100.1 203.0.113.1 240.0.0.1 " +
			"::2 2001:db8::1 fec0::1 a00::1"
		groups = "224.0.0.251 239.255.255.255 255.255.255.255 ff02::1"
	)
	set := setOf(t, everything, nil)
	for _, c := range []settings{{}, {Outbound: true}, {DropPrivate: true}, {Outbound: true, DropPrivate: true}} {
		j := newJudge(t, set, c)
		j.expect(c.DropPrivate, private)
		j.expect(true, public)
		j.expect(!c.Outbound, groups)
	}
}

func TestEssentialTrafficPasses(t *testing.T) {
	const protocol4, fragment4, transport4, protocol6, hops6, destination6, transport6 = 23, 20, 34, 20, 21, 38, 54
	v4, v6 := ip("198.51.100.7"), ip("2001:db8::7")
	lan4, lan6 := ip("192.168.1.1"), ip("fe80::1")
	type edits = map[int]string
	for _, outbound := range []bool{false, true} {
		j := newJudge(t, setOf(t, everything, nil), settings{Outbound: outbound, DropPrivate: true})
		for name, c := range map[string]struct {
			far   netip.Addr
			edits edits
			drop  bool
		}{
			"ARP":                 {v4, edits{12: "\x08\x06"}, false},
			"DHCP offer":          {lan4, edits{protocol4: "\x11", transport4: "\x00\x43\x00\x44"}, false},
			"DHCP request":        {lan4, edits{protocol4: "\x11", transport4: "\x00\x44\x00\x43"}, false},
			"from DHCP's port":    {lan4, edits{protocol4: "\x11", transport4: "\x00\x43\x00\x35"}, true},
			"TCP on DHCP's ports": {lan4, edits{transport4: "\x00\x43\x00\x44"}, true},
			"a fragment like DHCP": {
				lan4, edits{protocol4: "\x11", fragment4: "\x00\x01", transport4: "\x00\x43\x00\x44"}, true,
			},
			"options like DHCP":     {lan4, edits{14: "\x46", protocol4: "\x11", transport4: "\x00\x43\x00\x44"}, true},
			"DHCPv6":                {lan6, edits{protocol6: "\x11", transport6: "\x02\x23\x02\x22"}, false},
			"DHCP discover":         {ip("0.0.0.0"), edits{protocol4: "\x11", transport4: "\x00\x44\x00\x43"}, false},
			"public DHCP":           {v4, edits{protocol4: "\x11", transport4: "\x00\x43\x00\x44"}, true},
			"public DHCPv6":         {v6, edits{protocol6: "\x11", transport6: "\x02\x23\x02\x22"}, true},
			"router solicitation":   {v6, edits{protocol6: "\x3a", hops6: "\xff", transport6: "\x85"}, false},
			"redirect":              {v6, edits{protocol6: "\x3a", hops6: "\xff", transport6: "\x89"}, false},
			"a routed solicitation": {v6, edits{protocol6: "\x3a", hops6: "\xfe", transport6: "\x87"}, true},
			"echo":                  {v6, edits{protocol6: "\x3a", hops6: "\xff", transport6: "\x80"}, true},
			"listener query":        {v6, edits{protocol6: "\x00", destination6: "\xff\x02"}, false},
			"hop-by-hop options":    {v6, edits{protocol6: "\x00"}, true},
		} {
			frame := j.frame(c.far)
			for at, text := range c.edits {
				copy(frame[at:], text)
			}
			if j.dropsFrame(frame) != c.drop || j.dropsFrame(tagged(frame, 2)) != c.drop {
				t.Errorf("%s, outbound %v: want dropped %v", name, outbound, c.drop)
			}
		}
	}
}

func tagged(frame []byte, tags int) []byte {
	for i := range tags {
		frame = slices.Concat(frame[:12], []byte([]string{"\x81\x00id", "\x88\xa8id", "\x91\x00id"}[i%3]), frame[12:])
	}
	return frame
}

func TestTagsAndShortFrames(t *testing.T) {
	set := setOf(t, []netip.Prefix{cidr("198.51.100.7/32"), cidr("2001:db8::7/128")}, nil)
	in, out := newJudge(t, set, exactly), newJudge(t, set, settings{Outbound: true})
	bare := newJudge(t, set, settings{BareIP: true})
	for text := range strings.FieldsSeq("198.51.100.7 198.51.100.8 2001:db8::7 2001:db8::8 ::ffff:198.51.100.7") {
		far := ip(text)
		for tags := range 9 {
			frame := tagged(in.frame(far), tags)
			for size := 14; size <= len(frame); size++ {
				if in.dropsFrame(frame[:size]) != set.CheckFrame(frame[:size]).Source {
					t.Fatalf("%s under %d tags, cut to %d bytes", far, tags, size)
				}
			}
			if out.dropsFrame(tagged(out.frame(far), tags)) != set.ContainsAddr(far) {
				t.Errorf("to %s under %d tags", far, tags)
			}
		}
		if !in.dropsFrame(tagged(in.frame(far), 9)) || bare.dropsFrame(in.frame(far)[14:]) != set.ContainsAddr(far) {
			t.Errorf("%s under too many tags, or bare", far)
		}
	}
}

package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

var hosts = []string{"198.51.100.7", "203.0.113.9", "192.0.2.1", "2001:db8::1", "2001:db8::2", "2001:db8::3"}

// udp returns an IP packet from port 1024 to port 9.
func udp(source, destination netip.Addr) []byte {
	header := []byte{0x60, 0, 0, 0, 0, 8, 17, 64}
	if source.Is4() {
		header = []byte{0x45, 0, 0, 28, 0, 0, 0, 0, 64, 17, 0, 0}
	}
	return slices.Concat(header, source.AsSlice(), destination.AsSlice(), []byte{4, 0, 0, 9, 0, 8, 0, 0})
}

// These are the parts of the link headers.
const (
	macs     = "dddddd" + "ssssss"
	vlanTag  = "\x81\x00\x00\x07"
	typeIPv4 = "\x08\x00"
	typeIPv6 = "\x86\xdd"
	cooked   = "\x00\x00\x00\x01\x00\x06ssssss.."
	cooked2  = "\x00\x00\x00\x00\x00\x01\x00\x01\x00\x06ssssss.."
)

// links has each link's header before IPv4 and before IPv6.
var links = map[string]struct {
	link   layers.LinkType
	v4, v6 string
}{
	"ethernet": {layers.LinkTypeEthernet, macs + typeIPv4, macs + typeIPv6},
	"vlan":     {layers.LinkTypeEthernet, macs + vlanTag + typeIPv4, macs + vlanTag + typeIPv6},
	"qinq": {
		layers.LinkTypeEthernet,
		macs + "\x88\xa8\x00\x05" + vlanTag + typeIPv4,
		macs + "\x91\x00\x00\x05" + vlanTag + typeIPv6,
	},
	"cooked":  {layers.LinkTypeLinuxSLL, cooked + typeIPv4, cooked + typeIPv6},
	"cooked2": {layers.LinkTypeLinuxSLL2, typeIPv4 + cooked2, typeIPv6 + cooked2},
	"raw":     {layers.LinkTypeRaw, "", ""},
	"null":    {layers.LinkTypeNull, "\x02\x00\x00\x00", "\x1e\x00\x00\x00"},
	"loop":    {layers.LinkTypeLoop, "\x00\x00\x00\x02", "\x00\x00\x00\x18"},
}

// frames returns a frame from each host to the next of its family.
func frames(link string) (all [][]byte) {
	for i, host := range hosts {
		header := []string{links[link].v4, links[link].v6}[i/3]
		next := hosts[i/3*3+(i+1)%3]
		all = append(all, append([]byte(header), udp(netip.MustParseAddr(host), netip.MustParseAddr(next))...))
	}
	return all
}

func infoOf(frame []byte, n int) gopacket.CaptureInfo {
	return gopacket.CaptureInfo{
		Timestamp:     time.Unix(1772532672+int64(n), 123456000),
		CaptureLength: len(frame),
		Length:        len(frame),
	}
}

func makeCapture(t testing.TB, format Format, link layers.LinkType, frames [][]byte) []byte {
	var file bytes.Buffer
	if format == Pcap {
		w := pcapgo.NewWriter(&file)
		testenv.Check(t, w.WriteFileHeader(65535, link))
		for n, frame := range frames {
			testenv.Check(t, w.WritePacket(infoOf(frame, n), frame))
		}
		return file.Bytes()
	}
	w, err := pcapgo.NewNgWriter(&file, link)
	testenv.Check(t, err)
	for n, frame := range frames {
		testenv.Check(t, w.WritePacket(infoOf(frame, n), frame))
	}
	testenv.Check(t, w.Flush())
	return file.Bytes()
}

// filter returns a summary and a capture of the packets that keep accepts.
func filter(file []byte, format Format, keep func(*Packet) bool) (summary []string, kept []byte, err error) {
	in := &lines.Reader{}
	in.From(bytes.NewReader(file))
	r, err := NewReader(in, Sniff(in))
	if err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	w := NewWriter(&out, format, r, false)
	for {
		p, err := r.Next()
		if errors.Is(err, io.EOF) {
			err = w.Finish()
			return summary, out.Bytes(), err
		}
		if err == nil && keep(p) {
			summary = append(summary, string(p.AppendSummary(nil)))
			err = w.Write(p)
		}
		if err != nil {
			return summary, nil, err
		}
	}
}

func all(*Packet) bool { return true }

func TestEveryLinkAndFormat(t *testing.T) {
	for name, l := range links {
		for _, format := range []Format{Pcap, PcapNG} {
			lines, _, err := filter(makeCapture(t, format, l.link, frames(name)), None, all)
			if err != nil || len(lines) != len(hosts) ||
				!strings.HasPrefix(lines[0], "1 2026-03-03T10:11:12.123456Z 198.51.100.7:1024 > 203.0.113.9:9 UDP ") ||
				!strings.Contains(lines[5], " [2001:db8::3]:1024 > [2001:db8::1]:9 UDP ") {
				t.Errorf("%s in format %d: %q, %v", name, format, lines, err)
			}
		}
	}
}

func tcpdump(t *testing.T, file []byte, expression string) string {
	cmd := exec.Command(testenv.Tool(t, "tcpdump"), "-r", "-", "-nn", "-tt", "--nano", "-e", "-xx", "-S", expression)
	cmd.Stdin = bytes.NewReader(file)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("tcpdump: %s", exit.Stderr)
	}
	testenv.Check(t, err)
	return string(out)
}

// agreeWithTcpdump has tcpdump print, byte for byte, both its own choice for each
// address and the capture that we write of ours.
func agreeWithTcpdump(t *testing.T, file []byte, format Format) {
	var addrs []netip.Addr
	ethernet := false
	lines, whole, err := filter(file, format, func(p *Packet) bool {
		addrs = append(addrs, p.Source, p.Destination)
		ethernet = p.link == layers.LinkTypeEthernet
		return p.Source.IsValid() && p.Destination.IsValid()
	})
	testenv.Check(t, err)
	if len(lines) == 0 || tcpdump(t, whole, "") != tcpdump(t, file, "") {
		t.Fatalf("a copy of the %d packets with addresses differs from the capture", len(lines))
	}
	slices.SortFunc(addrs, netip.Addr.Compare)
	for _, addr := range slices.Compact(addrs) {
		expression := "host " + addr.String()
		if ethernet {
			expression = strings.ReplaceAll("H or (vlan and (H or (vlan and H)))", "H", expression)
		}
		_, kept, err := filter(file, format, func(p *Packet) bool { return p.Source == addr || p.Destination == addr })
		testenv.Check(t, err)
		if got, want := tcpdump(t, kept, ""), tcpdump(t, file, expression); got != want {
			t.Errorf("%s: we keep\n%s\nand tcpdump\n%s", addr, got, want)
		}
	}
}

func TestAgreesWithTcpdumpOnRealCaptures(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, name := range []string{"eth_v4v6_vrrp", "eth_vlan_ldp", "eth_qinq_arp", "sll_nano", "raw_ipv6"} {
		file, err := os.ReadFile(testenv.Shared(t, filepath.Join("captures", name+".pcap")))
		testenv.Check(t, err)
		t.Run(name, func(t *testing.T) { agreeWithTcpdump(t, file, None) })
	}
}

func TestAgreesWithTcpdumpOnEveryLink(t *testing.T) {
	testenv.SkipIfShort(t)
	for name, l := range links {
		t.Run(name, func(t *testing.T) {
			agreeWithTcpdump(t, makeCapture(t, PcapNG, l.link, frames(name)), None)
			agreeWithTcpdump(t, makeCapture(t, Pcap, l.link, frames(name)), None)
		})
	}
}

func TestMixedLinksNeedPcapNG(t *testing.T) {
	file := slices.Concat(
		makeCapture(t, PcapNG, layers.LinkTypeEthernet, frames("vlan")),
		makeCapture(t, PcapNG, layers.LinkTypeRaw, frames("raw")))
	lines, kept, err := filter(file, None, all)
	testenv.Check(t, err)
	if again, _, err := filter(kept, None, all); len(lines) != 2*len(hosts) || !slices.Equal(again, lines) {
		t.Errorf("read %q, and from the copy %q, %v", lines, again, err)
	}
	if _, _, err := filter(file, Pcap, all); err == nil || !strings.Contains(err.Error(), ".pcapng") {
		t.Errorf("writing pcap: %v", err)
	}
}

func TestBigEndianPcap(t *testing.T) {
	frame := frames("raw")[0]
	size := uint32(len(frame))
	headers := []uint32{0xa1b2c3d4, 2<<16 | 4, 0, 0, 65535, 101, 1772532672, 5, size, size}
	file, err := binary.Append(nil, binary.BigEndian, headers)
	testenv.Check(t, err)
	lines, _, err := filter(append(file, frame...), None, all)
	const want = "1 2026-03-03T10:11:12.000005Z 198.51.100.7:1024 > 203.0.113.9:9 UDP 28"
	if !slices.Equal(lines, []string{want}) {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestShortSnapshotKeepsTheSource(t *testing.T) {
	lines, _, err := filter(makeCapture(t, Pcap, layers.LinkTypeRaw, [][]byte{frames("raw")[0][:17], {}}), None, all)
	if err != nil || len(lines) != 2 ||
		!strings.Contains(lines[0], " 198.51.100.7 > - ") || !strings.Contains(lines[1], " - > - ") {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestCutCaptureIsAnError(t *testing.T) {
	frame := frames("raw")[:1]
	for _, format := range []Format{Pcap, PcapNG} {
		empty := makeCapture(t, format, layers.LinkTypeRaw, nil)
		file := makeCapture(t, format, layers.LinkTypeRaw, frame)
		for size := len(empty) + 1; size < len(file); size++ {
			_, _, err := filter(file[:size], None, all)
			if err == nil || err.Error() != "packet 1: the capture is cut short" {
				t.Errorf("format %d cut to %d of %d bytes: %v", format, size, len(file), err)
			}
		}
	}
}

func TestUnknownInterfaceIsAnError(t *testing.T) {
	file := makeCapture(t, PcapNG, layers.LinkTypeRaw, frames("raw"))
	copy(file[len(makeCapture(t, PcapNG, layers.LinkTypeRaw, nil))+8:], "\xff\xff\xff\xff")
	if _, _, err := filter(file, None, all); err == nil || !strings.HasPrefix(err.Error(), "packet 1: ") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownLinkIsAnError(t *testing.T) {
	_, _, err := filter(makeCapture(t, Pcap, layers.LinkTypeIEEE802_11, frames("raw")), None, all)
	if err == nil || !strings.Contains(err.Error(), "link type 105") {
		t.Errorf("got %v", err)
	}
}

// FuzzCapture demands that a copy of whatever can be read has the same packets.
func FuzzCapture(f *testing.F) {
	for name, l := range links {
		f.Add(makeCapture(f, Pcap, l.link, frames(name)[2:4]))
		f.Add(makeCapture(f, PcapNG, l.link, frames(name)[2:4]))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var ends [2][]netip.Addr
		for pass := range ends {
			var err error
			_, file, err = filter(file, None, func(p *Packet) bool {
				ends[pass] = append(ends[pass], p.Source, p.Destination)
				return true
			})
			if err != nil && pass == 0 {
				return
			}
			testenv.Check(t, err)
		}
		if !slices.Equal(ends[0], ends[1]) {
			t.Fatalf("the capture has %v, its copy %v", ends[0], ends[1])
		}
	})
}

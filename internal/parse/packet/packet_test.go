package packet

import (
	"strings"
	"testing"
)

const (
	macs                  = "ddddddssssss"
	source4, destination4 = "\xc6\x33\x64\x07", "\xcb\x00\x71\x09"
	source6, destination6 = " source of IPv6 ", "its destination "
	udp                   = "\x04\x00\x00\x09\x00\x08\x00\x00"
	ip4                   = "\x45\x00\x00\x1c\x00\x00\x00\x00\x40\x11\x00\x00" + source4 + destination4 + udp
	ip6                   = "\x60\x00\x00\x00\x00\x08\x11\x40" + source6 + destination6 + udp
	pppoe                 = macs + "\x88\x64\x11\x00\x00\x01\x00\x1e"
	label, lastLabel      = "\x00\x01\x00\x40", "\x00\x01\x01\x40"
	labelled              = macs + "\x88\x47" + label + lastLabel
)

// wrappings has what stands before IPv4 and before IPv6 in an Ethernet frame.
var wrappings = map[string][2]string{
	"nothing":             both(macs),
	"QinQ":                both(macs + "\x88\xa8\x00\x05\x81\x00\x00\x07"),
	"VN-Tag":              both(macs + "\x89\x26tag."),
	"802.1BR":             both(macs + "\x89\x3fe-tag."),
	"SNAP":                both(macs + "\x00\x24\xaa\xaa\x03\x00\x00\x00"),
	"backbone":            both(macs + "\x88\xe7itag" + macs),
	"PPPoE":               {pppoe + "\x00\x21", pppoe + "\x00\x57"},
	"short PPPoE":         {pppoe + "\x21", pppoe + "\x57"},
	"MPLS":                {labelled, labelled},
	"pseudowire":          both(labelled + "\x00\x00\x00\x01" + macs),
	"bare pseudowire":     both(labelled + "\x00\x11\x22\x33\x44\x55ssssss"),
	"pseudowire like IP4": both(labelled + "\x44" + macs[1:]),
	"pseudowire like IP6": both(labelled + macs),
}

func both(header string) [2]string { return [2]string{header + "\x08\x00", header + "\x86\xdd"} }

func addresses(frame string) string {
	p, _ := Parse(Ethernet, []byte(frame))
	source, destination := p.Addresses()
	return string(source) + string(destination)
}

func TestEveryWrapping(t *testing.T) {
	for name, before := range wrappings {
		for _, padding := range []string{"", "\x00\x00\x00\x00"} {
			if got := addresses(before[0] + ip4 + padding); got != source4+destination4 {
				t.Errorf("IPv4 in %s: %q", name, got)
			}
			if got := addresses(before[1] + ip6 + padding); got != source6+destination6 {
				t.Errorf("IPv6 in %s: %q", name, got)
			}
		}
	}
}

func TestSourceThatLooksLikeAnEtherTypeUnderMPLS(t *testing.T) {
	const source = "\x08\x00\x45\x00"
	if got := addresses(labelled + strings.Replace(ip4, source4, source, 1)); got != source+destination4 {
		t.Errorf("got %q", got)
	}
}

// tunnels has the protocol of each tunnel, and what stands before IPv4 in it.
var tunnels = map[string]string{
	"IP in IP":   "\x04",
	"GRE":        "\x2f\x00\x00\x08\x00",
	"NVGRE":      "\x2f\x20\x00\x65\x58key." + macs + "\x08\x00",
	"ERSPAN I":   "\x2f\x00\x00\x88\xbe" + macs + "\x08\x00",
	"ERSPAN II":  "\x2f\x10\x00\x88\xbeseq.8 bytes." + macs + "\x08\x00",
	"ERSPAN III": "\x2f\x10\x00\x22\xebseq.12 bytes...\x01platform" + macs + "\x08\x00",
	"VXLAN":      "\x11\x04\x00\x12\xb5....\x08\x00\x00\x00vni." + macs + "\x81\x00\x00\x07\x08\x00",
	"Geneve":     "\x11\x04\x00\x17\xc1....\x01\x00\x08\x00vni.opt.",
}

func TestEveryTunnel(t *testing.T) {
	for name, tunnel := range tunnels {
		protocol, carried := tunnel[:1], tunnel[1:]+ip4
		for _, outer := range []string{
			ip4[:9] + protocol + "..from.to." + carried,
			ip6[:6] + protocol + ip6[7:40] + carried,
			ip6[:6] + "\x3c" + ip6[7:40] + protocol + "\x00option" + carried,
		} {
			p, _ := Parse(Raw, []byte(outer))
			source, destination := p.Inner().Addresses()
			if string(source)+string(destination) != source4+destination4 || p.Inner().Inner().Type != 0 {
				t.Errorf("%s in %q: %x to %x", name, outer, source, destination)
			}
		}
	}
}

func TestOpaque(t *testing.T) {
	for frame, want := range map[string]bool{
		pppoe + "\x00\xfd" + ip4:        true,  // compressed
		pppoe + "\xc0\x21\x09":          false, // a keep-alive
		labelled + "\xff" + ip4:         true,
		labelled + "\x10\x00\x00\x07":   false, // BFD
		macs + "\x88\xe5" + ip4:         true,
		macs + "\x88\xcc" + "neighbour": false,
		macs + "\x08\x00" + ip4:         false,
	} {
		if p, _ := Parse(Ethernet, []byte(frame)); p.Opaque() != "" != want {
			t.Errorf("%q is opaque as %q", frame, p.Opaque())
		}
	}
}

func TestNoAllocation(t *testing.T) {
	frame := []byte(wrappings["pseudowire"][0] + ip4)
	if n := testing.AllocsPerRun(10, func() { p, _ := Parse(Ethernet, frame); p.Addresses() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParse(f *testing.F) {
	for _, before := range wrappings {
		for frame := before[0] + ip4; frame != ""; frame = frame[:len(frame)-1] {
			f.Add(uint16(Ethernet), []byte(frame))
		}
	}
	for _, tunnel := range tunnels {
		f.Add(uint16(Raw), []byte(ip6[:6]+tunnel[:1]+ip6[7:40]+tunnel[1:]+ip4))
	}
	f.Fuzz(func(t *testing.T, link uint16, frame []byte) {
		p, _ := Parse(Link(link), frame)
		if inner := p.Inner(); inner.Type != 0 && len(inner.Data) >= len(p.Data) {
			t.Fatalf("%x carries %x", p.Data, inner.Data)
		}
		_, transport := p.Transport()
		source, destination := p.Addresses()
		sizesDiffer := destination != nil && len(source) != len(destination)
		if !strings.HasSuffix(string(frame), string(transport)) || sizesDiffer {
			t.Fatalf("%x to %x, carrying %x", source, destination, transport)
		}
	})
}

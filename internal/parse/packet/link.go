package packet

import "encoding/binary"

// Link says what a frame begins with. The values are pcap's LINKTYPE numbers.
type Link uint16

// The links that Parse reads.
const (
	Null      Link = 0 // BSD loopback
	Ethernet  Link = 1
	Raw       Link = 101 // an IPv4 or IPv6 header
	Loop      Link = 108 // OpenBSD loopback
	LinuxSLL  Link = 113
	RawIPv4   Link = 228
	RawIPv6   Link = 229
	LinuxSLL2 Link = 276

	oldRaw        Link = 12
	oldRawOpenBSD Link = 14
)

// These EtherTypes lead to another header.
const (
	maxLLCLength       = 1500   // A value up to this is a length, and an LLC header follows.
	etherBridged       = 0x6558 // a whole Ethernet frame
	etherMPLS          = 0x8847
	etherMPLSMulticast = 0x8848
	etherPPPoE         = 0x8864
	etherBackbone      = 0x88e7 // 802.1ah
)

// Parse returns the packet that a frame carries, beneath any tags, PPPoE and MPLS. If the
// frame is too short to tell, the packet has type 0. ok is false if the link is not supported.
func Parse(link Link, frame []byte) (p Packet, ok bool) {
	switch link {
	case Ethernet:
		p = stripHeader(frame, 12, 14)
	case LinuxSLL:
		p = stripHeader(frame, 14, 16)
	case LinuxSLL2:
		p = stripHeader(frame, 0, 20)
	case Raw, RawIPv4, RawIPv6, oldRaw, oldRawOpenBSD:
		return bareIP(frame), true
	case Null, Loop:
		return loopback(frame), true
	default:
		return Packet{}, false
	}
	if p.Type == IPv4 || p.Type == IPv6 {
		return p, true
	}
	return unwrap(p), true
}

// stripHeader removes a header of the given size, which has the EtherType of what follows at offset typeAt.
func stripHeader(data []byte, typeAt, size int) Packet {
	if len(data) < size {
		return Packet{}
	}
	return Packet{binary.BigEndian.Uint16(data[typeAt:]), data[size:]}
}

// unwrap strips every header between the link layer and the network layer. Each
// step takes at least two bytes, so the loop ends whatever the frame holds.
func unwrap(p Packet) Packet {
	for {
		switch p.Type {
		case 0x8100, 0x88a8, 0x9100, 0x9200, 0x9300: // VLAN and QinQ
			p = stripHeader(p.Data, 2, 4)
		case 0x8926, 0x892f, 0xf1c1: // VN-Tag, HSR, 802.1CB
			p = stripHeader(p.Data, 4, 6)
		case 0x893f, 0x8909: // 802.1BR, Cisco's metadata
			p = stripHeader(p.Data, 6, 8)
		case etherBridged:
			p = stripHeader(p.Data, 12, 14)
		case etherBackbone:
			p = stripHeader(p.Data, 16, 18)
		case etherPPPoE:
			return ppp(p)
		case etherMPLS, etherMPLSMulticast:
			p = mpls(p)
			if p.Type != etherBridged {
				return p
			}
		default:
			if !p.isSNAP() {
				return p
			}
			p = stripHeader(p.Data, 6, 8)
		}
	}
}

// isSNAP reports whether p begins with an LLC and SNAP header, which ends in an EtherType.
func (p Packet) isSNAP() bool {
	return p.Type <= maxLLCLength && len(p.Data) >= 8 && string(p.Data[:5]) == "\xaa\xaa\x03\x00\x00"
}

// bareIP reads an IP packet that has no EtherType before it, by its version number.
func bareIP(data []byte) Packet {
	switch {
	case len(data) > 0 && data[0]>>4 == 4:
		return Packet{IPv4, data}
	case len(data) > 0 && data[0]>>4 == 6:
		return Packet{IPv6, data}
	}
	return Packet{}
}

// loopback reads an address family, in the byte order and numbering of the
// system that made the capture.
func loopback(frame []byte) Packet {
	if len(frame) < 4 {
		return Packet{}
	}
	switch frame[0] | frame[3] { // One of these bytes is the number, and the other is zero.
	case 2:
		return Packet{IPv4, frame[4:]}
	case 10, 23, 24, 28, 30: // Linux, Windows, OpenBSD, FreeBSD, macOS
		return Packet{IPv6, frame[4:]}
	}
	return Packet{}
}

// ppp returns the IP packet in a PPPoE session's frame, or p itself if that cannot be read.
func ppp(p Packet) Packet {
	const header = 6
	inner := stripHeader(p.Data, header, header+2)
	if len(p.Data) > header && p.Data[header]&1 == 1 { // The protocol's number is compressed to one byte.
		inner = Packet{uint16(p.Data[header]), p.Data[header+1:]}
	}
	switch {
	case inner.Type == 0x21:
		return Packet{IPv4, inner.Data}
	case inner.Type == 0x57:
		return Packet{IPv6, inner.Data}
	case inner.Type >= 0x8000:
		return Packet{Type: pppControl}
	}
	return p
}

// mpls strips a stack of labels, or returns p itself if what follows cannot be read.
// No field says what that is: IP, or Ethernet with or without a control word. So it
// is told by its first bytes, and taken for IP if the length in that header is exactly right.
func mpls(p Packet) Packet {
	data := p.Data
	for last := false; !last; data = data[4:] {
		if len(data) < 5 {
			return Packet{}
		}
		last = data[2]&1 == 1
	}
	ip := bareIP(data)
	switch {
	case ip.statedLength() == len(data):
		return ip
	case data[0]>>4 == 0 && len(data) > 4 && looksLikeEthernet(data[4:]):
		return Packet{etherBridged, data[4:]}
	case looksLikeEthernet(data):
		return Packet{etherBridged, data}
	case ip.Type != 0:
		return ip
	case data[0] == 0x10: // an associated channel, as for BFD
		return Packet{Type: mplsControl}
	}
	return p
}

func looksLikeEthernet(frame []byte) bool {
	switch p := stripHeader(frame, 12, 14); p.Type {
	case IPv4, IPv6:
		return bareIP(p.Data).Type == p.Type
	case ARP, 0x8100, 0x88a8:
		return true
	}
	return false
}

package capture

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/bloomline/bloomline/internal/parse/packet"
)

// Packet is one captured frame. It is valid until its Reader's next call.
type Packet struct {
	Number int64 // from 1, as Wireshark counts
	// Source and Destination are zero unless the frame holds that much of an
	// IP or ARP header.
	Source, Destination netip.Addr

	link    layers.LinkType
	info    gopacket.CaptureInfo
	frame   []byte
	network packet.Packet
}

func (p *Packet) setNetwork(network packet.Packet) {
	source, destination := network.Addresses()
	p.network = network
	p.Source, _ = netip.AddrFromSlice(source)
	p.Destination, _ = netip.AddrFromSlice(destination)
}

// Find reports whether listed is true of the packet's source or destination, or of those of a
// packet that it carries in a tunnel. After a match, p describes the packet that matched.
func (p *Packet) Find(listed func(netip.Addr) bool) bool {
	outer := p.network
	for !listed(p.Source) && !listed(p.Destination) {
		inner := p.network.Inner()
		if inner.Type == 0 {
			p.setNetwork(outer)
			return false
		}
		p.setNetwork(inner)
	}
	return true
}

// Unread says why the packet may have addresses that could not be read. It is empty if there is no such reason.
func (p *Packet) Unread() string {
	if name := p.network.Opaque(); name != "" {
		return "is " + name + ", whose addresses cannot be read"
	}
	hasAddresses := p.network.Type == 0 || p.network.Type == packet.IPv4 || p.network.Type == packet.IPv6
	if hasAddresses && !p.Destination.IsValid() && p.info.CaptureLength < p.info.Length {
		return "was cut before its addresses; capture more of each packet"
	}
	return ""
}

// AppendSummary appends the packet's number, time, source, destination, protocol and length.
func (p *Packet) AppendSummary(line []byte) []byte {
	line = fmt.Appendf(line, "%d ", p.Number)
	line = p.info.Timestamp.AppendFormat(line, "2006-01-02T15:04:05.000000Z ")
	line = p.appendEndpoint(line, p.Source, 0)
	line = append(line, " > "...)
	line = p.appendEndpoint(line, p.Destination, 2)
	return fmt.Appendf(line, " %s %d", p.protocolName(), p.info.Length)
}

// appendEndpoint appends an address and, if the protocol has ports, the one at portAt in the transport header.
func (p *Packet) appendEndpoint(line []byte, addr netip.Addr, portAt int) []byte {
	protocol, transport := p.network.Transport()
	hasPorts := protocol == packet.TCP || protocol == packet.UDP || protocol == packet.SCTP
	switch {
	case !addr.IsValid():
		return append(line, '-')
	case hasPorts && len(transport) >= 4:
		return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(transport[portAt:])).AppendTo(line)
	}
	return addr.AppendTo(line)
}

func (p *Packet) protocolName() string {
	protocol, _ := p.network.Transport()
	switch {
	case p.network.Type == packet.ARP || p.network.Type == packet.RARP:
		return "ARP"
	case !p.Destination.IsValid():
		return fmt.Sprintf("type-%04x", p.network.Type)
	case layers.IPProtocolMetadata[protocol].DecodeWith == nil:
		return fmt.Sprintf("protocol-%d", protocol)
	}
	return layers.IPProtocol(protocol).String()
}

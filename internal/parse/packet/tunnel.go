package packet

import (
	"encoding/binary"
	"math/bits"
)

// These are the numbers of IP protocols, and of IPv6 extension headers.
const (
	hopByHopOptions    = 0
	ipv4InIP           = 4
	ipv6InIP           = 41
	routingHeader      = 43
	greProtocol        = 47
	destinationOptions = 60
)

// These are the UDP ports of tunnels.
const (
	vxlanPort      = 4789
	linuxVXLANPort = 8472 // which Linux used before there was a standard one
	genevePort     = 6081
)

// Inner returns the packet that p carries in a tunnel: IP in IP, GRE with or
// without ERSPAN, VXLAN or Geneve. Its type is 0 if there is none.
func (p Packet) Inner() Packet {
	protocol, data := p.Transport()
	for p.Type == IPv6 && isExtensionHeader(protocol) && len(data) >= 2 {
		protocol = data[0]
		data = after(data, 8+8*int(data[1]))
	}
	switch {
	case protocol == ipv4InIP || protocol == ipv6InIP:
		return bareIP(data)
	case protocol == greProtocol && len(data) >= 4:
		return unwrap(gre(data))
	case protocol == UDP && len(data) >= 16:
		port := binary.BigEndian.Uint16(data[2:])
		header := data[8:]
		switch port {
		case vxlanPort, linuxVXLANPort:
			return unwrap(Packet{etherBridged, header[8:]})
		case genevePort:
			optionsSize := 4 * int(header[0]&63)
			return unwrap(stripHeader(header, 2, 8+optionsSize))
		}
	}
	return Packet{}
}

func isExtensionHeader(protocol uint8) bool {
	return protocol == hopByHopOptions || protocol == routingHeader || protocol == destinationOptions
}

// gre strips a GRE header, and any ERSPAN header after it.
func gre(data []byte) Packet {
	const checksum, key, sequence = 0x80, 0x20, 0x10 // Each of these flags adds four bytes.
	optionalFields := bits.OnesCount8(data[0] & (checksum | key | sequence))
	p := stripHeader(data, 2, 4+4*optionalFields)
	switch {
	case p.Type == 0x88be && data[0]&sequence == 0: // ERSPAN I
		return Packet{etherBridged, p.Data}
	case p.Type == 0x88be: // ERSPAN II
		return Packet{etherBridged, after(p.Data, 8)}
	case p.Type == 0x22eb && len(p.Data) >= 12: // ERSPAN III, which may have a further 8 bytes
		return Packet{etherBridged, after(p.Data, 12+8*int(p.Data[11]&1))}
	}
	return p
}

func after(data []byte, n int) []byte { return data[min(n, len(data)):] }

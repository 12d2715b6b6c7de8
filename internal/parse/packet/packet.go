// Package packet finds the addresses in a frame, and allocates nothing.
//
// Only the addresses are wanted, so headers are read at fixed offsets, as a BPF
// program would: a packet that is cut or malformed further in still counts.
package packet

import "encoding/binary"

// The EtherTypes that have addresses.
const (
	IPv4 = 0x0800
	IPv6 = 0x86dd
	ARP  = 0x0806
	RARP = 0x8035
)

// The protocols over IP that begin with two ports.
const (
	TCP  = 6
	UDP  = 17
	SCTP = 132
)

// The control messages of PPP and MPLS carry nobody's traffic. They are given
// the EtherTypes of two other control protocols: PPPoE discovery and 802.1ag.
const (
	pppControl  = 0x8863
	mplsControl = 0x8902
)

// Packet is the network layer of a frame.
type Packet struct {
	Type uint16 // an EtherType
	Data []byte // from the start of that protocol's header
}

// Addresses returns the source and destination, of 4 or 16 bytes, within
// p.Data. Each is nil unless p holds that much of an IP or ARP header.
func (p Packet) Addresses() (source, destination []byte) {
	switch p.Type {
	case IPv4:
		return p.field(12, 4), p.field(16, 4)
	case IPv6:
		return p.field(8, 16), p.field(24, 16)
	case ARP, RARP:
		forIPv4 := len(p.Data) >= 8 && binary.BigEndian.Uint16(p.Data[2:]) == IPv4 && p.Data[5] == 4
		if forIPv4 {
			hardware := int(p.Data[4]) // the size of the hardware address before each IP address
			return p.field(8+hardware, 4), p.field(12+2*hardware, 4)
		}
	}
	return nil, nil
}

func (p Packet) field(at, size int) []byte {
	if len(p.Data) < at+size {
		return nil
	}
	return p.Data[at : at+size]
}

// Transport returns the number of the protocol that an IP packet carries, and
// its bytes. They are nil for a fragment other than the first.
func (p Packet) Transport() (protocol uint8, data []byte) {
	switch {
	case p.Type == IPv4 && len(p.Data) >= 20:
		firstFragment := binary.BigEndian.Uint16(p.Data[6:])&0x1fff == 0
		size := int(p.Data[0]&15) * 4
		if firstFragment && size >= 20 && size <= len(p.Data) {
			data = p.Data[size:]
		}
		return p.Data[9], data
	case p.Type == IPv6 && len(p.Data) >= 40:
		return p.Data[6], p.Data[40:]
	}
	return 0, nil
}

// statedLength is an IP packet's length by its own header, or 0.
func (p Packet) statedLength() int {
	switch {
	case p.Type == IPv4 && len(p.Data) >= 4:
		return int(binary.BigEndian.Uint16(p.Data[2:]))
	case p.Type == IPv6 && len(p.Data) >= 6:
		return int(binary.BigEndian.Uint16(p.Data[4:])) + 40
	}
	return 0
}

// Opaque names p's protocol if it carries IP packets whose addresses cannot be
// read, and is otherwise empty.
func (p Packet) Opaque() string {
	switch p.Type {
	case etherPPPoE:
		return "PPPoE that is compressed, encrypted or bridged"
	case etherMPLS, etherMPLSMulticast:
		return "MPLS that holds neither IP nor Ethernet"
	case 0x88e5:
		return "MACsec"
	case 0x22f3:
		return "TRILL"
	case 0x8903:
		return "FabricPath"
	case 0x894f:
		return "NSH"
	case 0x4305:
		return "batman-adv"
	}
	return ""
}

package testnet

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// EthernetSize is the length of the header that a frame has before its IP packet.
const EthernetSize = 14

// Frame returns an Ethernet frame with an empty TCP segment.
func Frame(from, to netip.Addr) []byte { return FrameOf(from, to, unix.IPPROTO_TCP, make([]byte, 20)) }

// FrameOf returns an Ethernet frame with an IP packet. It has no checksums.
func FrameOf(from, to netip.Addr, protocol byte, payload []byte) []byte {
	// The header is the Ethernet type, and then the IP header up to its addresses.
	header := []byte{0x08, 0x00, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol, 0, 0}
	binary.BigEndian.PutUint16(header[4:], uint16(20+len(payload)))
	if from.Is6() {
		header = []byte{0x86, 0xdd, 0x60, 0, 0, 0, 0, 0, protocol, 64}
		binary.BigEndian.PutUint16(header[6:], uint16(len(payload)))
	}
	return slices.Concat(make([]byte, 12), header, from.AsSlice(), to.AsSlice(), payload)
}

// Segment returns a TCP header with the given ports and flags. UDP has its ports in the same
// place, so the result also serves as a UDP datagram.
func Segment(from, to uint16, flags byte) []byte {
	segment := make([]byte, 20)
	binary.BigEndian.PutUint16(segment, from)
	binary.BigEndian.PutUint16(segment[2:], to)
	segment[13] = flags
	return segment
}

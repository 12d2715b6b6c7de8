// Package capture reads the addresses of the packets in pcap and pcapng files, and
// writes chosen packets to a new file. Package pcapgo handles the file formats, and
// package packet finds the addresses in each frame.
package capture

import (
	"errors"
	"fmt"
	"io"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/packet"
)

// Format is a kind of capture file.
type Format int

// The formats. None is anything that is not a capture.
const (
	None Format = iota
	Pcap
	PcapNG
	patchedPcap // with longer records, from old Linux systems and some routers
)

// Sniff returns the format of what r is about to read.
func Sniff(r *lines.Reader) Format {
	switch {
	case r.Begins("\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4"): // times in microseconds, in either byte order
		return Pcap
	case r.Begins("\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d"): // times in nanoseconds
		return Pcap
	case r.Begins("\x34\xcd\xb2\xa1", "\xa1\xb2\xcd\x34"):
		return patchedPcap
	case r.Begins("\n\r\r\n"):
		return PcapNG
	}
	return None
}

// Reader reads the packets of one capture.
type Reader struct {
	source gopacket.ZeroCopyPacketDataSource
	format Format
	link   layers.LinkType // of a pcap file; in pcapng each packet has its own
	micros bool            // times are in microseconds, not nanoseconds
	packet Packet
}

// NewReader reads the header of a capture in the given format.
func NewReader(r io.Reader, format Format) (*Reader, error) {
	if format == patchedPcap {
		return nil, errors.New("this is a modified pcap file (a1b2cd34); pipe it through `tcpdump -r - -w -`")
	}
	if format == PcapNG {
		// Without this option, pcapgo drops the packets of every link type but the first.
		source, err := pcapgo.NewNgReader(r, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		if err != nil {
			return nil, fmt.Errorf("pcapng header: %w", explain(err))
		}
		return &Reader{source: source, format: format, link: layers.LinkTypeEthernet}, nil
	}
	source, err := pcapgo.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("pcap header: %w", explain(err))
	}
	return &Reader{
		source: source,
		format: format,
		link:   source.LinkType(),
		micros: source.Resolution() == gopacket.TimestampResolutionMicrosecond,
	}, nil
}

// Next returns the next packet, or io.EOF after the last.
func (r *Reader) Next() (*Packet, error) {
	frame, info, err := r.read()
	if errors.Is(err, io.EOF) && info.CaptureLength == 0 {
		return nil, io.EOF
	}
	p := &r.packet
	*p = Packet{Number: p.Number + 1, link: r.link, info: info, frame: frame}
	if err != nil {
		return nil, fmt.Errorf("packet %d: %w", p.Number, explain(err))
	}
	if r.format == PcapNG {
		p.link = info.AncillaryData[0].(layers.LinkType)
	}
	network, ok := packet.Parse(packet.Link(p.link), frame)
	if !ok {
		const supported = "Ethernet, Linux cooked, raw IP and loopback"
		return nil, fmt.Errorf("packet %d: link type %d is not supported (%s are)", p.Number, p.link, supported)
	}
	p.setNetwork(network)
	return p, nil
}

// read turns a panic in pcapgo into an error. On a 32-bit system, pcapgo
// can take a damaged block's interface number for a negative index.
func (r *Reader) read() (frame []byte, info gopacket.CaptureInfo, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the capture is damaged: %v", cause)
		}
	}()
	return r.source.ZeroCopyReadPacketData()
}

func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the capture is cut short")
	}
	return err
}

package capture

import (
	"bufio"
	"errors"
	"io"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// maxSnaplen is libpcap's limit. Readers cut packets to a file's stated length,
// and a later input may have longer ones than the first.
const maxSnaplen = 262144

// Writer writes packets to a new capture. The file's header takes its link type from the first packet.
type Writer struct {
	out    *bufio.Writer
	format Format
	link   layers.LinkType
	micros bool

	pcap       *pcapgo.Writer
	ng         *pcapgo.NgWriter
	interfaces map[layers.LinkType]int
}

// NewWriter returns a Writer of packets like those of first, in first's format if format is None.
// Set several if other captures may follow, since their times may have a finer resolution.
func NewWriter(w io.Writer, format Format, first *Reader, several bool) *Writer {
	if format == None {
		format = first.format
	}
	return &Writer{out: bufio.NewWriter(w), format: format, link: first.link, micros: first.micros && !several}
}

// start writes the file's header, unless that has been done.
func (w *Writer) start(link layers.LinkType) (err error) {
	if w.pcap != nil || w.ng != nil {
		return nil
	}
	w.link = link
	if w.format == PcapNG {
		w.interfaces = map[layers.LinkType]int{link: 0}
		options := pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "bloomline"}}
		w.ng, err = pcapgo.NewNgWriterInterface(w.out, ngInterface(link), options)
		return err
	}
	if w.micros {
		w.pcap = pcapgo.NewWriter(w.out)
	} else {
		w.pcap = pcapgo.NewWriterNanos(w.out)
	}
	return w.pcap.WriteFileHeader(maxSnaplen, link)
}

func ngInterface(link layers.LinkType) pcapgo.NgInterface {
	return pcapgo.NgInterface{LinkType: link, SnapLength: maxSnaplen}
}

// Write adds a packet, with its bytes, length and time unchanged.
func (w *Writer) Write(p *Packet) (err error) {
	if err := w.start(p.link); err != nil {
		return err
	}
	if w.format == Pcap {
		if p.link != w.link {
			return errors.New("a pcap file holds one link type and these packets have several: write a .pcapng file")
		}
		return w.pcap.WritePacket(p.info, p.frame)
	}
	info := p.info
	if info.InterfaceIndex, err = w.interfaceFor(p.link); err != nil {
		return err
	}
	return w.ng.WritePacket(info, p.frame)
}

// interfaceFor returns the number of the pcapng interface for a link type, and adds one if necessary.
func (w *Writer) interfaceFor(link layers.LinkType) (int, error) {
	if index, known := w.interfaces[link]; known {
		return index, nil
	}
	index, err := w.ng.AddInterface(ngInterface(link))
	if err != nil {
		return 0, err
	}
	w.interfaces[link] = index
	return index, nil
}

// Flush writes out the packets so far.
func (w *Writer) Flush() error {
	if w.ng != nil {
		if err := w.ng.Flush(); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

// Finish flushes, and makes a valid capture even of no packets.
func (w *Writer) Finish() error {
	if err := w.start(w.link); err != nil {
		return err
	}
	return w.Flush()
}

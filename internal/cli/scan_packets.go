package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/cli/capture"
	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/logscan"
)

// packetScan selects packets from one capture after another.
type packetScan struct {
	*scanCmd
	current func() *blocklist.Set
	printer *printer
	picks   *picks

	summary []byte
	output  scanOutput

	writer *capture.Writer // for --write; nil until the first capture is read
	file   *os.File
}

// flushingReader flushes before each read, which may wait, so that a live
// capture shows its packets at once and a stored one is written in large pieces.
type flushingReader struct {
	src   io.Reader
	flush func() error
	err   error // from flush
}

func (r *flushingReader) Read(p []byte) (int, error) {
	if r.err = r.flush(); r.err != nil {
		return 0, r.err
	}
	return r.src.Read(p)
}

// read scans one capture, and prints what it has selected even after an error.
func (s *packetScan) read(r *input.Reader, format capture.Format, missed *unread) error {
	src := &flushingReader{src: r, flush: s.flush}
	readErr := s.offerAll(r.Name, src, format, missed)
	if src.err != nil {
		return src.err
	}
	if err := s.flush(); err != nil {
		return err
	}
	if errors.Is(readErr, io.EOF) {
		return nil
	}
	return fmt.Errorf("%s: %w", r.Name, readErr)
}

// offerAll offers each packet of a capture. It returns io.EOF after the last.
func (s *packetScan) offerAll(name string, src io.Reader, format capture.Format, missed *unread) error {
	packets, err := capture.NewReader(bufio.NewReaderSize(src, 256<<10), format)
	if err != nil {
		return err
	}
	if err := s.startWriting(packets); err != nil {
		return err
	}
	for {
		packet, err := packets.Next()
		if err != nil {
			return err
		}
		if why := packet.Unread(); why != "" {
			missed.note(fmt.Errorf("%s: packet %d %s", name, packet.Number, why))
		}
		if err := s.offer(name, packet); err != nil {
			return err
		}
	}
}

func (s *packetScan) offer(name string, packet *capture.Packet) error {
	set := s.current()
	matched := packet.Find(set.ContainsAddr)
	if matched == s.Invert {
		return nil
	}
	var text []byte
	if s.picks.printsLines() {
		text = s.describe(name, packet, set)
	}
	s.picks.offer(text, matched)
	if s.writer == nil {
		return nil
	}
	return s.writer.Write(packet)
}

// describe returns what is printed for a packet.
func (s *packetScan) describe(name string, packet *capture.Packet, set *blocklist.Set) []byte {
	s.output = scanOutput{scanFormat: s.scanFormat, set: set, input: name, number: packet.Number, text: s.output.text}
	for _, addr := range []netip.Addr{packet.Source, packet.Destination} {
		if set.ContainsAddr(addr) {
			s.output.add(logscan.Hit{Addr: addr})
		}
	}
	s.summary = packet.AppendSummary(s.summary[:0])
	return s.output.finish(s.summary)
}

// startWriting opens the capture for --write, once. It takes its settings from the first capture that is read.
func (s *packetScan) startWriting(first *capture.Reader) (err error) {
	if s.Write == "" || s.writer != nil {
		return nil
	}
	out := s.printer.out
	if s.Write == "-" {
		s.picks.Quiet = true // Lines of text would corrupt the capture.
	} else {
		if s.file, err = os.Create(s.Write); err != nil {
			return err
		}
		out = s.file
	}
	formats := map[string]capture.Format{".pcap": capture.Pcap, ".pcapng": capture.PcapNG}
	format := formats[strings.ToLower(filepath.Ext(s.Write))]
	s.writer = capture.NewWriter(out, format, first, len(s.Inputs) > 1)
	return nil
}

func (s *packetScan) flush() error {
	err := s.printer.print(s.picks)
	if s.writer == nil || err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return s.writer.Flush() // --quiet does not cut the new capture short
}

func (s *packetScan) close() (err error) {
	if s.writer != nil {
		err = s.writer.Finish()
	}
	if s.file != nil {
		err = errors.Join(err, s.file.Close())
	}
	return err
}

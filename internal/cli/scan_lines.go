package cli

import (
	"bytes"
	"errors"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/logscan"
)

// lineScan is one core's share of the scan of a log.
type lineScan struct {
	*scanCmd
	current func() *blocklist.Set
	printer *printer
	picks   *picks
	missed  *unread
	scanner logscan.Scanner

	set       *blocklist.Set // of the last chunk
	withNames bool
	output    scanOutput // its number is right only with --line-number
	binary    error      // about the last chunk
}

func (s *lineScan) Work(chunk *input.Chunk) error {
	if set := s.current(); set != s.set {
		info := set.Info()
		s.set = set
		s.withNames = info.Domains+info.Mailboxes > 0
	}
	s.binary = nil
	if before := logscan.FirstBinary(chunk.Data); before >= 0 {
		s.binary = chunk.At(chunk.Line+int64(before), errBinary)
		if chunk.Line == 1 && before == 0 {
			return s.binary
		}
	}
	s.output = scanOutput{set: s.set, input: chunk.Name, number: chunk.Line, text: s.output.text}
	if s.printsLines() {
		s.output.scanFormat = s.scanFormat
	}
	s.selectLines(chunk.Data)
	return nil
}

// selectLines offers the lines of text. It looks only for the ends of those that have hits.
func (s *lineScan) selectLines(text []byte) {
	hits := s.scanner.Scan(text, s.set, s.withNames)
	if s.output.OnlyMatching {
		hits = logscan.Distinct(hits)
	}
	var line []byte // of the latest hit
	next := 0       // where the line after it starts
	for hit := range hits {
		if hit.At >= next {
			if line != nil {
				s.offer(line, true)
			}
			start := bytes.LastIndexByte(text[:hit.At], '\n') + 1
			s.pass(text[next:start])
			line, _, _ = bytes.Cut(text[start:], []byte("\n"))
			next = min(start+len(line)+1, len(text))
		}
		s.output.add(hit)
	}
	if line != nil {
		s.offer(line, true)
	}
	s.pass(text[next:])
}

var errBinary = errors.New("this has NUL bytes, as binary data or UTF-16 without a byte-order mark does; " +
	"give UTF-8 text, pcap or pcapng")

func (s *lineScan) Commit() error {
	s.missed.note(s.binary)
	return s.printer.print(s.picks)
}

// pass takes lines that name nothing listed. It offers them for --invert-match, or else only counts them.
func (s *lineScan) pass(text []byte) {
	if s.Invert {
		for line := range bytes.Lines(text) {
			s.offer(bytes.TrimSuffix(line, []byte("\n")), false)
		}
	} else if s.LineNumber {
		s.output.number += int64(bytes.Count(text, []byte("\n")))
	}
}

func (s *lineScan) offer(line []byte, matched bool) {
	s.picks.offer(s.output.finish(line), matched)
	s.output.number++
}

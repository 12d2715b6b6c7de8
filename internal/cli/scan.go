package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/cli/capture"
	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/cli/logscan"
	"github.com/bloomline/bloomline/internal/parse/display"
)

// maxLogLine is well above a file of CloudTrail, which is one line.
const maxLogLine = 128 << 20

type scanCmd struct {
	selection
	scanFormat
	Follow bool     `help:"Switch to the new blocklist whenever FILE is replaced."`
	Write  string   `short:"w" placeholder:"CAPTURE" help:"Write the selected packets to a new capture; - is standard output."`
	File   string   `arg:"" help:"A blocklist from bloomline compile."`
	Inputs []string `arg:"" optional:"" name:"input" help:"Logs, or pcap or pcapng captures."`
}

func (*scanCmd) Help() string {
	return `A line is selected if a listed address, domain or e-mail address stands anywhere in it, and a packet if its source or destination is listed.

Examples:

    bloomline scan bad.blf access.log.gz
    bloomline scan -o --lists bad.blf *.log | sort | uniq -c
    tail -F auth.log | bloomline scan --follow --lists bad.blf
    bloomline scan -w bad.pcap bad.blf all.pcap`
}

func (c *scanCmd) Run(e *env) error {
	if c.Lists && c.Invert {
		return errors.New("--lists has nothing to name with --invert-match")
	}
	if c.OnlyMatching && c.Invert {
		return errors.New("--only-matching has nothing to print with --invert-match")
	}
	if c.Write == "-" && c.Count {
		return errors.New("--count and --write - both need standard output")
	}
	if len(c.Inputs) == 0 {
		c.Inputs = []string{"-"}
	}
	if err := e.refuseHarm(c.Write, append([]string{c.File}, c.Inputs...)); err != nil {
		return err
	}
	current, closeFile, err := openCurrent(e, c.File, c.Follow, blocklist.Open)
	if err != nil {
		return err
	}
	defer closeFile()
	p := c.printer(e)
	packets := &packetScan{scanCmd: c, current: current, printer: p, picks: p.newPicks()}
	// As with grep, a bad input costs only its own results and the exit code. A bad output ends the run.
	failures := 0
	p.inputs.GoOn = func(err error) bool {
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "write" || errors.Is(err, errEnough) {
			return false
		}
		failures++
		e.warnf("%v", err)
		return true
	}
	err = p.inputs.EachRaw(c.Inputs, func(r *input.Reader) error {
		before := p.selected
		err := c.read(e, r, packets)
		if err == nil && c.Count && c.WithFilename && !c.Quiet {
			_, err = fmt.Fprintf(p.out, "%s:%d\n", r.Name, p.selected-before)
		}
		return err
	})
	complete := failures == 0 || errors.Is(err, errEnough)
	p.Count = p.Count && !c.WithFilename && failures < len(c.Inputs)
	err = p.finish(cmp.Or(packets.close(), err))
	if !complete && (err == nil || errors.Is(err, errNothingSelected)) {
		return errReported
	}
	return err
}

func (c *scanCmd) read(e *env, r *input.Reader, packets *packetScan) error {
	missed, p := &unread{env: e, name: r.Name}, packets.printer
	if format := capture.Sniff(&r.Reader); format != capture.None {
		return cmp.Or(packets.read(r, format, missed), missed.err())
	}
	if c.Write != "" {
		return fmt.Errorf("%s is not a pcap or pcapng capture, which --write needs", r.Name)
	}
	r.Limit = maxLogLine
	if err := r.DecodeText(); err != nil {
		return err
	}
	return cmp.Or(r.Process(func() input.Worker {
		return &lineScan{scanCmd: c, current: packets.current, printer: p, picks: p.newPicks(), missed: missed}
	}), missed.err())
}

// printable quotes a name that could pass for several, or upset a terminal.
func printable(name string) string { return display.Name(name) }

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
		s.set, s.withNames = set, info.Domains+info.Mailboxes > 0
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

var errBinary = errors.New("this has NUL bytes, as binary data or UTF-16 without a byte-order mark does; give UTF-8 text, pcap or pcapng")

func (s *lineScan) Commit() error {
	s.missed.note(s.binary)
	return s.printer.print(s.picks)
}

// pass goes by lines that name nothing listed.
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

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/cli/capture"
	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/display"
)

// maxLogLine is well above a file of CloudTrail, which is one line.
const maxLogLine = 128 << 20

type scanCmd struct {
	selection
	scanFormat
	Follow bool     `help:"Switch to the new blocklist whenever the file is replaced."`
	Write  string   `short:"w" placeholder:"CAPTURE" help:"${scan_write}"`
	File   string   `arg:"" help:"A blocklist from bloomline compile."`
	Inputs []string `arg:"" optional:"" name:"input" help:"Logs, or pcap or pcapng captures."`
}

var scanFlagHelp = kong.Vars{
	"scan_write": "Write the selected packets to a new capture file, or with - to standard output.",
}

func (*scanCmd) Help() string {
	return `A line is selected if it has a listed IP address, domain or e-mail address anywhere in it. A packet is
selected if its source or destination is listed.

Examples:

    bloomline scan bad.blf access.log.gz
    bloomline scan -o --lists bad.blf *.log | sort | uniq -c
    tail -F auth.log | bloomline scan --follow --lists bad.blf
    bloomline scan -w bad.pcap bad.blf all.pcap`
}

// checkFlags refuses flags that contradict each other.
func (c *scanCmd) checkFlags() error {
	switch {
	case c.Lists && c.Invert:
		return errors.New("--lists has nothing to name with --invert-match")
	case c.OnlyMatching && c.Invert:
		return errors.New("--only-matching has nothing to print with --invert-match")
	case c.Write == "-" && c.Count:
		return errors.New("--count and --write - both need standard output")
	}
	return nil
}

func (c *scanCmd) Run(e *env) error {
	if err := c.checkFlags(); err != nil {
		return err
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
		if isWriteError(err) || errors.Is(err, errEnough) {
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
	// There is no total if each input had its own count, or if none could be read.
	p.Count = p.Count && !c.WithFilename && failures < len(c.Inputs)
	closeErr := packets.close()
	err = p.finish(cmp.Or(closeErr, err))
	if !complete && (err == nil || errors.Is(err, errNothingSelected)) {
		return errReported
	}
	return err
}

func isWriteError(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Op == "write"
}

// read scans one input, which may be a capture or a log.
func (c *scanCmd) read(e *env, r *input.Reader, packets *packetScan) error {
	missed := &unread{env: e, name: r.Name}
	if format := capture.Sniff(&r.Reader); format != capture.None {
		if err := packets.read(r, format, missed); err != nil {
			return err
		}
		return missed.err()
	}
	if c.Write != "" {
		return fmt.Errorf("%s is not a pcap or pcapng capture, which --write needs", r.Name)
	}
	r.Limit = maxLogLine
	if err := r.DecodeText(); err != nil {
		return err
	}
	p := packets.printer
	err := r.Process(func() input.Worker {
		return &lineScan{scanCmd: c, current: packets.current, printer: p, picks: p.newPicks(), missed: missed}
	})
	if err != nil {
		return err
	}
	return missed.err()
}

// printable quotes a name that could pass for several, or upset a terminal.
func printable(name string) string { return display.Name(name) }

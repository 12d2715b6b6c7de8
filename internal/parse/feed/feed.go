// Package feed reads blocklists as their publishers ship them.
//
// [Read] takes a feed through four steps:
//
//  1. Its first lines show which format it is (formats.go).
//  2. That format's reader says of each line whether it blocks, is an exception or is
//     neither. Each named format has a file. Tables and JSON share five rules (records.go).
//  3. Entries go straight to the [Sink], unless the format can have exceptions or several
//     sets. Then they are held (held.go), and weighed at the end (exceptions.go).
//  4. A feed that makes no sense as a whole, such as one with no entries, is refused.
//
// A line that cannot be read is a [LineError], which the caller may skip. If skipping
// it could leave a wrong set, as with a damaged exception, the error is fatal instead.
package feed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Errors that a caller may act on. From ErrColumn on, they end the errors that Options can settle.
var (
	ErrNoEntries    = errors.New("no entries")
	ErrOnlyComments = fmt.Errorf("%w: it has only comments", ErrNoEntries)
	ErrNonePicked   = fmt.Errorf("%w: no row meets the conditions", ErrNoEntries)
	ErrColumn       = errors.New("choose the column")
	ErrRows         = errors.New("pick the rows")
	ErrFormat       = errors.New("choose the format")
	ErrAllowlist    = errors.New("read it as an allowlist")
	ErrEverything   = errors.New("it lists a whole address family")
)

// Sink takes a feed's entries.
type Sink interface {
	AddRange(first, last netip.Addr) error
	AddName(string) error
	ExceptName(string) error
}

// Options settle what a feed cannot say for itself.
type Options struct {
	Format           string
	Delimiter        table.Delimiter
	Columns          []string          // of a table, or keys of JSON, or a firewall's sets; "a-b" is a range
	Where            []table.Condition // that rows must meet; the caller checks them after the last feed
	Skip             func(*LineError)  // if set, it is told of each damaged line, and reading goes on
	Allow            bool              // the sink is an allowlist: if the feed has exceptions, they are its entries
	RefuseEverything bool              // fail on 0.0.0.0/0 and ::/0
}

// Report says what was read.
type Report struct {
	Format                      string
	Columns                     []string // that were taken, quoted for printing
	Missing                     []string // those of Options.Columns that the feed lacks
	Notes                       []string // what else was worked out from the data
	Entries, Exceptions, Others uint64   // the last are rules that list nothing whole
	OtherTypes                  string   // the types of the rows that were left out, with their counts
	Unpicked                    uint64   // rows that Options.Where left out
}

// LineError reports a damaged line, which Options.Skip would get past.
type LineError struct {
	Line   int64  // from 1
	Text   string // the start of the line
	Reason error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %q: %v", e.Line, e.Text, e.Reason) }

func (e *LineError) Unwrap() error { return e.Reason }

// fatal is a reason why skipping a line could leave a wrong set.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func fatalf(format string, args ...any) error { return fatal{fmt.Errorf(format, args...)} }

func isFatal(err error) bool { return errors.As(err, new(fatal)) }

// parser is the state that the readers of all formats share.
type parser struct {
	Options
	Report
	sink   Sink
	format *format
	read   func(line string) error // the format's reader
	atEnd  func() error            // and what it has to do last

	line             int64 // the number of the current line
	isIndented       bool
	holds            bool // entries wait in rules, since an exception may follow
	rules            []rule
	set              string   // the firewall's set that entries now go to
	hasFirewallRules bool     // which may block a set or allow it
	titles           []string // the lines of prose above the first entry
	hasComments      bool
	good, bad        uint64 // how many lines were read, and how many skipped
}

// Read adds the entries of a feed to sink. After an error the sink holds an
// unknown part of them.
func Read(src io.Reader, sink Sink, options Options) (Report, error) {
	p := &parser{Options: options, sink: sink, atEnd: func() error { return nil }}
	p.Missing = slices.Clone(options.Columns)
	r := &lines.Reader{Stored: true}
	r.From(src)
	err := p.nameFormat()
	if err == nil {
		err = p.readAll(r)
	}
	if err == nil {
		err = p.finish()
	}
	return p.Report, err
}

func (p *parser) finish() error {
	if err := p.atEnd(); err != nil {
		return err
	}
	if err := p.resolve(); err != nil {
		return err
	}
	return p.check()
}

func (p *parser) readAll(r *lines.Reader) error {
	if err := r.DecodeText(); err != nil {
		return err
	}
	if err := r.RefuseBinary(); err != nil {
		return fmt.Errorf("not a list: %w", err)
	}
	mayBeJSON := p.format == nil || p.format.object != nil
	if mayBeJSON && isDocument(r.Head()) {
		return p.readDocument(r)
	}
	return r.Chunks(p.readChunk)
}

func (p *parser) readChunk(c *lines.Chunk) (err error) {
	if p.read == nil {
		err = p.recognise(c)
	}
	if p.read == nil { // it is refused, or has only had comments so far
		return err
	}
	isList := p.format.name == "list"
	var text string // one copy of the remaining lines, of which readers keep parts
	p.line = c.Line - 1
	for rest := c.Data; len(rest) > 0 && err == nil; {
		p.line++
		// The commonest line of all is an address alone, and needs no more parsing than this.
		addr, n := addrtext.LeadingIPv4(rest)
		if ending := endingLength(rest[n:]); isList && n > 0 && ending > 0 {
			p.Entries++
			p.good++
			err = p.sink.AddRange(addr, addr)
			rest = rest[n+ending:]
			continue
		}
		if text == "" {
			text = string(rest)
		}
		end := cmp.Or(bytes.IndexByte(rest, '\n')+1, len(rest))
		err = p.readLine(text[len(text)-len(rest):][:end])
		rest = rest[end:]
	}
	return err
}

// endingLength returns the length of the line ending that text begins with, or 0.
func endingLength(text []byte) int {
	switch {
	case len(text) > 0 && text[0] == '\n':
		return 1
	case len(text) > 1 && text[0] == '\r' && text[1] == '\n':
		return 2
	}
	return 0
}

func (p *parser) readLine(raw string) error {
	line := trim(raw)
	p.isIndented = raw[0] == ' ' || raw[0] == '\t'
	switch {
	case p.format.name == "table":
		return p.read(raw)
	case strings.IndexByte(line, '\r') >= 0:
		return p.judge(p.line, line, fatal{lines.ErrMixedEndings})
	case isBlank(line) || isComment(line) && (p.format.live == "" || !matches(p.format.live, line)):
		return nil
	case p.format.object != nil:
		return p.read(line)
	default:
		return p.judge(p.line, line, p.read(line))
	}
}

// errSyntax is a reader's word for a line that is none of its format's.
var errSyntax = errors.New("not a whole line of that format")

// judge counts a line. If it cannot be read, it is a title, or is skipped, or gives an error.
func (p *parser) judge(number int64, line string, reason error) error {
	switch {
	case reason == nil:
		p.good++
		return nil
	case isFatal(reason):
	case p.isTitle(number, line):
		return nil
	case claimant(line) != nil && claimant(line) != p.format:
		reason = fatalf("this is %s syntax, in a feed that is read as %s", claimant(line).name, p.format.name)
	case !p.Allow && mayAllow(line):
		reason = fatalf("%w; it speaks of allowing, so it cannot be skipped", reason)
	}
	if errors.Is(reason, errSyntax) {
		reason = fmt.Errorf("read as %s: %w", p.format.name, reason)
	}
	err := &LineError{Line: number, Text: fmt.Sprintf("%.100s", line), Reason: reason}
	if isFatal(reason) {
		return fmt.Errorf("line %d: %q: %w", number, err.Text, reason)
	}
	if p.Skip == nil {
		return err
	}
	p.bad++
	p.Skip(err)
	return nil
}

// isTitle reports whether a line that cannot be read is prose above the first
// that can, or the same again where files were joined.
func (p *parser) isTitle(number int64, line string) bool {
	isAtTop := p.good+p.bad == 0 && len(p.titles) < table.MaxProse
	if isAtTop && p.format.object == nil && isProse(line) && !p.headsExceptions(line) {
		p.titles = append(p.titles, line)
		p.Notes = append(p.Notes, fmt.Sprintf("line %d, %.60q, is taken for a title", number, line))
	}
	return slices.Contains(p.titles, line)
}

// headsExceptions reports whether what seems a title could be an exception, or stand above some.
func (p *parser) headsExceptions(line string) bool {
	if p.Allow {
		return false
	}
	return isAllowTitle(strings.Trim(line, `[]:,;" `)) || isAny(strings.ToLower(firstWord(line)), "allow permit")
}

// check refuses a feed that was read to its end and makes no sense as a whole.
func (p *parser) check() error {
	switch {
	case p.Entries > 0 && p.bad > p.good:
		const problem = "%d of its %d lines cannot be read as %s, so it is more than damaged"
		return fmt.Errorf(problem, p.bad, p.bad+p.good, p.format.name)
	case !p.holds && p.Exceptions > 0 && p.Exceptions < p.Entries:
		return errors.New("some of its lines say that they allow and others do not, so it is not one allowlist")
	case p.Entries > 0:
		return nil
	case p.bad > 0:
		return fmt.Errorf("%w: every line was skipped", ErrNoEntries)
	case p.Exceptions > 0:
		return fmt.Errorf("%w, only exceptions, which let through or redirect", ErrNoEntries)
	case p.OtherTypes != "":
		const problem = "%w: URLs, digests and files cannot be listed, and the rows' types are %s"
		return fmt.Errorf(problem, ErrNoEntries, p.OtherTypes)
	case p.Unpicked > 0:
		return ErrNonePicked
	case p.Others > 0:
		const problem = "%w: read as %s, none of its %d rules is for a whole address or domain"
		return fmt.Errorf(problem, ErrNoEntries, p.format.name, p.Others)
	case len(p.titles) > 0:
		return fmt.Errorf("%w: it begins %.80q", ErrNoEntries, p.titles[0])
	case p.Report.Format == "json" && len(p.Options.Columns) > 0:
		return fmt.Errorf("%w under the key %s", ErrNoEntries, quoteAll(p.Options.Columns, " or "))
	case p.Report.Format == "" && p.hasComments:
		return ErrOnlyComments
	}
	return ErrNoEntries
}

// quoteAll quotes the first ten texts for a message, with a word such as " or " between them.
func quoteAll(texts []string, joint string) string {
	var quoted []string
	for _, text := range texts[:min(len(texts), 10)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", text))
	}
	return strings.Join(quoted, joint)
}

// Package keys turns the lines of an input into a filter's keys.
//
// An input arrives in chunks of whole lines, and each core takes a chunk at a time. It cuts the
// chunk into batches of a few hundred keys. Each core has its own Consumer, which hashes the keys
// or looks them up. The cores then commit their results in the input's order, so that output and
// errors come as if one core had done it all.
//
// A key is a whole line (lines.go) or a cell of a table (table.go). Inputs.Hashes is the consumer
// for new keys. It also refuses input whose keys would never be found again: tables taken as whole
// lines (records.go and unquoted.go), and lists of digests that were cut short (cut.go).
package keys

import (
	"errors"
	"unicode/utf8"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Consumer is one core's share of a command's work.
type Consumer interface {
	// Take works on one batch. Other consumers run at the same time.
	Take(*Batch) error
	// Commit runs alone and in the input's order, for all that was taken since the
	// last Commit. It comes before any wait for input, and after a failed Take.
	Commit() error
}

// Inputs says where keys come from.
type Inputs struct {
	Source    input.Source
	Names     []string
	Columns   []string          // a table's columns by name or number; none for whole lines
	Where     []table.Condition // the conditions that a table's rows must meet
	Delimiter table.Delimiter
	Parses    func(key []byte) bool // tells a key from a header's cell; nil if any text is a key
	OnlyRows  bool                  // leave out the comments and titles that could also be rows
	Warn      func(format string, args ...any)
	End       func() error // is called after each input's last Commit; may be nil

	// Header, if set, is given each table's header before any of its rows is committed.
	Header func(name string, header []byte) error
}

// Read hands every key of every input to consumers.
func (in Inputs) Read(newConsumer func() Consumer) error {
	err := in.Source.Each(in.Names, func(r *input.Reader) error {
		if err := in.read(r, newConsumer); err != nil {
			return err
		}
		if in.End == nil {
			return nil
		}
		return in.End()
	})
	if err != nil {
		return err
	}
	return table.CheckConditions(in.Where)
}

func (in Inputs) read(r *input.Reader, newConsumer func() Consumer) error {
	if err := r.RefuseBinary(); err != nil {
		return err
	}
	encoding := &encodingWatch{warn: in.Warn}
	if len(in.Columns) > 0 {
		return in.readColumns(r, newConsumer(), encoding)
	}
	heading := headingOf(r.Head())
	return r.Process(func() input.Worker {
		return &lineWorker{Consumer: newConsumer(), encoding: encoding, heading: heading}
	})
}

// encodingWatch warns of an input's first line that is not UTF-8. Such bytes are
// good keys, but a word saved in Windows-1252 will not match its UTF-8 spelling.
type encodingWatch struct {
	warn   func(format string, args ...any)
	warned bool // only Commit uses it, so it needs no lock
}

// look warns of the chunk's first line that is not UTF-8. It fails instead if that line is the
// start of compressed data, as after `cat a.txt b.gz`.
func (w *encodingWatch) look(c *input.Chunk) error {
	if w.warned || utf8.Valid(c.Data) {
		return nil
	}
	for number, line := range c.Lines() {
		if utf8.Valid(line) {
			continue
		}
		if input.BeginsArchive(line) {
			return c.At(number, errJoinedArchive)
		}
		w.warned = true
		w.warn("%s:%d: the line is not UTF-8; keys are compared byte for byte, "+
			"so convert the file if it is text in another encoding", c.Name, number)
		break
	}
	return nil
}

var errJoinedArchive = errors.New("compressed data follows the text here; give each file as an input of its own")

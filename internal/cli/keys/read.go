// Package keys turns the lines of an input into a filter's keys.
package keys

import (
	"errors"
	"unicode/utf8"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Consumer is one core's share of a command's work.
type Consumer interface {
	// Take runs beside other consumers.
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
	Where     []table.Condition // that a table's rows must meet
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
		if err := in.read(r, newConsumer); err != nil || in.End == nil {
			return err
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
	warned bool
}

// look fails if that line is the start of an archive, as after `cat a.txt b.gz`.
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

type lineWorker struct {
	Consumer
	encoding *encodingWatch
	heading  string
	suspect  *input.Chunk // the last chunk, if it is not UTF-8
	batch    Batch
	ends     [BatchSize]uint32
	keys     [BatchSize][]byte
}

func (w *lineWorker) Commit() error {
	if w.suspect != nil {
		if err := w.encoding.look(w.suspect); err != nil {
			return err
		}
	}
	return w.Consumer.Commit()
}

func (w *lineWorker) Work(c *input.Chunk) error {
	allPlain, wasPlain := true, true // the first line of a batch may begin in the bytes of the last
	defer func() {
		if w.suspect = nil; !allPlain && !utf8.Valid(c.Data) {
			w.suspect = c
		}
	}()
	for start, at := 0, 0; start < len(c.Data); {
		n, next, plain := lines.Ends(w.ends[:], c.Data, at)
		if at = next; n == 0 { // the input ends without an LF
			w.ends[0], n = uint32(len(c.Data)), 1
		}
		w.batch = Batch{Name: c.Name, chunk: c, heading: w.heading, isFirst: c.Line <= searchedLines && start == 0}
		w.batch.unterminated = int(w.ends[n-1]) == len(c.Data)
		if !plain || !wasPlain || !w.cutPlain(c.Data, uint32(start), w.ends[:n]) {
			w.cut(c.Data, start, w.ends[:n])
		}
		allPlain, wasPlain = allPlain && plain, plain
		if start = int(w.ends[n-1]) + 1; len(w.batch.Keys) > 0 {
			if err := w.Take(&w.batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// cut makes the batch's keys of the lines from start on.
func (w *lineWorker) cut(data []byte, start int, ends []uint32) {
	n := 0
	for _, end := range ends {
		key := data[start:end]
		if start = int(end) + 1; len(key) > 0 && key[len(key)-1] == '\r' {
			key = key[:len(key)-1]
		}
		if len(key) == 0 || !lines.IsPlain(key[0]) || !lines.IsPlain(key[len(key)-1]) {
			line := key
			if key = lines.Trim(line); len(key) == 0 {
				continue
			}
			w.batch.Trimmed = w.batch.Trimmed || len(key) < len(line)
		}
		w.keys[n%BatchSize] = key
		n++
	}
	w.batch.Keys, w.batch.dense = w.keys[:n], n == len(ends)
}

// cutPlain is cut for lines that need no trimming. It fails if one is empty.
func (w *lineWorker) cutPlain(data []byte, start uint32, ends []uint32) bool {
	keys := w.keys[:len(ends)]
	for i, end := range ends {
		if end == start {
			return false
		}
		keys[i], start = data[start:end], end+1
	}
	w.batch.Keys, w.batch.dense = keys, true
	return true
}

package lines

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
)

// MaxLine is the longest line accepted by default, in bytes, not counting its ending.
const MaxLine = 1 << 20

// chunkSize is small enough for a chunk, and what is made from it, to stay in a core's own cache.
const chunkSize = 512 << 10

// ErrLongLine reports a line that is over the limit. In a message, the limit follows these words.
var ErrLongLine = errors.New("the line is longer than")

var newline = []byte("\n")

// Chunk is a run of whole lines.
type Chunk struct {
	Name string // of the input
	Line int64  // number of the first line, from 1
	Data []byte // ends in LF, unless the input ends without one
}

// Lines yields each line with its number. A line has lost its LF but keeps a CR.
func (c *Chunk) Lines() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		for number, rest := c.Line, c.Data; len(rest) > 0; number++ {
			line := rest
			if end := bytes.IndexByte(rest, '\n'); end >= 0 {
				line, rest = rest[:end], rest[end+1:]
			} else {
				rest = nil
			}
			if !yield(number, line) {
				return
			}
		}
	}
}

// RawLines is Lines, except that each line keeps its LF.
func (c *Chunk) RawLines() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		number := c.Line
		for line := range bytes.Lines(c.Data) {
			if !yield(number, line) {
				return
			}
			number++
		}
	}
}

// placed is an error that already says where in the input it arose.
type placed struct{ error }

func (p placed) Unwrap() error { return p.error }

// At puts the input's name and a line number before err, unless it is nil or has them.
// Line 0 stands for the whole input.
func (c *Chunk) At(line int64, err error) error {
	_, hasPlace := errors.AsType[placed](err)
	switch {
	case hasPlace || err == nil:
		return err
	case line == 0:
		return placed{fmt.Errorf("%s: %w", cmp.Or(c.Name, "the input"), err)}
	case c.Name == "":
		return placed{fmt.Errorf("line %d: %w", line, err)}
	}
	return placed{fmt.Errorf("%s:%d: %w", c.Name, line, err)}
}

// Chunks calls visit with each chunk in turn, which is valid until visit returns.
func (r *Reader) Chunks(visit func(*Chunk) error) error {
	var chunk Chunk
	for {
		err := r.Next(&chunk)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(&chunk); err != nil {
			return err
		}
	}
}

// Next fills c, reusing its memory. It returns io.EOF after the last chunk.
func (r *Reader) Next(c *Chunk) error {
	limit := max(r.Limit, MaxLine)
	buf := append(c.Data[:0], r.partial...)
	end := 0 // of the last whole line in buf
	for end == 0 && r.err == nil && len(buf) <= limit+len("\r") {
		start := len(buf)
		buf = r.fill(buf)
		if i := bytes.LastIndexByte(buf[start:], '\n'); i >= 0 {
			end = start + i + 1
		}
	}
	if errors.Is(r.err, io.EOF) {
		end = len(buf)
	}
	*c = Chunk{Name: r.Name, Line: r.lines + 1, Data: buf[:end]}
	if r.raw && c.Line == 1 && endsInCR(buf) {
		return c.At(1, errors.New(`the lines end in a bare CR; convert them first, as with tr '\r' '\n'`))
	}
	// One read is shorter than MaxLine, so only the first line can be too long.
	first, _, _ := bytes.Cut(buf, newline)
	if len(bytes.TrimSuffix(first, []byte("\r"))) > limit {
		return c.At(c.Line, fmt.Errorf("%w %d MiB", ErrLongLine, limit>>20))
	}
	if end == 0 && errors.Is(r.err, io.EOF) {
		return io.EOF
	}
	if end == 0 {
		return r.Named(r.err)
	}
	r.partial = append(r.partial[:0], buf[end:]...)
	r.lines += int64(bytes.Count(c.Data, newline))
	return nil
}

// fill appends up to chunkSize bytes. From a pipe it takes only what has arrived.
func (r *Reader) fill(buf []byte) []byte {
	const slack = 4 << 10 // With this, the buffer rarely has to grow for the next chunk's partial line.
	limit := len(buf) + chunkSize
	if cap(buf) < limit {
		// A line that is longer than a chunk doubles the buffer, which leaves less garbage than append would.
		buf = append(make([]byte, 0, max(limit+slack, 2*len(buf))), buf...)
	}
	for {
		var n int
		n, r.err = r.Read(buf[len(buf):limit])
		buf = buf[:len(buf)+n]
		if r.err != nil || !r.Stored || len(buf) == limit {
			return buf
		}
	}
}

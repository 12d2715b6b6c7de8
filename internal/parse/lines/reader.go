// Package lines decodes an input to UTF-8 text, and cuts it into chunks of whole
// lines. It never waits for a byte that it does not need, since the input may be
// a slow pipe whose lines should be answered as they come.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/text/encoding/unicode"
)

const (
	bufferSize = 32 << 10
	mark       = "\ufeff" // the byte-order mark
)

// Reader is one input.
type Reader struct {
	Buffer *bufio.Reader
	Name   string // for messages; it may be empty
	Limit  int    // the longest line in bytes, if that is to be more than MaxLine
	Stored bool   // Chunks may be filled completely, because reads do not block or nobody awaits the results.

	raw     bool   // RefuseEncoded was called, so lines that end in CR alone are an error
	lines   int64  // how many have been handed out
	partial []byte // the start of the next line
	err     error  // a read's error, which is returned after the lines before it
}

// From makes r read from src from now on. That may be a decoder that itself reads the old r.Buffer.
func (r *Reader) From(src io.Reader) {
	r.Buffer = bufio.NewReaderSize(&stickyReader{src: src}, bufferSize)
}

func (r *Reader) Read(p []byte) (int, error) { return r.Buffer.Read(p) }

// stickyReader repeats its first error. Without it a look at the first bytes could use
// an error up, because bufio reports each only once, as a terminal does its end of input.
type stickyReader struct {
	src io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.src.Read(p)
	}
	return n, s.err
}

// Begins reports whether r's unread bytes begin with one of the magic numbers,
// in which "?" stands for any byte.
func (r *Reader) Begins(magics ...string) bool {
	return slices.ContainsFunc(magics, func(magic string) bool {
		for i := range len(magic) {
			head, err := r.Buffer.Peek(i + 1)
			if err != nil || head[i] != magic[i] && magic[i] != '?' {
				return false
			}
		}
		return true
	})
}

// Head returns the first unread bytes without consuming them: as many as have
// arrived by the end of the first line, up to 32 KiB.
func (r *Reader) Head() []byte {
	want := 1
	if r.Stored {
		want = bufferSize
	}
	for {
		_, err := r.Buffer.Peek(want) // The next read reports any error again.
		head, _ := r.Buffer.Peek(r.Buffer.Buffered())
		if err != nil || bytes.Contains(head, newline) {
			return head
		}
		want = len(head) + 1
	}
}

func (r *Reader) isUTF16() bool { return r.Begins("\xff\xfe", "\xfe\xff") }

func (r *Reader) isUTF32() bool { return r.Begins("\xff\xfe\x00\x00", "\x00\x00\xfe\xff") }

// endsInCR reports whether the lines end in CR alone, as spreadsheets on a Mac can still write them.
func endsInCR(head []byte) bool {
	return !bytes.Contains(head, newline) && bytes.Contains(bytes.TrimRight(head, "\r"), []byte("\r"))
}

// DecodeText makes the rest of r UTF-8 without a byte-order mark, in lines that
// end in LF or CRLF. Bytes that are not valid UTF-8 pass through.
func (r *Reader) DecodeText() error {
	switch {
	case r.Begins(mark):
		_, _ = r.Buffer.Discard(len(mark)) // Begins has buffered these bytes.
	case r.isUTF32():
		return r.Named(errors.New("this is UTF-32 text; save it as UTF-8"))
	case r.isUTF16():
		r.From(unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r.Buffer))
	}
	if endsInCR(r.Head()) {
		r.From(crLines{r.Buffer})
	}
	return nil
}

// crLines turns each CR into an LF.
type crLines struct{ src io.Reader }

func (c crLines) Read(p []byte) (int, error) {
	n, err := c.src.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), newline))
	return n, err
}

// RefuseEncoded replaces DecodeText for a caller that must print exactly the bytes that
// it read. Input that DecodeText would convert makes it, or the first Next, fail.
func (r *Reader) RefuseEncoded() error {
	// Real UTF-16 and UTF-32 have a NUL in each line ending. Without one, the mark is just two odd bytes.
	if (r.isUTF16() || r.isUTF32()) && bytes.IndexByte(r.Head(), 0) >= 0 {
		return r.Named(errors.New("this is UTF-16 or UTF-32 text; convert it to UTF-8 first, as with iconv"))
	}
	r.raw = true
	return nil
}

// ErrMixedEndings reports a CR within a line.
var ErrMixedEndings = errors.New(`some lines end in CR alone and some in LF; pipe it through tr '\r' '\n'`)

// RefuseBinary returns an error if the first line of decoded text has a NUL or a stray CR.
// Such lines would run together, or include bytes that are not part of them.
func (r *Reader) RefuseBinary() error {
	first, _, _ := bytes.Cut(bytes.TrimLeft(r.Head(), "\r\n"), newline)
	switch {
	case bytes.IndexByte(first, 0) >= 0:
		return r.Named(errors.New(
			"this has NUL bytes, as an archive or UTF-16 without a byte-order mark does; give UTF-8 text"))
	case bytes.IndexByte(bytes.TrimSpace(first), '\r') >= 0:
		return r.Named(ErrMixedEndings)
	}
	return nil
}

// Named puts the input's name before an error, unless the error names a file already.
func (r *Reader) Named(err error) error {
	if _, hasPath := errors.AsType[*fs.PathError](err); hasPath || err == nil || r.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", r.Name, err)
}

// Unmarked drops the byte-order mark that `cat a.txt b.txt` leaves inside a stream.
func Unmarked(line []byte) []byte { return bytes.TrimPrefix(line, []byte(mark)) }

// Content drops what an editor puts around a line: a byte-order mark, and its ending.
func Content(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(Unmarked(line), newline), []byte("\r"))
}

// Trim drops a line's byte-order mark, and the white space around it.
func Trim(line []byte) []byte { return bytes.TrimSpace(Unmarked(line)) }

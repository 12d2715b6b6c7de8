// Package resp reads commands and writes replies in Redis's protocol, RESP, versions 2 and 3.
//
// A command is an array of strings, each with its length before it. "ECHO hi" is sent as
//
//	*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\n
//
// A line that does not start with "*" is an inline command, whose words are separated by blanks.
package resp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Limits bounds one command.
type Limits struct {
	Arguments     int
	ArgumentBytes int
	CommandBytes  int // as sent, framing included
}

// ProtocolError reports input after which the start of the next command cannot be found.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// ErrHTTP reports a peer that speaks HTTP.
var ErrHTTP = errors.New("the peer speaks HTTP")

const (
	firstBuffer = 4 << 10  // the size of a new input buffer
	busyBuffer  = 64 << 10 // the size to which a pipelining client's buffer grows
	keptBuffer  = 2 << 20  // A larger buffer is dropped once its command is done.
	keptArgs    = 16 << 10 // So is a longer list of arguments.
	maxDigits   = 18       // A length of so many digits cannot overflow an int64.
	shortestArg = len("$0\r\n\r\n")
)

// span is where an argument lies. It counts from the start of the command, because Fill may move that.
type span struct{ from, to int32 }

// Reader splits a stream into commands without copying them. Parsing and reading
// are separate calls, so the caller can treat all that has arrived as one batch.
// Memory follows the bytes received, never the lengths that they announce.
type Reader struct {
	Limits Limits // may change between commands

	src   io.Reader
	buf   []byte
	start int // of the current command in buf

	// Progress in the current command, kept so that no byte is parsed twice.
	parsed  int // bytes
	missing int // arguments still to come
	spans   []span

	args [][]byte
}

// NewReader returns a Reader of src.
func NewReader(src io.Reader, limits Limits) *Reader {
	return &Reader{Limits: limits, src: src, buf: make([]byte, 0, firstBuffer)}
}

// nextSize returns the size of the buffer that Fill will use.
func (r *Reader) nextSize() int {
	size := cap(r.buf)
	unparsed := len(r.buf) - r.start
	switch {
	case unparsed == size: // One command fills the buffer.
		return 2 * size
	case len(r.buf) == size && size < busyBuffer: // The last read may have left more behind.
		return 2 * size
	case size > keptBuffer && unparsed < busyBuffer && r.start > 0: // A long command is over.
		return busyBuffer
	default:
		return size
	}
}

// Memory returns the bytes that the reader will hold once it has filled its
// buffer and parsed the current command's part of it.
func (r *Reader) Memory() int {
	const spanSize, argSize = 8, 24
	size := r.nextSize()
	coming := min(len(r.spans)+r.missing, size/shortestArg)
	return size + spanSize*max(cap(r.spans), coming) + argSize*max(cap(r.args), coming)
}

// Shrink frees what is only kept for speed. Like Fill, it invalidates the arguments.
func (r *Reader) Shrink() {
	rest := r.buf[r.start:]
	if size := max(firstBuffer, 2*len(rest)); size < cap(r.buf) {
		r.move(rest, size)
		r.start = 0
	}
	r.args = nil
	if r.missing == 0 {
		r.spans = nil
	} else if 2*len(r.spans) < cap(r.spans) {
		r.spans = slices.Clone(r.spans)
	}
}

// Fill waits for more input. It invalidates the arguments returned so far.
func (r *Reader) Fill() error {
	rest := r.buf[r.start:]
	if size := r.nextSize(); size != cap(r.buf) {
		r.move(rest, size)
	} else if r.start > 0 {
		r.buf = r.buf[:copy(r.buf, rest)]
	}
	r.start = 0
	n, err := r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
	if n > 0 {
		return nil
	}
	return err
}

func (r *Reader) move(rest []byte, size int) {
	r.buf = append(make([]byte, 0, size), rest...)
	r.args = nil // They would keep the old buffer alive.
}

// Next returns the next command, or nil if it needs Fill first. The slice lasts
// until the next call, and the bytes of the arguments until Fill.
func (r *Reader) Next() ([][]byte, error) {
	if r.parsed == 0 && r.parseWhole() {
		return r.args, nil
	}
	for r.start < len(r.buf) {
		parse := r.parseArray
		if r.buf[r.start] != '*' {
			parse = r.parseInline
		}
		if done, err := parse(r.buf[r.start:]); !done {
			return nil, err
		}
		r.start += r.parsed
		r.parsed = 0
		if len(r.args) > 0 {
			return r.args, nil
		}
	}
	if r.missing == 0 && max(cap(r.args), cap(r.spans)) > keptArgs {
		r.args, r.spans = nil, nil
	}
	return nil, nil
}

// parseWhole is the fast path, for a well-formed command that has arrived in full and has no
// more arguments than an earlier one. For anything else it returns false, and parseArray takes over.
func (r *Reader) parseWhole() bool {
	in := r.buf[r.start:]
	if len(in) == 0 || in[0] != '*' || r.Limits.ArgumentBytes < maxShortArg {
		return false
	}
	count, at := parseLength(in)
	if at <= 0 || count == 0 || count > int64(min(r.Limits.Arguments, cap(r.args))) {
		return false
	}
	args := r.args[:count]
	missing := args
	for {
		missing, at = parseShort(missing, in, at)
		if len(missing) == 0 {
			break
		}
		// This argument is too long for parseShort, or is not all there.
		size, width := parseLength(in[at:])
		if width <= 0 || in[at] != '$' || size > int64(min(r.Limits.ArgumentBytes, len(in)-at-width-2)) {
			return false
		}
		end := at + width + int(size)
		if string(in[end:end+2]) != "\r\n" {
			return false
		}
		missing[0] = in[at+width : end : end]
		missing = missing[1:]
		at = end + 2
	}
	if at > r.Limits.CommandBytes {
		return false
	}
	r.args = args
	r.start += at
	return true
}

// maxShortArg is the longest argument that parseShort takes.
const maxShortArg = 99

// parseShort fills args for as long as their lengths have one digit or two. It returns the
// args that it did not fill, and where it stopped in the input. It calls nothing, so all
// that it needs stays in registers.
//
// It checks the first four bytes of a line such as "$17\r\n" at once. An XOR with "$00\r"
// leaves 0 in each byte that is right, and its value in each digit: here 0, 1, 7, 0. A byte
// was a digit if that value is below 16, and still is with 6 added.
func parseShort(args [][]byte, in []byte, at int) (missing [][]byte, next int) {
	const (
		twoDigits = '$' | '0'<<8 | '0'<<16 | '\r'<<24
		oneDigit  = '$' | '0'<<8 | '\r'<<16 | '\n'<<24
		crlf      = '\r' | '\n'<<8
	)
	for i := range args {
		if at+shortestArg > len(in) {
			return args[i:], at
		}
		head := (*[shortestArg]byte)(in[at:])
		word := binary.LittleEndian.Uint32(head[:])
		var from, end int
		if x := word ^ twoDigits; (x|(x+0x00060600))&0xfff0f0ff == 0 && head[4] == '\n' {
			from = at + 5
			end = from + int(x>>8&0xf)*10 + int(x>>16)
		} else if x := word ^ oneDigit; (x|(x+0x00000600))&0xfffff0ff == 0 {
			from = at + 4
			end = from + int(x>>8)
		} else {
			return args[i:], at
		}
		if end+2 > len(in) || binary.LittleEndian.Uint16(in[end:end+2]) != crlf {
			return args[i:], at
		}
		args[i] = in[from:end:end]
		at = end + 2
	}
	return nil, at
}

// parseArray parses as much of a command as has arrived, and goes on from there when it is called again.
func (r *Reader) parseArray(in []byte) (done bool, err error) {
	if r.parsed == 0 {
		count, width := parseLength(in)
		switch {
		case width == 0:
			return false, nil
		case width < 0:
			return false, ProtocolError("invalid multibulk length")
		case count > int64(r.Limits.Arguments):
			return false, tooManyArguments(r.Limits)
		}
		r.parsed = width
		r.missing = int(count)
		r.spans = r.spans[:0]
	}
	for ; r.missing > 0; r.missing-- {
		rest := in[r.parsed:]
		if len(rest) == 0 {
			return false, nil
		}
		if rest[0] != '$' {
			return false, ProtocolError(fmt.Sprintf("expected '$', got %q", rest[0]))
		}
		size, width := parseLength(rest)
		switch {
		case width == 0:
			return false, nil
		case width < 0:
			return false, ProtocolError("invalid bulk length")
		case size > int64(r.Limits.ArgumentBytes):
			return false, ProtocolError(fmt.Sprintf("an argument is longer than %d bytes", r.Limits.ArgumentBytes))
		}
		from := r.parsed + width
		to := from + int(size)
		switch {
		case to+2 > r.Limits.CommandBytes:
			return false, ProtocolError(fmt.Sprintf("a command is longer than %d bytes", r.Limits.CommandBytes))
		case to+2 > len(in):
			return false, nil
		case in[to] != '\r' || in[to+1] != '\n':
			return false, ProtocolError("an argument does not end where its length says")
		}
		r.spans = append(r.spans, span{int32(from), int32(to)})
		r.parsed = to + 2
	}
	r.args = r.args[:0]
	for _, s := range r.spans {
		r.args = append(r.args, in[s.from:s.to:s.to])
	}
	return true, nil
}

// parseLength reads a line such as "$12\r\n". Its width is 0 while the line is
// incomplete, and negative if it is malformed.
func parseLength(in []byte) (length int64, width int) {
	end := 1
	for ; end < len(in) && end <= maxDigits && in[end]-'0' <= 9; end++ {
		length = length*10 + int64(in[end]-'0')
	}
	switch {
	case end >= len(in):
		return 0, 0
	case end == 1 || in[end] != '\r':
		return 0, -1
	case end+1 == len(in):
		return 0, 0
	case in[end+1] != '\n':
		return 0, -1
	}
	return length, end + 2
}

func (r *Reader) parseInline(in []byte) (done bool, err error) {
	limit := min(maxInline, r.Limits.ArgumentBytes, r.Limits.CommandBytes)
	end := bytes.IndexByte(in[r.parsed:min(len(in), limit)], '\n')
	if end < 0 {
		if len(in) >= limit {
			return false, ProtocolError(fmt.Sprintf("an inline command is longer than %d bytes", limit))
		}
		r.parsed = len(in)
		return false, nil
	}
	r.parsed += end + 1
	line := in[:r.parsed]
	if httpLine.Match(line) {
		return false, ErrHTTP
	}
	if r.args, err = splitInline(r.args[:0], line); err != nil {
		return false, err
	}
	if len(r.args) > r.Limits.Arguments {
		return false, tooManyArguments(r.Limits)
	}
	return true, nil
}

func tooManyArguments(limits Limits) error {
	return ProtocolError(fmt.Sprintf("a command has more than %d arguments", limits.Arguments))
}

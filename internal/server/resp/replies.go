package resp

import (
	"io"
	"slices"
	"strconv"
	"strings"
)

// Replies gathers replies in memory. The zero value speaks RESP2.
type Replies struct {
	RESP3 bool
	buf   []byte
}

// Len returns the bytes gathered.
func (r *Replies) Len() int { return len(r.buf) }

// Memory returns the bytes held.
func (r *Replies) Memory() int { return cap(r.buf) }

// Shrink frees what is only kept for speed.
func (r *Replies) Shrink() { r.buf = append([]byte(nil), r.buf...) }

// Truncate takes back all but the first n bytes.
func (r *Replies) Truncate(n int) { r.buf = r.buf[:n] }

// ErrorAt reports whether the reply that begins at an offset is an error.
func (r *Replies) ErrorAt(start int) bool { return start < len(r.buf) && r.buf[start] == '-' }

// Offer passes what has been gathered to a write that may take only some, and keeps the rest.
func (r *Replies) Offer(write func([]byte) int) (taken int) {
	taken = write(r.buf)
	r.buf = r.buf[:copy(r.buf, r.buf[taken:])]
	return taken
}

// Flush writes what has been gathered, and forgets it.
func (r *Replies) Flush(w io.Writer) error {
	if len(r.buf) == 0 {
		return nil
	}
	_, err := w.Write(r.buf)
	r.buf = r.buf[:0]
	if cap(r.buf) > keptBuffer {
		r.buf = nil
	}
	return err
}

// Status adds a one-line reply such as OK.
func (r *Replies) Status(text string) { r.line('+', text) }

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// Error adds an error. Line breaks become spaces, so that text quoted from a
// client cannot pose as a further reply.
func (r *Replies) Error(text string) { r.line('-', lineBreaks.Replace(text)) }

func (r *Replies) line(kind byte, text string) {
	r.buf = append(r.buf, kind)
	r.buf = append(r.buf, text...)
	r.buf = append(r.buf, "\r\n"...)
}

// Int adds an integer.
func (r *Replies) Int(n int64) { r.number(':', n) }

// Bulk adds a string of any bytes.
func (r *Replies) Bulk(text string) {
	r.number('$', int64(len(text)))
	r.buf = append(r.buf, text...)
	r.buf = append(r.buf, "\r\n"...)
}

var (
	integers = [2][4]byte{{':', '0', '\r', '\n'}, {':', '1', '\r', '\n'}}
	booleans = [2][4]byte{{'#', 'f', '\r', '\n'}, {'#', 't', '\r', '\n'}}
)

// Bools adds one reply for each value: a boolean in RESP3, else 1 or 0.
func (r *Replies) Bools(values []bool) {
	replies := &integers
	if r.RESP3 {
		replies = &booleans
	}
	start := len(r.buf)
	if start+4*len(values) > cap(r.buf) {
		r.buf = slices.Grow(r.buf, 4*len(values))
	}
	r.buf = r.buf[:start+4*len(values)]
	added := r.buf[start:]
	for i, value := range values {
		which := 0
		if value { // This compiles without a branch, which would often be mispredicted.
			which = 1
		}
		*(*[4]byte)(added[4*i:]) = replies[which]
	}
}

// Null adds the absent value.
func (r *Replies) Null() {
	if r.RESP3 {
		r.buf = append(r.buf, "_\r\n"...)
	} else {
		r.number('$', -1)
	}
}

// Array announces n replies.
func (r *Replies) Array(n int) { r.number('*', int64(n)) }

// Map announces n pairs of replies, which RESP2 sends as a flat array.
func (r *Replies) Map(n int) {
	if r.RESP3 {
		r.number('%', int64(n))
	} else {
		r.Array(2 * n)
	}
}

func (r *Replies) number(kind byte, n int64) {
	// As separate statements, this would be too long to inline.
	r.buf = append(strconv.AppendInt(append(r.buf, kind), n, 10), "\r\n"...)
}

package file

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/mem"
)

// Write writes a sealed file. The checksum is of the bytes as they are written, so atomic
// adds may go on meanwhile. owners are the regions that hold the sections. If one is closed
// or overwritten meanwhile, Write fails and leaves out the trailer.
func Write(w io.Writer, h Header, sections [][]byte, owners ...*mem.Region) (int64, error) {
	sizes := make([]uint64, len(sections))
	for i, section := range sections {
		sizes[i] = uint64(len(section))
	}
	return Stream(w, h, sizes, func(i int, w io.Writer) error {
		_, err := w.Write(sections[i])
		return err
	}, owners...)
}

// Stream is Write for sections that are not in memory: fill writes each in turn.
func Stream(
	w io.Writer, h Header, sizes []uint64, fill func(section int, w io.Writer) error, owners ...*mem.Region,
) (int64, error) {
	prefix, err := encodePrefix(h, sizes)
	if err != nil {
		return 0, err
	}
	body := aligned(uint64(len(prefix)))
	for _, size := range sizes {
		body += aligned(size)
	}
	out := &pieceWriter{w: w, piece: make([]byte, 0, min(body, pieceSize))}
	err = mem.Guard(func() error {
		_, _ = out.Write(prefix) // out keeps its error
		for i, size := range sizes {
			start := out.pad()
			if err := fill(i, out); err != nil {
				return err
			}
			if out.err == nil && out.taken-start != size {
				return fmt.Errorf("%w: a section of %d bytes was given %d", ErrMalformed, size, out.taken-start)
			}
		}
		out.pad()
		out.flush()
		return out.err
	})
	for _, owner := range owners {
		if ended := Intact(owner); ended != nil {
			err = ended
		}
	}
	if err != nil {
		return out.written, err
	}
	n, err := w.Write(le.AppendUint64(nil, xxh3.Hash(out.sums)))
	return out.written + int64(n), err
}

// pieceWriter copies its input into pieces, and hashes each piece as it writes it.
type pieceWriter struct {
	w       io.Writer
	piece   []byte // the piece being filled
	sums    []byte // the hashes of the finished pieces
	taken   uint64 // bytes received
	written int64  // bytes passed on to w
	err     error  // the first error of w
}

func (p *pieceWriter) Write(b []byte) (int, error) {
	before := p.taken
	for len(b) > 0 && p.err == nil {
		n := mem.Snapshot(p.piece[len(p.piece):cap(p.piece)], b)
		p.piece = p.piece[:len(p.piece)+n]
		p.taken += uint64(n)
		b = b[n:]
		if len(p.piece) == cap(p.piece) {
			p.flush()
		}
	}
	return int(p.taken - before), p.err
}

// pad writes zeros up to the start of the next section, and returns that offset.
func (p *pieceWriter) pad() uint64 {
	var zeros [alignment]byte
	_, _ = p.Write(zeros[:aligned(p.taken)-p.taken])
	return p.taken
}

func (p *pieceWriter) flush() {
	if len(p.piece) == 0 || p.err != nil {
		return
	}
	p.sums = le.AppendUint64(p.sums, xxh3.Hash(p.piece))
	var n int
	n, p.err = p.w.Write(p.piece)
	p.written += int64(n)
	p.piece = p.piece[:0]
}

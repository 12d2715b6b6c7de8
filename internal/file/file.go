package file

import (
	"fmt"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/mem"
)

// File is a whole file in memory, mapped or copied.
type File struct {
	Header
	Sections [][]byte
	Region   *mem.Region
	// Live says that shared writers had the file open, or died with it open,
	// so that its data had no checksum to verify.
	Live bool

	prefix   []byte // the header and the table, as they were parsed
	checksum uint64 // the trailer of a mapped file, when it was opened
}

// fileIn returns the file that has this layout, and whose bytes are in region.
func (l layout) fileIn(region *mem.Region) *File {
	f := &File{Header: l.Header, Region: region, prefix: l.prefix}
	offset := aligned(uint64(len(l.prefix)))
	for _, size := range l.sizes {
		f.Sections = append(f.Sections, region.Bytes()[offset:offset+size:offset+size])
		offset += aligned(size)
	}
	return f
}

// Expect returns ErrKind unless the file is of this kind.
func (f *File) Expect(kind Kind) error {
	if f.Kind != kind {
		return fmt.Errorf("%w: it holds a %s, not a %s", ErrKind, f.Kind, kind)
	}
	return nil
}

// Intact returns nil if all answers taken from a region so far came from its own bits. Otherwise
// it returns ErrClosed, or ErrOverwritten if a mapped file was truncated or overwritten.
func Intact(r *mem.Region) error {
	if !r.Closed() {
		return nil
	}
	if r.IsFile() && r.Abandon() {
		return ErrOverwritten
	}
	return ErrClosed
}

// Intact is the function Intact with one more check, of the trailer. That catches an
// overwrite that left the header as it was. A nil File counts as closed.
func (f *File) Intact() error {
	if f == nil {
		return ErrClosed
	}
	// Shared writers change a plain filter's trailer. Any other changes only with an overwrite.
	if f.Kind != Filter && f.Region.IsFile() && f.trailer() != f.checksum {
		f.Region.Abandon()
	}
	return Intact(f.Region)
}

// trailer returns the trailer as it is now, or zero if it has been cut off.
func (f *File) trailer() uint64 {
	var stored [1]uint64
	_ = mem.Guard(func() error {
		stored[0] = atomic.LoadUint64(trailerOf(f.Region))
		return nil
	})
	return le.Uint64(mem.Bytes(stored[:]))
}

func (f *File) body() []byte { return f.Region.Bytes()[:len(f.Region.Bytes())-trailerSize] }

func trailerOf(r *mem.Region) *uint64 {
	return &mem.View[uint64](r.Bytes()[len(r.Bytes())-trailerSize:])[0]
}

// verify checks the data against the trailer's value.
func (f *File) verify(trailer uint64) error {
	f.Live = trailer == liveMark
	if f.Live {
		return nil
	}
	sum, err := checksum(f.body())
	switch {
	case f.Region.Closed():
		return Intact(f.Region)
	case err == nil && sum != trailer:
		return fmt.Errorf("%w of the data", ErrChecksum)
	}
	return err
}

package file

import (
	"bytes"

	"github.com/bloomline/bloomline/internal/mem"
)

// Borrow returns the file that is the whole of data, which must not change.
func Borrow(data []byte, opts ...Option) (*File, error) {
	l, err := parseLayout(data)
	if err != nil {
		return nil, err
	}
	if err := l.checkSize(uint64(len(data))); err != nil {
		return nil, err
	}
	f := l.fileIn(mem.Borrow(data))
	if len(opts) > 0 && Collect(opts).SkipVerify { // Collect allocates, even for no options
		return f, nil
	}
	if err := f.verify(le.Uint64(data[l.size-trailerSize:])); err != nil {
		return nil, err
	}
	return f, nil
}

// Copy is Borrow into private, aligned memory, which the caller may change.
func Copy(data []byte, opts ...Option) (*File, error) {
	borrowed, err := Borrow(data, opts...)
	if err != nil {
		return nil, err
	}
	l, err := parseLayout(bytes.Clone(borrowed.prefix))
	if err != nil {
		return nil, err
	}
	region, err := mem.Alloc(l.size)
	if err != nil {
		return nil, err
	}
	mem.Snapshot(region.Bytes(), data)
	return l.fileIn(region), nil
}

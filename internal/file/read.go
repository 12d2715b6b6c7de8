package file

import (
	"bytes"
	"io"

	"github.com/bloomline/bloomline/internal/mem"
)

// A stream's length is unknown, so a forged header could make us allocate any amount. For a
// file larger than trustedSize, we first wait until 1/proofShare of it has really arrived.
const (
	trustedSize = 64 << 10
	proofShare  = 32
)

// Read reads and verifies one file from a stream, and not a byte more. The
// result is in private memory, which the caller may change.
func Read(r io.Reader) (*File, error) {
	l, err := readLayout(r)
	if err != nil {
		return nil, err
	}
	arrived := bytes.NewBuffer(bytes.Clone(l.prefix))
	if l.size > trustedSize {
		proof := int64(l.size-uint64(len(l.prefix))) / proofShare
		if _, err := io.CopyN(arrived, r, proof); err != nil {
			return nil, readError(err)
		}
	}
	region, err := readAll(io.MultiReader(arrived, r), l.size)
	if err != nil {
		return nil, err
	}
	f := l.fileIn(region)
	if err := f.verify(le.Uint64(region.Bytes()[l.size-trailerSize:])); err != nil {
		region.Close()
		return nil, err
	}
	return f, nil
}

func readAll(r io.Reader, size uint64) (*mem.Region, error) {
	region, err := mem.Alloc(size)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, region.Bytes()); err != nil {
		region.Close()
		return nil, readError(err)
	}
	return region, nil
}

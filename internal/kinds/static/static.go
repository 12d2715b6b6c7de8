// Package static implements the static filter on hashes: its file, its sizing and its builder.
//
// A static filter does not set bits for its keys. It stores the solution of a system of
// equations, as a ribbon filter does. A key's hash gives it a block, a 63-bit row and a
// fingerprint. The builder chooses the block's words so that, for each of its keys,
//
//	parity(word j & row) == bit j of the fingerprint
//
// Any other key passes each word by chance, half of the time. A block has 8 words, for a
// false-positive rate of 1 in 256, and lower rates add extra words in a section of their own.
//
// A block can satisfy at most 63 keys, and is offered about 69. So each key also has a
// rank, and each block a threshold, kept in the top bits of its 8 words. Keys that rank below
// the threshold are bumped: they are hashed again and go to the next, smaller level.
// A lookup compares the same rank and threshold, so it knows which level has the answer.
//
// solver.go shows how a block is solved, and docs/format.md gives the exact bits.
package static

import (
	"encoding/binary"
	"fmt"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/linear"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/mem"
)

// maxLevels bounds a lookup's work. Each level takes about seven keys in eight.
const maxLevels = 64

// Table is a finished filter.
type Table struct {
	kind.NoAdds
	kind.NoRemovals
	core.StaticTable
	Shape
	Header file.Header

	blocks, extra []byte
}

// Shape is how a filter's words are laid out.
type Shape struct {
	Width  linear.Width
	Levels []uint64 // the number of blocks in each level
}

// Blocks returns the blocks of all levels.
func (s Shape) Blocks() (total uint64) {
	for _, blocks := range s.Levels {
		total += blocks
	}
	return total
}

// sections returns the sizes of the blocks and of the extra words.
func (s Shape) sections() (blocks, extra uint64) {
	return s.Blocks() * core.BlockSize, s.Width.Before(s.Blocks()) * 8
}

// extraBytes returns the size of the extra words of count blocks, starting with block first.
func (s Shape) extraBytes(first, count uint64) uint64 {
	return 8 * (s.Width.Before(first+count) - s.Width.Before(first))
}

// Bytes returns the size of all the words.
func (s Shape) Bytes() uint64 {
	blocks, extra := s.sections()
	return blocks + extra
}

// encode returns the file's first section: the width, and then the size of each level.
func (s Shape) encode() []byte {
	section := binary.LittleEndian.AppendUint64(nil, uint64(s.Width))
	for _, blocks := range s.Levels {
		section = binary.LittleEndian.AppendUint64(section, blocks)
	}
	return section
}

// isShapeSize reports whether encode can return so many bytes.
func isShapeSize(size int) bool { return size >= 8 && size%8 == 0 && size <= 8*(1+maxLevels) }

// decodeShape is the reverse of encode.
func decodeShape(section []byte) Shape {
	s := Shape{Width: linear.Width(binary.LittleEndian.Uint64(section))}
	for rest := section[8:]; len(rest) > 0; rest = rest[8:] {
		s.Levels = append(s.Levels, binary.LittleEndian.Uint64(rest))
	}
	return s
}

// Of returns the filter that a file holds.
func Of(f *file.File) (*Table, error) {
	if err := f.Expect(file.Static); err != nil {
		return nil, err
	}
	if len(f.Sections) != 3 || !isShapeSize(len(f.Sections[0])) {
		return nil, fmt.Errorf("%w: a static filter has three sections, and up to %d levels",
			file.ErrMalformed, maxLevels)
	}
	if f.Live {
		return nil, fmt.Errorf("%w: a static filter has no writers, and always a checksum", file.ErrMalformed)
	}
	s := decodeShape(f.Sections[0])
	blocks, extra := f.Sections[1], f.Sections[2]
	h := f.Header
	bits, ok := linear.New(s.Levels, s.Width, mem.View[asm.Block](blocks), mem.View[uint64](extra))
	if !ok || s.Bytes() != uint64(len(blocks)+len(extra)) || !(h.Rate > 0 && h.Rate < 1) {
		return nil, fmt.Errorf("%w: no static filter has %d and %d bytes, a rate of %g and the shape %+v",
			file.ErrMalformed, len(blocks), len(extra), h.Rate, s)
	}
	return &Table{StaticTable: core.StaticOver(bits, f.Region), Shape: s, Header: h, blocks: blocks, extra: extra}, nil
}

// Package static is the static filter by hash: its file, its sizing and its
// builder. docs/format.md describes the bits.
package static

import (
	"encoding/binary"
	"fmt"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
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
	Width  asm.StaticWidth
	Levels []uint64 // the blocks of each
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

// Bytes returns the size of all the words.
func (s Shape) Bytes() uint64 {
	blocks, extra := s.sections()
	return blocks + extra
}

func (s Shape) encode() []byte {
	section := binary.LittleEndian.AppendUint64(nil, uint64(s.Width))
	for _, blocks := range s.Levels {
		section = binary.LittleEndian.AppendUint64(section, blocks)
	}
	return section
}

// Of returns the filter that a file holds.
func Of(f *file.File) (*Table, error) {
	if err := f.Expect(file.Static); err != nil {
		return nil, err
	}
	if len(f.Sections) != 3 || len(f.Sections[0]) < 8 || len(f.Sections[0])%8 != 0 || len(f.Sections[0]) > 8*(1+maxLevels) {
		return nil, fmt.Errorf("%w: a static filter has three sections, and up to %d levels", file.ErrMalformed, maxLevels)
	}
	if f.Live {
		return nil, fmt.Errorf("%w: a static filter has no writers, and always a checksum", file.ErrMalformed)
	}
	s := Shape{Width: asm.StaticWidth(binary.LittleEndian.Uint64(f.Sections[0]))}
	for rest := f.Sections[0][8:]; len(rest) > 0; rest = rest[8:] {
		s.Levels = append(s.Levels, binary.LittleEndian.Uint64(rest))
	}
	return over(f, s, f.Sections[1], f.Sections[2])
}

func over(f *file.File, s Shape, blocks, extra []byte) (*Table, error) {
	h := f.Header
	bits, ok := asm.NewStatic(s.Levels, s.Width, mem.View[asm.Block](blocks), mem.View[uint64](extra))
	if !ok || s.Bytes() != uint64(len(blocks)+len(extra)) || !(h.Rate > 0 && h.Rate < 1) {
		return nil, fmt.Errorf("%w: no static filter has %d and %d bytes, a rate of %g and the shape %+v",
			file.ErrMalformed, len(blocks), len(extra), h.Rate, s)
	}
	return &Table{StaticTable: core.StaticOver(bits, f.Region), Shape: s, Header: h, blocks: blocks, extra: extra}, nil
}

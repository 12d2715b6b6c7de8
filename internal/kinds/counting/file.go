package counting

import (
	"fmt"
	"io"
	"slices"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

// The sections of a file, which docs/format.md describes.
const (
	bitsSection = iota
	codesSection
	sideSection
	sections
)

var (
	errSections = fmt.Errorf("%w: its sections are not the bits and counters of a counting filter", file.ErrMalformed)
	errCounters = fmt.Errorf("%w: its counters do not agree with its bits", file.ErrMalformed)
)

// View returns the table in a counting filter's file, for lookups only. It reads no counter.
func View(f *file.File) (*Table, error) {
	if err := f.Expect(file.Counting); err != nil {
		return nil, err
	}
	if !isCurrent(f.Sections) && !isVersion1(f.Sections) {
		return nil, errSections
	}
	stored := f.Sections[bitsSection]
	blocks := uint64(len(stored) / core.BlockSize)
	shape := core.Shape{Blocks: blocks, Lines: f.Lines, Capacity: f.Capacity, Rate: f.Rate}
	bits, err := core.TableOver(shape, stored, f.Region)
	if err != nil {
		return nil, err
	}
	return &Table{bits: bits, stored: f.Sections, closed: true}, nil
}

func isCurrent(stored [][]byte) bool {
	return len(stored) == sections &&
		len(stored[codesSection]) == len(stored[bitsSection]) &&
		len(stored[sideSection])%countersSize == 0
}

// Of returns the table in a file from file.Read, to be changed. It lies in the
// file's memory, unless the file is of version 1: that is converted, and then closed.
func Of(f *file.File) (*Table, error) {
	view, err := View(f)
	if err != nil {
		return nil, err
	}
	if isVersion1(f.Sections) {
		defer f.Region.Close()
		return convert(view)
	}
	t := newTable(view.bits, f.Sections[codesSection])
	t.side.adopt(f.Sections[sideSection])
	if err := t.linkEntries(); err != nil {
		return nil, err
	}
	if err := t.reserve(); err != nil {
		return nil, err
	}
	return t, nil
}

// linkEntries links each marked block of a file to its entry, and checks every
// counter against its bit. A file has no links: its entries are in the order of their blocks.
func (t *Table) linkEntries() error {
	var linked uint64
	for i := range t.codes {
		block, codes := &t.blocks[i], &t.codes[i]
		if !isInSideTable(codes) {
			if !areCodesOf(codes, block) {
				return errCounters
			}
			continue
		}
		l := linkTo(0, int(linked))
		if linked == t.side.capacity || *codes != noEntry.codes() || !t.side.entry(l).match(block) {
			return errCounters
		}
		*codes = l.codes()
		linked++
	}
	if linked != t.side.capacity {
		return errCounters
	}
	return nil
}

func areCodesOf(codes, block *asm.Block) bool {
	for i := range block {
		if !isCodeOf(little(codes[i]), little(block[i])) {
			return false
		}
	}
	return true
}

// Write writes the table's file. Adds and removals wait meanwhile. A table from
// View writes the sections that it came with.
func (t *Table) Write(w io.Writer, hashing file.Hashing, count uint64) (int64, error) {
	h := t.bits.Header(hashing)
	h.Kind, h.Count = file.Counting, count
	if !isVersion1(t.stored) {
		h.MinVersion = 2
	}
	if t.stored != nil {
		return file.Write(w, h, t.stored, t.bits.Region())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return 0, file.ErrClosed
	}
	size := t.bits.Blocks * core.BlockSize
	sizes := []uint64{size, size, t.side.used.Load() * countersSize}
	writers := []func(io.Writer) error{t.writeBits, t.writeCodes, t.writeEntries}
	fill := func(section int, w io.Writer) error { return writers[section](w) }
	return file.Stream(w, h, sizes, fill, t.bits.Region())
}

func (t *Table) writeBits(w io.Writer) error {
	_, err := w.Write(t.bits.Bytes())
	return err
}

// writeCodes leaves the links out, so that the bytes depend only on the counters.
func (t *Table) writeCodes(w io.Writer) error {
	buffer := make([]asm.Block, min(len(t.codes), 256))
	for part := range slices.Chunk(t.codes, len(buffer)) {
		unlinked := buffer[:copy(buffer, part)]
		for i := range unlinked {
			if isInSideTable(&unlinked[i]) {
				unlinked[i] = noEntry.codes()
			}
		}
		if _, err := w.Write(mem.Bytes(unlinked)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) writeEntries(w io.Writer) error {
	var stuck counters
	for i := range t.codes {
		if !isInSideTable(&t.codes[i]) {
			continue
		}
		l := linkOf(&t.codes[i])
		entry := t.side.entry(l)
		if l == noEntry {
			stuck.stick(&t.blocks[i])
			entry = &stuck
		}
		if _, err := w.Write(entry[:]); err != nil {
			return err
		}
	}
	return nil
}

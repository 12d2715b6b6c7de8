package static

import (
	"errors"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/spool"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

// Builder makes one filter. Its bits depend only on the set of hashes and the rate.
//
// Of its limit, half goes to the hashes as they arrive. While a level is solved,
// an eighth goes to those that it bumps, an eighth to the words of all levels,
// and the rest to the level's own hashes and their solvers.
type Builder struct {
	header file.Header
	limit  spool.Limit
	hashes *spool.Spool // of the next level to be solved
	shape  Shape
	levels []storage // each has its blocks, and then their extra words
}

// NewBuilder returns a builder without keys.
func NewBuilder(hashing file.Hashing, rate float64, limit spool.Limit) (*Builder, error) {
	_, err := widthFor(0, rate)
	header := file.Header{Kind: file.Static, Hashing: hashing, Lines: 1, Rate: rate}
	return &Builder{header: header, limit: limit, hashes: spool.New(limit.Share(1, 2))}, err
}

// Add adds hashes, from any goroutine.
func (b *Builder) Add(hashes []uint64) error { return b.hashes.Add(hashes) }

// SetLengths records the lengths of the digests that were added.
func (b *Builder) SetLengths(lengths file.Lengths) { b.header.Lengths = lengths }

// Len returns the number of hashes, repeats included, until Solve.
func (b *Builder) Len() uint64 { return b.hashes.Len() }

// Solve ends the adding, and works out the bits on every core. It writes the
// words to progress, in no order, unless that is nil.
func (b *Builder) Solve(progress io.Writer) (err error) {
	b.shape.Width, err = widthFor(b.hashes.Estimate(), b.header.Rate)
	for err == nil && b.hashes.Len() > 0 {
		if len(b.levels) == maxLevels {
			// Each level that keys are chosen to pass costs a byte of their eight.
			return errors.New("the keys were bumped from every level")
		}
		next := spool.New(b.limit.Share(1, 8))
		err = b.solveLevel(next, progress)
		b.hashes.Close()
		b.hashes = next
	}
	b.header.Capacity = b.header.Count
	return err
}

// Plan returns the shape that Solve is likely to give.
func (b *Builder) Plan() (Shape, error) { return Plan(b.hashes.Estimate(), b.header.Rate) }

func (b *Builder) solveLevel(next *spool.Spool, progress io.Writer) error {
	unit, splits := levelFor(b.hashes.Estimate())
	width, before, level := b.shape.Width, b.shape.Blocks(), unit<<splits
	extraAt := func(block uint64) int64 {
		return int64(level*core.BlockSize + 8*(width.Before(before+block)-width.Before(before)))
	}
	words, err := newStorage(uint64(extraAt(level)), b.limit.Share(1, 10))
	if err != nil {
		return err
	}
	b.shape.Levels, b.levels = append(b.shape.Levels, level), append(b.levels, words)

	var kept atomic.Uint64
	err = b.hashes.Walk(splits, b.limit.Share(3, 4), solverBytes, func(<-chan struct{}) spool.Visitor {
		s := newSolver(width, before, level, unit, b.hashes.Len())
		return func(r spool.Range) error {
			if err := s.gather(r, next); err != nil {
				return err
			}
			s.kept = 0
			extra, blocks := mem.Bytes(s.solve()), mem.Bytes(s.blocks)
			kept.Add(s.kept)
			if progress != nil {
				_, _ = progress.Write(blocks)
				_, _ = progress.Write(extra)
			}
			if _, err := words.WriteAt(blocks, int64(s.first*core.BlockSize)); err != nil {
				return err
			}
			if _, err := words.WriteAt(extra, extraAt(s.first)); err != nil {
				return err
			}
			return s.flush(next)
		}
	})
	b.header.Count += kept.Load()
	return err
}

// section returns the solved blocks of all levels, or their extra words.
func (b *Builder) section(extra bool) io.Reader {
	readers, before := make([]io.Reader, len(b.levels)), uint64(0)
	for i, level := range b.shape.Levels {
		at, size := uint64(0), level*core.BlockSize
		if extra {
			at, size = size, 8*(b.shape.Width.Before(before+level)-b.shape.Width.Before(before))
		}
		readers[i] = io.NewSectionReader(b.levels[i], int64(at), int64(size))
		before += level
	}
	return io.MultiReader(readers...)
}

// WriteTo writes the solved filter's file, within the limit.
func (b *Builder) WriteTo(w io.Writer) (int64, error) {
	shape := b.shape.encode()
	blocks, extra := b.shape.sections()
	return file.Stream(w, b.header, []uint64{uint64(len(shape)), blocks, extra}, func(section int, w io.Writer) (err error) {
		if section == 0 {
			_, err = w.Write(shape)
		} else {
			_, err = io.Copy(w, b.section(section == 2))
		}
		return err
	})
}

// File returns the solved filter for Of, in memory of its own.
func (b *Builder) File() (*file.File, error) {
	region, err := mem.Alloc(b.shape.Bytes())
	if err != nil {
		return nil, err
	}
	words := region.Bytes()
	if _, err := io.ReadFull(io.MultiReader(b.section(false), b.section(true)), words); err != nil {
		return nil, err
	}
	blocks, _ := b.shape.sections()
	sections := [][]byte{b.shape.encode(), words[:blocks], words[blocks:]}
	return &file.File{Header: b.header, Sections: sections, Region: region}, nil
}

// Close gives back the builder's memory and disk space.
func (b *Builder) Close() {
	b.hashes.Close()
	for _, level := range b.levels {
		level.Close()
	}
}

// storage holds a level's words until the sizes of all levels, with which a file begins, are known.
type storage interface {
	io.ReaderAt
	io.WriterAt
	Close()
}

func newStorage(size uint64, limit spool.Limit) (storage, error) {
	if !limit.Allows(size) {
		return spool.NewScratch(limit.Dir)
	}
	region, err := mem.Alloc(size)
	return inMemory{region}, err
}

type inMemory struct{ region *mem.Region }

func (m inMemory) ReadAt(b []byte, at int64) (int, error) {
	defer runtime.KeepAlive(m.region)
	return mem.Snapshot(b, m.region.Bytes()[at:]), nil
}

func (m inMemory) WriteAt(b []byte, at int64) (int, error) {
	defer runtime.KeepAlive(m.region)
	return copy(m.region.Bytes()[at:], b), nil
}

func (m inMemory) Close() { m.region.Close() }

package static

import (
	"bytes"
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
// Add collects the hashes in a spool. Solve then builds one level after another. It walks
// the spool a unit at a time, on every core, and collects the bumped hashes in a new spool
// for the next level, until none is left. WriteTo or File then joins the levels.
//
// Half of the memory limit goes to the hashes as they arrive. While a level is solved,
// an eighth goes to the hashes that it bumps, an eighth to the words of all levels,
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
			// This takes chosen hashes, and each level that they must pass fixes one of their eight bytes.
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

// solveLevel adds a level for b.hashes, and puts the hashes that it bumps in next.
func (b *Builder) solveLevel(next *spool.Spool, progress io.Writer) error {
	unit, splits := levelFor(b.hashes.Estimate())
	levelBlocks := unit << splits
	earlierBlocks := b.shape.Blocks()
	// extraAt returns the offset in the level's storage of a block's extra words.
	extraAt := func(block uint64) int64 {
		return int64(levelBlocks*core.BlockSize + b.shape.extraBytes(earlierBlocks, block))
	}
	words, err := newStorage(uint64(extraAt(levelBlocks)), b.limit.Share(1, 10))
	if err != nil {
		return err
	}
	b.shape.Levels = append(b.shape.Levels, levelBlocks)
	b.levels = append(b.levels, words)

	var kept atomic.Uint64
	solveUnit := func(s *solver, r spool.Range) error {
		if err := s.gather(r, next); err != nil {
			return err
		}
		s.kept = 0
		extra := mem.Bytes(s.solve())
		blocks := mem.Bytes(s.blocks)
		kept.Add(s.kept)
		if progress != nil {
			_, _ = progress.Write(blocks)
			_, _ = progress.Write(extra)
		}
		if _, err := words.WriteAt(blocks, int64(s.firstBlock*core.BlockSize)); err != nil {
			return err
		}
		if _, err := words.WriteAt(extra, extraAt(s.firstBlock)); err != nil {
			return err
		}
		return s.flush(next)
	}
	err = b.hashes.Walk(splits, b.limit.Share(3, 4), solverBytes, func(<-chan struct{}) spool.Visitor {
		s := newSolver(b.shape.Width, earlierBlocks, levelBlocks, unit, b.hashes.Len())
		return func(r spool.Range) error { return solveUnit(s, r) }
	})
	b.header.Count += kept.Load()
	return err
}

// solution returns readers of the blocks of all levels, and of their extra words.
func (b *Builder) solution() (blocks, extra io.Reader) {
	var blockParts, extraParts []io.Reader
	earlierBlocks := uint64(0)
	for i, levelBlocks := range b.shape.Levels {
		blockBytes := int64(levelBlocks * core.BlockSize)
		extraBytes := int64(b.shape.extraBytes(earlierBlocks, levelBlocks))
		blockParts = append(blockParts, io.NewSectionReader(b.levels[i], 0, blockBytes))
		extraParts = append(extraParts, io.NewSectionReader(b.levels[i], blockBytes, extraBytes))
		earlierBlocks += levelBlocks
	}
	return io.MultiReader(blockParts...), io.MultiReader(extraParts...)
}

// WriteTo writes the solved filter's file, within the limit.
func (b *Builder) WriteTo(w io.Writer) (int64, error) {
	shape := b.shape.encode()
	blocks, extra := b.solution()
	blockBytes, extraBytes := b.shape.sections()
	sections := []io.Reader{bytes.NewReader(shape), blocks, extra}
	sizes := []uint64{uint64(len(shape)), blockBytes, extraBytes}
	return file.Stream(w, b.header, sizes, func(section int, w io.Writer) error {
		_, err := io.Copy(w, sections[section])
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
	if _, err := io.ReadFull(io.MultiReader(b.solution()), words); err != nil {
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

// storage holds a level's words, in memory or on disk. They cannot go straight to the
// filter's file, because that begins with the sizes of all levels.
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

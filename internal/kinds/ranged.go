package kinds

import (
	"errors"
	"io"
	"math/bits"
	"sync"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/core/spool"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

// Ranged is a plain filter that is never whole in memory. Its file records no count of keys.
//
// A hash's high bits pick its block, so each range of the spool covers one stretch of blocks.
// Workers fill a stretch each, and write them in order. A range seldom ends exactly where a
// block does, so its last block is carried over and merged into the first of the next range.
type Ranged struct {
	Hashing file.Hashing
	Shape   core.Shape
	Keys    *spool.Spool // within half of the limit
	Limit   spool.Limit
}

// WriteTo writes the filter's file. With more keys than the capacity it returns
// a *FullError, and the output is no valid file.
func (f Ranged) WriteTo(w io.Writer) (int64, error) {
	estimate := f.Keys.Estimate()
	if atLeast := estimate - estimate/32; atLeast > f.Shape.Capacity {
		return 0, &FullError{f.Shape.Capacity}
	}
	hashes := f.Keys
	if f.Shape.Lines > 1 {
		hashes = spool.New(f.Limit.Share(3, 8))
		defer hashes.Close()
		if err := f.everyBlock(hashes); err != nil {
			return 0, err
		}
		f.Keys.Close()
	}
	header := file.Header{
		Kind:     file.Filter,
		Hashing:  f.Hashing,
		Lines:    f.Shape.Lines,
		Capacity: f.Shape.Capacity,
		Rate:     f.Shape.Rate,
	}
	return file.Stream(w, header, []uint64{f.Shape.Blocks * core.BlockSize}, func(_ int, w io.Writer) error {
		set, err := f.fill(w, hashes)
		if err == nil && f.Shape.FillOf(set).MinCount > f.Shape.Capacity {
			return &FullError{f.Shape.Capacity}
		}
		return err
	})
}

// everyBlock adds to the spool one hash for each block of each key. A key's blocks lie
// in different ranges, so each must be sorted by itself.
func (f Ranged) everyBlock(to *spool.Spool) error {
	var hashes []uint64
	return f.Keys.Replay(func(keys []uint64) error {
		hashes = append(hashes[:0], keys...)
		for range f.Shape.Lines {
			if err := to.Add(hashes); err != nil {
				return err
			}
			core.NextLines(hashes, hashes)
		}
		return nil
	})
}

// fill writes the blocks, and returns how many bits they have set.
func (f Ranged) fill(w io.Writer, hashes *spool.Spool) (set uint64, err error) {
	total := f.Shape.Blocks
	// Use 2^splits ranges: enough that the blocks of one take at most an eighth of the memory.
	splits := 8
	for !f.Limit.Share(1, 8).Allows(total>>splits*core.BlockSize) && total>>splits > 1 {
		splits++
	}
	// firstOf returns the first block of a range: index * total / 2^splits, in 128 bits.
	firstOf := func(index uint64) uint64 {
		high, low := bits.Mul64(index, total)
		return high<<(64-splits) | low>>splits
	}
	var turns turns
	var seam asm.Block // the block in which one range ends and the next begins; turns guards it and set
	windowBlocks := total>>splits + 2
	err = hashes.Walk(splits, f.Limit, windowBlocks*core.BlockSize, func(ended <-chan struct{}) spool.Visitor {
		window := make([]asm.Block, windowBlocks)
		return func(r spool.Range) error {
			first := firstOf(r.Index)
			whole := firstOf(r.Index+1) - first
			clear(window)
			err := r.Each(func(hashes []uint64) error {
				asm.AddWindow(window, first, total, hashes)
				return nil
			})
			if err != nil {
				return err
			}
			return turns.take(r.Index, ended, func() error {
				asm.Union(window[:1], []asm.Block{seam})
				seam = window[whole]
				set += asm.Count(window[:whole])
				_, err := w.Write(mem.Bytes(window[:whole]))
				return err
			})
		}
	})
	return set, err
}

// turns runs work in the order of its numbers, from 0.
type turns struct{ open sync.Map } // number to a channel that is closed once it may run

func (t *turns) gate(number uint64) chan struct{} {
	gate, _ := t.open.LoadOrStore(number, make(chan struct{}))
	return gate.(chan struct{})
}

// take waits until the work of all lower numbers has succeeded, and then runs work.
// It gives up when ended is closed.
func (t *turns) take(number uint64, ended <-chan struct{}, work func() error) error {
	if number > 0 {
		select {
		case <-t.gate(number):
			t.open.Delete(number)
		case <-ended:
			return errors.New("an earlier range failed")
		}
	}
	err := work()
	if err == nil {
		close(t.gate(number + 1))
	}
	return err
}

package spool

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/mem"
)

// leastSplit is the least memory that a worker needs to split a part by one more byte.
const leastSplit = 3 * mem.HugePage

// Range is the hashes that begin with the same bits.
type Range struct {
	Index uint64 // those bits

	from       *runs
	first, end int       // the range is the parts of from in [first, end)
	buffer     *[]uint64 // for reading from disk
}

// Each calls visit with the range's hashes, some at a time.
func (r Range) Each(visit func([]uint64) error) error {
	for _, run := range r.from.spilled {
		if *r.buffer == nil {
			*r.buffer = make([]uint64, Run)
		}
		for at, end := run[r.first], run[r.end]; at < end; at += 8 * Run {
			hashes := (*r.buffer)[:min((end-at)/8, Run)]
			if _, err := r.from.file.ReadAt(mem.Bytes(hashes), at); err != nil {
				return err
			}
			if err := visit(hashes); err != nil {
				return err
			}
		}
	}
	for _, run := range r.from.held {
		if err := visit(run.hashes[run.starts[r.first]:run.starts[r.end]]); err != nil {
			return err
		}
	}
	return nil
}

// Visitor does the work for one range after another, in rising order.
type Visitor func(Range) error

// Walk hands each of the 2^bits ranges to a visitor. It calls newVisitor once for each
// worker, and runs as many workers as there are cores and as the limit allows, given that
// each visitor takes visitorBytes and that the spool's own memory counts too.
//
// Ranges are begun in order, so a visitor may wait for the range before its own. It must
// stop waiting when ended is closed, which means that another visitor has failed.
func (s *Spool) Walk(bits int, limit Limit, visitorBytes uint64, newVisitor func(ended <-chan struct{}) Visitor) error {
	if err := s.seal(); err != nil {
		return err
	}
	topBits := min(bits, partBits) // those by which the runs are ordered already
	topRanges := int64(1) << topBits
	splits := uint64(max(bits-1, 0) / partBits) // one for each further byte
	workers := min(runtime.GOMAXPROCS(0), int(topRanges))
	if limit.Memory != 0 {
		workers, limit.Memory = s.divideMemory(limit.Memory, visitorBytes, splits, workers)
	}

	var next atomic.Int64 // the next top range that no worker has taken
	var failure error     // set under once
	var once sync.Once
	ended := make(chan struct{})
	fail := func(err error) {
		once.Do(func() {
			failure = err
			close(ended)
		})
		next.Store(topRanges)
	}
	work := func() {
		w := walker{visit: newVisitor(ended), splits: make([]runs, splits), limit: limit}
		defer w.close()
		for i := next.Add(1) - 1; i < topRanges; i = next.Add(1) - 1 {
			r := w.rangeOf(&s.runs, 0, int(i), topBits)
			if err := w.walk(r, bits-topBits, 0); err != nil {
				fail(err)
			}
		}
	}
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return failure
}

// divideMemory returns how many workers fit in memory, and the limit for each of their splits.
func (s *Spool) divideMemory(memory, visitorBytes, splits uint64, maxWorkers int) (workers int, perSplit uint64) {
	spare := memory - min(memory, uint64(len(s.regions))*mem.HugePage)
	fixed := visitorBytes + 8*Run    // a visitor, and a buffer for reading from disk
	partBytes := 9 * s.total / parts // 8 bytes a hash, and a margin

	// More than two workers are worth having only if each can split its part without spilling.
	withoutSpills := spare / (fixed + splits*(leastSplit+partBytes))
	withSpills := spare / (fixed + splits*leastSplit)
	count := min(uint64(maxWorkers), max(withoutSpills, min(withSpills, 2), 1))

	perWorker := spare / count
	perSplit = (perWorker - min(perWorker, fixed)) / max(splits, 1)
	return int(count), max(perSplit, leastSplit) - mem.HugePage/2
}

// walker is the state of one of Walk's workers.
type walker struct {
	visit  Visitor
	limit  Limit  // for each split
	splits []runs // for each byte of the hash after the first
	buffer []uint64
}

// rangeOf returns the ith of the 2^bits ranges in from, which holds the range numbered parent.
func (w *walker) rangeOf(from *runs, parent uint64, i, bits int) Range {
	partsEach := parts >> bits
	return Range{
		Index:  parent<<bits | uint64(i),
		from:   from,
		first:  i * partsEach,
		end:    (i + 1) * partsEach,
		buffer: &w.buffer,
	}
}

// walk splits r by so many more bits of the hash, a byte at a time, and visits the results.
func (w *walker) walk(r Range, bits, depth int) error {
	if bits == 0 {
		return w.visit(r)
	}
	split := &w.splits[depth]
	split.reset()
	split.limit = w.limit
	split.shift = r.from.shift - partBits
	if err := r.Each(split.add); err != nil {
		return err
	}
	if err := split.seal(); err != nil {
		return err
	}
	now := min(bits, partBits)
	for i := range 1 << now {
		if err := w.walk(w.rangeOf(split, r.Index, i, now), bits-now, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) close() {
	for i := range w.splits {
		w.splits[i].close()
	}
}

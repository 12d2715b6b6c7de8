package spool

import (
	"bufio"
	"io"
	"sync"

	"github.com/bloomline/bloomline/internal/mem"
)

const (
	// Run is how many hashes are ordered together. They fit in the second-level cache.
	Run = 64 << 10

	partBits = 8
	parts    = 1 << partBits
)

// runs holds hashes in runs. Each run is ordered by one byte of the hash, which is
// the number of the hash's part.
type runs struct {
	limit Limit
	shift uint8 // the position of that byte, in bits

	// mu guards the rest until seal. After that it is only read.
	mu      sync.Mutex
	total   uint64        // the number of hashes added
	pending []uint64      // hashes that do not yet fill a run
	held    []*heldRun    // the runs in memory
	free    [][]uint64    // unused buffers, each for one run
	regions []*mem.Region // the memory behind the buffers
	file    *Scratch      // nil until the first spill
	spilled []*spilledRun // the runs in file
}

// heldRun is a run in memory. Part p lies from starts[p] to starts[p+1].
type heldRun struct {
	hashes []uint64
	starts [parts + 1]uint32
}

// spilledRun is a run on disk. It holds the offset in bytes at which each part starts.
type spilledRun [parts + 1]int64

func (r *runs) add(hashes []uint64) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.total += uint64(len(hashes))
	for len(hashes) > 0 && err == nil {
		if len(hashes) >= Run {
			err = r.order(hashes[:Run])
			hashes = hashes[Run:]
			continue
		}
		n := min(len(hashes), Run-len(r.pending))
		r.pending = append(r.pending, hashes[:n]...)
		hashes = hashes[n:]
		if len(r.pending) == Run {
			err = r.orderPending()
		}
	}
	return err
}

// orderPending makes a run of the pending hashes. It first gives other goroutines a new
// buffer to add to, since order releases the lock.
func (r *runs) orderPending() error {
	full := r.pending
	next, err := r.buffer()
	if err != nil {
		return err
	}
	r.pending = next[:0]
	err = r.order(full)
	r.free = append(r.free, full[:Run:Run])
	return err
}

// order makes a run of hashes. It is called with mu held, and releases it while it sorts.
func (r *runs) order(hashes []uint64) error {
	into, err := r.buffer()
	if err != nil {
		return err
	}
	r.mu.Unlock()
	run := newRun(into, hashes, r.shift)
	r.mu.Lock()
	r.held = append(r.held, run)
	return nil
}

// newRun copies hashes to into, ordered by the byte at shift. It is a counting sort.
func newRun(into, hashes []uint64, shift uint8) *heldRun {
	var next [parts]uint32
	run := &heldRun{hashes: into}
	shift &= 63 // spares the loops a check for long shifts
	for _, hash := range hashes {
		next[uint8(hash>>shift)]++
	}
	for part, count := range next {
		next[part] = run.starts[part]
		run.starts[part+1] = run.starts[part] + count
	}
	for _, hash := range hashes {
		at := &next[uint8(hash>>shift)]
		into[*at] = hash
		*at++
	}
	return run
}

// buffer returns space for a run. At the memory limit it frees some by spilling.
func (r *runs) buffer() ([]uint64, error) {
	if len(r.free) == 0 && !r.limit.Allows(uint64(len(r.regions)+1)*mem.HugePage) {
		if err := r.spill(); err != nil {
			return nil, err
		}
	}
	if len(r.free) == 0 {
		region, err := mem.Alloc(mem.HugePage)
		if err != nil {
			return nil, err
		}
		r.regions = append(r.regions, region)
		for rest := mem.View[uint64](region.Bytes()); len(rest) > 0; rest = rest[Run:] {
			r.free = append(r.free, rest[:Run:Run])
		}
	}
	last := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	return last, nil
}

// spill merges the runs in memory into one on disk, so that each part can be read back
// with one long read.
func (r *runs) spill() (err error) {
	if len(r.held) == 0 {
		return nil
	}
	if r.file == nil {
		if r.file, err = NewScratch(r.limit.Dir); err != nil {
			return err
		}
	}
	joined := new(spilledRun)
	if len(r.spilled) > 0 {
		joined[0] = r.spilled[len(r.spilled)-1][parts]
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(r.file, joined[0]), 256<<10)
	for part := range parts {
		joined[part+1] = joined[part]
		for _, run := range r.held {
			hashes := run.hashes[run.starts[part]:run.starts[part+1]]
			n, _ := out.Write(mem.Bytes(hashes)) // Flush returns the error
			joined[part+1] += int64(n)
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	r.spilled = append(r.spilled, joined)
	r.recycle()
	return nil
}

// recycle drops the runs in memory, and keeps their buffers for reuse.
func (r *runs) recycle() {
	for _, run := range r.held {
		if len(run.hashes) == Run {
			r.free = append(r.free, run.hashes)
		}
	}
	r.held = nil
}

// seal ends the adding. Once any hashes are on disk all go there, which leaves
// the memory to their readers.
func (r *runs) seal() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(r.pending) == 0:
	case len(r.regions) == 0 && r.shift == 64-partBits: // too few to be worth a huge page
		r.held = append(r.held, newRun(make([]uint64, len(r.pending)), r.pending, r.shift))
	default:
		err = r.order(r.pending)
	}
	r.pending = r.pending[:0]
	if err != nil || r.file == nil {
		return err
	}
	if err := r.spill(); err != nil {
		return err
	}
	r.release()
	return nil
}

// reset empties r, and keeps its memory.
func (r *runs) reset() {
	r.recycle()
	if r.file != nil {
		r.file.Close()
	}
	r.total, r.file, r.spilled = 0, nil, nil
}

func (r *runs) release() {
	for _, region := range r.regions {
		region.Close()
	}
	r.pending, r.held, r.free, r.regions = nil, nil, nil, nil
}

func (r *runs) close() {
	r.reset()
	r.release()
}

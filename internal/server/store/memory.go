package store

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"

	"github.com/bloomline/bloomline/internal/mem"
)

// These are the bytes that a filter and a layer take in addition to the name and the bits.
const (
	filterOverhead = 512
	layerOverhead  = 320
)

// footprint is an amount of memory in bytes: the total, and the part that lies outside Go's heap.
type footprint struct{ total, outside uint64 }

func layerFootprint(size uint64) footprint {
	if size >= mem.HugePage {
		return footprint{total: size + layerOverhead, outside: size}
	}
	const heapPage = 8 << 10 // the most by which the heap rounds a size up
	return footprint{total: size + min(size/4, heapPage) + layerOverhead}
}

func (d description) footprint() footprint {
	all := footprint{total: filterOverhead}
	if d.base != nil {
		all.total += uint64(3 * len(d.base.Stored)) // as stored and as parsed
	}
	for _, size := range d.sizes() {
		one := layerFootprint(size)
		all.total += one.total
		all.outside += one.outside
	}
	return all
}

// checkMemory returns ErrMemory unless the filters may take this many more bytes.
func (s *Store) checkMemory(bytes uint64) error {
	used, limit := s.keys.memory.total, s.config.MaxMemory
	if used+bytes > limit {
		return fmt.Errorf("%w: %d bytes are wanted, and %d of %d are in use (--max-memory)",
			ErrMemory, bytes, used, limit)
	}
	if !s.prepareHeap(bytes) {
		return fmt.Errorf("%w: the system gives the process no more", ErrMemory)
	}
	return nil
}

func memoryError(err error) error {
	if errors.Is(err, mem.ErrTooLarge) {
		return fmt.Errorf("%w: %w", ErrMemory, err)
	}
	return err
}

// runtimeNeeds is the memory allowed for stacks, buffers and the garbage collector's own tables.
const runtimeNeeds = 16 << 20

// collector steers Go's garbage collector, to keep the process near its memory limit.
//
// Small filters live in Go's heap, and large ones are mapped outside it. Left alone, Go
// lets the heap grow to twice its live data, and keeps the memory of deleted filters. So
// the store sets Go's soft memory limit to what the large filters leave of the ceiling,
// and forces a collection when deleted filters take up memory that is needed.
type collector struct {
	ceiling   uint64 // for the heap and the large filters together; 0 leaves Go alone
	step      uint64 // the bytes that filters may take between two looks at the heap
	taken     uint64 // the bytes that they have taken since the last look
	userLimit int64  // the user's own limit on the heap, from GOMEMLIMIT
	swept     bool   // sweep has begun a collection, which may not have finished
}

func newCollector(process uint64) collector {
	if process == 0 {
		return collector{}
	}
	step := max(process/64, 1<<20)
	return collector{
		ceiling:   process + step + runtimeNeeds,
		step:      step,
		taken:     step,                     // The first filter causes a look.
		userLimit: debug.SetMemoryLimit(-1), // A negative value only reads the limit.
	}
}

// prepareHeap makes room for a new filter or layer, and reports whether it is safe to allocate.
func (s *Store) prepareHeap(bytes uint64) bool {
	c := &s.collector
	if c.ceiling == 0 {
		return true
	}
	outside := layerFootprint(bytes).outside
	c.taken += bytes
	if c.taken < c.step && outside == 0 {
		return true
	}

	limit := s.limitHeap(outside)
	overLimit := readHeap().held()+s.keys.dropped > limit
	hasGarbage := s.keys.dropped > 0 || c.swept
	if overLimit || hasGarbage && !c.systemAllows(outside, 2) {
		s.keys.dropped = 0
		c.swept = false
		mem.Collect()
		debug.FreeOSMemory()
	}
	if !c.leavesRoomForHeap(outside) {
		return false
	}
	c.taken = 0
	return true
}

// systemAllows reports whether the process could map this many bytes and still have some
// margins left. One margin is as much as the heap can grow before the next look at it.
func (c *collector) systemAllows(bytes, margins uint64) bool {
	margin := c.step + mem.HugePage + runtimeNeeds
	return canMap(bytes + margins*margin)
}

// leavesRoomForHeap reports whether the heap could still grow after a filter has taken this
// many bytes outside it. That matters because Go ends a process whose heap cannot grow.
func (c *collector) leavesRoomForHeap(outside uint64) bool {
	heap := readHeap()
	switch {
	case heap.objects > heap.mapped/4*3:
		// The heap never gives addresses back. Stopping a full one a margin
		// early lets it be filled again after deletions.
		return c.systemAllows(outside, 2)
	case heap.objects > heap.mapped/4 || outside > 0:
		// A large filter must leave the runtime its margin, however empty the heap is.
		return c.systemAllows(outside, 1)
	}
	return true // A heap that is mostly empty need not grow.
}

// limitHeap sets Go's memory limit to what the filters outside the heap leave
// of the ceiling, once they have taken more bytes. It returns that limit.
func (s *Store) limitHeap(more uint64) uint64 {
	c := &s.collector
	limit := c.ceiling - min(s.keys.memory.outside+more, s.config.MaxMemory)
	if s.keys.memory.total > s.config.MaxMemory {
		limit += s.keys.memory.total - s.config.MaxMemory // A folder opens even if it is over the limit.
	}
	debug.SetMemoryLimit(min(c.userLimit, int64(min(limit, math.MaxInt64))))
	return limit
}

// sweep returns the memory of deleted filters to the system, once there is enough to be worth a collection.
func (s *Store) sweep() {
	s.RLock()
	due := s.collector.ceiling > 0 && s.keys.dropped >= s.collector.step
	s.RUnlock()
	if !due {
		return
	}
	s.Lock()
	s.keys.dropped = 0
	s.collector.swept = true
	s.limitHeap(0)
	s.Unlock()
	debug.FreeOSMemory()
}

// heapState is the Go runtime's memory, in bytes.
type heapState struct {
	mapped   uint64 // all that it has mapped
	released uint64 // the part of that which it has returned to the system
	objects  uint64 // the part that holds objects, live or not yet collected
}

func (h heapState) held() uint64 { return h.mapped - h.released }

func readHeap() heapState {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
	}
	metrics.Read(samples)
	return heapState{
		mapped:   samples[0].Value.Uint64(),
		released: samples[1].Value.Uint64(),
		objects:  samples[2].Value.Uint64(),
	}
}

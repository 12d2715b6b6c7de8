// Package rolling is the filter that forgets by time, addressed by hash.
//
// A Bloom filter cannot drop one key, but it can be dropped whole. So this is a queue of
// scalable filters, its generations. Each takes keys for a quarter of the window, and is
// dropped a whole window after that. A lookup asks all of them, which is at most five.
//
// With a window of an hour, a generation that opens at 12:00 takes keys until 12:15, and
// is dropped at 13:15. Its keys are found for 60 to 75 minutes.
package rolling

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/mem"
)

const (
	quarters = 4

	minWindow = time.Millisecond
	maxWindow = 100 * 365 * 24 * time.Hour

	// A generation's first layer has this much capacity to spare, since a second
	// would treble its memory.
	headroom = 1.1
	// firstShare of a generation's rate goes to that layer, and the rest is kept
	// for a burst. A scalable filter's later layers use 4/5 of what they are given.
	firstShare = 0.8
	burstShare = (1 - firstShare) * 5 / 4
)

// Settings are what a filter is made with.
type Settings struct {
	file.Hashing
	Window    time.Duration
	Capacity  uint64 // the keys expected in one window
	Rate      float64
	EventTime bool // the caller advances the time, in place of the machine's clock
}

// plan returns the layout of a generation that expects so many keys.
func (s Settings) plan(keys uint64) (scalable.Layout, error) {
	rate := s.Rate / (quarters + 1) // a lookup asks up to five generations
	shape, err := core.Plan(uint64(float64(keys)*headroom)+1, rate*firstShare)
	return scalable.Layout{
		Rate:      rate * burstShare,
		Expansion: scalable.Doubling,
		Layers:    []scalable.Layer{{Shape: shape}},
	}, err
}

func (s Settings) check() error {
	if s.Window < minWindow || s.Window > maxWindow {
		return core.Invalid(fmt.Sprintf("the window must be from 1ms to 100 years, not %v", s.Window))
	}
	if _, err := core.Plan(s.Capacity, s.Rate); err != nil {
		return err
	}
	if _, err := s.plan(s.Capacity / quarters); err != nil {
		return core.Invalid(fmt.Sprintf("a rate of %g is out of reach for %d keys in a window", s.Rate, s.Capacity))
	}
	return nil
}

// life is how long after its first add a generation is dropped.
func (s Settings) life() time.Duration { return s.Window + s.Window/quarters }

// queue is the generations, oldest first. It is replaced and never changed, so lookups need no lock.
type queue struct {
	filters []*scalable.Filter
	opened  []time.Duration // when each took its first key, by the filter's clock
}

// Filter is a rolling filter. It is safe from any goroutine, and lookups never wait.
type Filter struct {
	kind.NoRemovals
	Settings
	machine machineClock
	events  eventClock
	mapped  *mem.Region // of every generation, if the filter is a view of a file

	queue  atomic.Pointer[queue]
	closed atomic.Bool
	// mu is held for writing to replace the queue or change readers. Adds hold it for reading, so
	// none is still at work on a generation once the next has opened. Racing adds of one key
	// therefore meet in the newest generation, which lets exactly one of them find it new.
	mu      sync.RWMutex
	readers int // calls that read every bit, and so need dropped generations whole
}

// New returns an empty filter. It takes memory from the first add on.
func New(s Settings) (*Filter, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	f := &Filter{Settings: s, events: eventClock{newest: NoTime}}
	f.machine.begin()
	f.queue.Store(&queue{})
	return f, nil
}

// now reads the filter's clock, which was at zero when the filter was made or read.
func (f *Filter) now() time.Duration {
	if f.EventTime {
		return time.Duration(f.events.elapsed.Load())
	}
	return f.machine.now()
}

// live returns the generations of q that are not yet due to be dropped.
func (f *Filter) live(q *queue, now time.Duration) queue {
	n := 0
	for n < len(q.opened) && now-q.opened[n] >= f.life() {
		n++
	}
	return queue{q.filters[n:], q.opened[n:]}
}

// expire drops the generations that are due, and returns the rest. The caller holds mu.
func (f *Filter) expire(now time.Duration) *queue {
	old := f.queue.Load()
	live := f.live(old, now)
	due := old.filters[:len(old.filters)-len(live.filters)]
	if len(due) == 0 {
		return old
	}
	q := &queue{slices.Clone(live.filters), live.opened}
	f.queue.Store(q)
	if f.mapped == nil && f.readers == 0 { // otherwise the garbage collector frees them
		for _, g := range due {
			_ = g.Close() // as it does if this fails
		}
	}
	return q
}

// snapshot returns the queue, and the generations of it that answer now. Trust a yes from
// them only if the queue is still the filter's afterwards, because a generation that was
// dropped meanwhile is closed, and says yes to everything.
func (f *Filter) snapshot() (*queue, []*scalable.Filter) {
	q, now := f.queue.Load(), f.now()
	live := f.live(q, now).filters
	if len(live) < len(q.filters) && f.mu.TryLock() {
		defer f.mu.Unlock()
		q = f.expire(now)
		return q, q.filters
	}
	return q, live
}

// Contains reports whether the hash may have been added within the window.
func (f *Filter) Contains(hash uint64) bool {
	for {
		q, live := f.snapshot()
		if !contains(live, hash) {
			return f.isClosed()
		}
		if f.queue.Load() == q {
			return true
		}
	}
}

func contains(generations []*scalable.Filter, hash uint64) bool {
	for _, g := range generations { // so that the cache misses overlap
		g.Table(0).Prefetch([]uint64{hash})
	}
	for _, g := range slices.Backward(generations) {
		if g.Contains(hash) {
			return true
		}
	}
	return false
}

// ContainsBatch sets found[i] to Contains(hashes[i]), and returns how many are
// true. It reads the clock once.
func (f *Filter) ContainsBatch(hashes []uint64, found []bool) int {
	for {
		q, live := f.snapshot()
		hits := scalable.ContainsBatchIn(live, hashes, found)
		if f.isClosed() {
			return core.AllFound(found[:len(hashes)])
		}
		if f.queue.Load() == q {
			return hits
		}
	}
}

// Bytes returns the size of the generations that are held, due or not.
func (f *Filter) Bytes() (size uint64) {
	for _, g := range f.queue.Load().filters {
		size += g.Layout().Size()
	}
	return size
}

// hold returns the live generations and the time, and keeps them whole until release.
func (f *Filter) hold() (*queue, time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.now()
	q := f.expire(now)
	f.readers++
	return q, now
}

func (f *Filter) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers--
}

// Close frees the memory. Lookups then say "maybe", and adds fail.
func (f *Filter) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed.Store(true)
	for _, g := range f.queue.Swap(&queue{}).filters {
		err = errors.Join(err, g.Close())
	}
	if f.mapped != nil {
		err = errors.Join(err, f.mapped.Close())
	}
	return err
}

// isClosed is also true once the filter's file is written over. The generations would show
// that too, but there may be none left.
func (f *Filter) isClosed() bool { return f.closed.Load() || f.mapped != nil && f.mapped.Closed() }

// Err returns file.ErrClosed once the filter is closed.
func (f *Filter) Err() error {
	if f.closed.Load() {
		return file.ErrClosed
	}
	return nil
}

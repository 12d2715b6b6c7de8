// Package rolling is a Bloom filter that forgets by time, for streams that never
// end. A key is found for at least the window after its add, and is forgotten
// within 1.25 windows. It is safe from any goroutine, and starts none.
package rolling

import (
	"io"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// ErrFull reports so many keys in a quarter of the window that collisions of their
// 64-bit hashes would break the rate. At a rate of 1e-9 that is 460 million.
var ErrFull = scalable.ErrFull

// ErrLate reports an event that is more than a window before the newest. Either it or the
// newest has a wrong time, and after a time far in the future the filter would never forget again.
var ErrLate = rolling.ErrLate

// Filter is a rolling filter. An add fails, and leaves its key out, if there is no
// memory for it ([blocked.ErrTooLarge]), or with [ErrFull].
//
// The zero Filter acts as a closed one, until it is unmarshalled into.
type Filter[K blocked.Key] struct{ body body[K] }

// New returns an empty filter that expects capacity keys in each window. More
// still fit: they take more memory while they last, and the rate holds.
func New[K blocked.Key](window time.Duration, capacity uint64, rate float64, opts ...blocked.Option) (*Filter[K], error) {
	return create[K](rolling.Settings{Window: window, Capacity: capacity, Rate: rate}, opts)
}

// NewEventTime is New for a filter that reads no clock. Its time moves only with
// [Filter.Advance], also while it is stored, so a log can be replayed at any speed.
func NewEventTime[K blocked.Key](
	window time.Duration, capacity uint64, rate float64, opts ...blocked.Option,
) (*Filter[K], error) {
	return create[K](rolling.Settings{Window: window, Capacity: capacity, Rate: rate, EventTime: true}, opts)
}

func create[K blocked.Key](settings rolling.Settings, opts []blocked.Option) (_ *Filter[K], err error) {
	if settings.Hashing, err = core.NewHashing[K](opts); err != nil {
		return nil, err
	}
	b, err := newBody[K](rolling.New(settings))
	if err != nil {
		return nil, err
	}
	return &Filter[K]{b}, nil
}

// Advance moves a filter from [NewEventTime] on to the time of an event. Call it before
// the event's add or lookup. Keys added before the first call count as of that call's time.
//
// An earlier time than the newest changes nothing, so a late event counts as of the newest.
// Advance returns [ErrLate] if it is more than a window earlier, [blocked.ErrInvalid] for a
// time outside 1970 to 2099 or a filter on the machine's clock, and mmap.ErrClosed.
func (f *Filter[K]) Advance(event time.Time) error {
	if f.body.filter == nil {
		return errZero
	}
	at, err := rolling.Nanoseconds(event)
	if err != nil {
		return err
	}
	return f.body.filter.Advance(at)
}

// Read reads and verifies what WriteTo wrote. Its keys are older by the time since then.
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) {
	b, err := copyOf[K](file.Read(r))
	if err != nil {
		return nil, err
	}
	return &Filter[K]{b}, nil
}

// Add adds a key. If it is there already, its window starts again.
func (f *Filter[K]) Add(key K) error {
	if f.body.filter == nil {
		return errZero
	}
	return f.body.filter.Add(f.body.hasher.Hash(key))
}

// AddIfAbsent adds a key unless it is found, and reports whether it did. So a key
// that keeps coming is new again once in each window. Of racing calls for one new
// key exactly one returns true, unless the key is a false positive.
func (f *Filter[K]) AddIfAbsent(key K) (bool, error) {
	if f.body.filter == nil {
		return false, errZero
	}
	return f.body.filter.AddIfAbsent(f.body.hasher.Hash(key))
}

// AddBatch is Add for each key, up to the first error.
func (f *Filter[K]) AddBatch(keys []K) error {
	var scratch [stageSize]bool
	return f.body.staged(keys, func(hashes []uint64, _ int) error {
		_, err := f.body.filter.AddAll(hashes, scratch[:])
		return err
	})
}

// AddIfAbsentBatch sets added[i] to AddIfAbsent(keys[i]), in order, and returns
// how many are true. From an error on, all are false. added must be as long as keys.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool) (count int, err error) {
	added = added[:len(keys):len(added)]
	clear(added)
	err = f.body.staged(keys, func(hashes []uint64, done int) error {
		n, err := f.body.filter.AddIfAbsentBatch(hashes, added[done:])
		count += n
		return err
	})
	return count, err
}

// Contains reports whether a key may have been added within the window. False is
// certain. It never waits for a lock.
func (f *Filter[K]) Contains(key K) bool { return f.body.contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true.
// It overlaps the keys' cache misses. found must be as long as keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.body.containsBatch(keys, found)
}

// Info describes the filter.
func (f *Filter[K]) Info() Info { return f.body.info() }

// EstimatedRate returns the present false-positive rate. It reads every bit.
func (f *Filter[K]) EstimatedRate() float64 { return f.body.estimatedRate() }

// WriteTo writes the filter's file, which holds every key that was added before the
// call and is not yet forgotten. Adds may go on meanwhile. mmap.Save replaces a
// file with it atomically.
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.body.WriteTo(w) }

// Close gives the memory back now, rather than at a collection. It is safe under
// running calls. Afterwards Contains is true of every key, and adds return mmap.ErrClosed.
func (f *Filter[K]) Close() error { return f.body.close() }

// Package rolling is a Bloom filter that forgets by time, for streams that never
// end. A key is found for at least the window after its add, and is forgotten
// within 1.25 windows. It is safe from any goroutine, and starts none.
package rolling

import (
	"io"
	"time"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// ErrFull reports so many keys in a quarter of the window that collisions of their
// 64-bit hashes would break the rate. At a rate of 1e-9 that is 460 million.
var ErrFull = scalable.ErrFull

// ErrLate reports an event that is more than a window before the newest. Either it or the
// newest has a wrong time, and after a time far in the future the filter would never forget again.
var ErrLate = rolling.ErrLate

// Filter is a rolling filter. The zero value is only useful as the target of
// UnmarshalBinary, and until then acts as a closed filter.
type Filter[K blocked.Key] struct{ body body[K] }

type body[K blocked.Key] = kinds.Typed[K, *rolling.Filter]

func wrap[K blocked.Key](b body[K], err error) (*Filter[K], error) {
	if err != nil {
		return nil, err
	}
	return &Filter[K]{b}, nil
}

// New returns an empty filter that expects capacity keys in each window. More
// still fit: they take more memory while they last, and the rate holds.
// It returns [blocked.ErrInvalid].
func New[K blocked.Key](
	window time.Duration, capacity uint64, rate float64, opts ...blocked.Option,
) (*Filter[K], error) {
	return create[K](rolling.Settings{Window: window, Capacity: capacity, Rate: rate}, opts)
}

// NewEventTime is New for a filter that reads no clock. Its time moves only with
// [Filter.Advance], also while it is stored, so a log can be replayed at any speed.
// It returns [blocked.ErrInvalid].
func NewEventTime[K blocked.Key](
	window time.Duration, capacity uint64, rate float64, opts ...blocked.Option,
) (*Filter[K], error) {
	return create[K](rolling.Settings{Window: window, Capacity: capacity, Rate: rate, EventTime: true}, opts)
}

func create[K blocked.Key](settings rolling.Settings, opts []blocked.Option) (_ *Filter[K], err error) {
	if settings.Hashing, err = core.NewHashing[K](opts); err != nil {
		return nil, err
	}
	generations, err := rolling.New(settings)
	if err != nil {
		return nil, err
	}
	return wrap(kinds.NewTyped[K](generations, settings.Hashing))
}

// Advance moves a filter from [NewEventTime] on to the time of an event. Call it before
// the event's add or lookup. Keys added before the first call count as of that call's time.
//
// An earlier time than the newest changes nothing, so a late event counts as of the newest.
// Advance returns [ErrLate] if it is more than a window earlier, [blocked.ErrInvalid] for a
// time outside 1970 to 2099 or a filter on the machine's clock, and [mmap.ErrClosed].
func (f *Filter[K]) Advance(event time.Time) error {
	if err := f.body.Err(); err != nil {
		return err
	}
	at, err := rolling.Nanoseconds(event)
	if err != nil {
		return err
	}
	return f.body.Store.Advance(at)
}

// Read reads and verifies what WriteTo wrote. On the machine's clock, its keys are older by
// the time since then. Its errors are r's, and those of [mmap.FromBytes].
func Read[K blocked.Key](r io.Reader) (*Filter[K], error) {
	return wrap(kinds.ReadTyped[K](r, rolling.Copy))
}

// Add adds a key. If it is there already, its window starts again. It leaves the key out and
// returns [blocked.ErrTooLarge] if there is no memory for it, [ErrFull] or [mmap.ErrClosed].
func (f *Filter[K]) Add(key K) error {
	if err := f.body.Err(); err != nil {
		return err
	}
	return f.body.Store.Add(f.body.Plain.Hash(key))
}

// AddIfAbsent adds a key unless it is found, and reports whether it did. So a key
// that keeps coming is new again once in each window. Of racing calls for one new
// key exactly one returns true, unless the key is a false positive. Its errors are those of Add.
func (f *Filter[K]) AddIfAbsent(key K) (bool, error) {
	if err := f.body.Err(); err != nil {
		return false, err
	}
	return f.body.Store.AddIfAbsent(f.body.Plain.Hash(key))
}

// AddBatch is Add for each key. It stops at the first error, which is one of Add's.
func (f *Filter[K]) AddBatch(keys []K) error {
	_, err := f.body.InStages(keys, nil, f.body.Store.AddAll)
	return err
}

// AddIfAbsentBatch sets added[i] to AddIfAbsent(keys[i]), in order, and returns how many are
// true. It stops at the first error, which is one of Add's, and the remaining results are
// false. It panics if added is shorter than keys.
func (f *Filter[K]) AddIfAbsentBatch(keys []K, added []bool) (count int, err error) {
	return f.body.InStages(keys, added[:len(keys):len(added)], f.body.Store.AddIfAbsentBatch)
}

// Info describes the filter.
func (f *Filter[K]) Info() Info { return infoOf(&f.body) }

// Contains reports whether a key may have been added within the window. False is certain. It takes no lock.
func (f *Filter[K]) Contains(key K) bool { return f.body.Contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]), and returns how many are true. It is
// faster, since the keys' cache misses overlap. It panics if found is shorter than keys.
func (f *Filter[K]) ContainsBatch(keys []K, found []bool) int {
	return f.body.ContainsBatch(keys, found)
}

// EstimatedCount returns about how many keys the filter holds. A renewed key counts up to
// five times. It reads every bit.
func (f *Filter[K]) EstimatedCount() uint64 { return f.body.Fill().Count }

// EstimatedRate returns the false-positive rate at present. It reads every bit.
func (f *Filter[K]) EstimatedRate() float64 { return f.body.Fill().Rate }

// WriteTo writes the filter's file, which holds every key that was added before the call and is
// not yet forgotten. Adds may go on meanwhile. [mmap.Save] replaces a file with it atomically.
// It returns w's error or [mmap.ErrClosed].
func (f *Filter[K]) WriteTo(w io.Writer) (int64, error) { return f.body.WriteTo(w) }

// Close gives the memory back now, rather than when f is collected. It is safe under running
// calls. Afterwards Contains is true of every key, and adds return [mmap.ErrClosed].
// It fails only if the system cannot unmap the memory.
func (f *Filter[K]) Close() error { return f.body.Close() }

package rolling

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/core"
)

// ErrLate reports a time that is more than a window before the newest.
var ErrLate = errors.New("the time is more than a window before the newest")

// NoTime is the newest time of a filter that has been given none.
const NoTime int64 = -1

// eventClock is a clock that the caller advances. Times are nanoseconds since 1970.
type eventClock struct {
	elapsed atomic.Int64 // since the first time that it was given

	mu     sync.Mutex // guards newest, and changes to elapsed
	newest int64
}

const startOf2100 = 4_102_444_800 // in Unix seconds

// Nanoseconds converts an event's time. The limits keep every difference within a time.Duration.
func Nanoseconds(t time.Time) (int64, error) {
	if seconds := t.Unix(); seconds < 0 || seconds >= startOf2100 {
		return 0, core.Invalid("an event's time must be from 1970 to 2099")
	}
	return t.UnixNano(), nil
}

// IsLate reports whether an event's time is too far before the newest.
func (s Settings) IsLate(at, newest int64) bool { return newest-at > int64(s.Window) }

// Advance moves a filter with EventTime on to an event's time. An earlier time changes nothing.
func (f *Filter) Advance(at int64) error {
	if !f.EventTime {
		return core.Invalid("the filter runs on the machine's clock")
	}
	c := &f.events
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.newest == NoTime:
		c.newest = at
	case at > c.newest:
		c.elapsed.Add(at - c.newest)
		c.newest = at
	case f.IsLate(at, c.newest):
		return fmt.Errorf("%w, by %v", ErrLate, time.Duration(c.newest-at))
	}
	return f.Err()
}

// Newest returns the latest time that Advance was given, or NoTime.
func (f *Filter) Newest() int64 {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	return f.events.newest
}

// AddIfAbsentAt is Advance and AddIfAbsent for each hash in turn. No other goroutine may use the
// filter meanwhile, and the times must not fall. After an error, the hashes that were left out are false.
func (f *Filter) AddIfAbsentAt(hashes []uint64, times []int64, added []bool) (count int, err error) {
	clear(added[:len(hashes)])
	for done := 0; done < len(hashes); {
		if err := f.Advance(times[done]); err != nil {
			return count, err
		}
		// The answers are the same at any time before the generations change, so those hashes are one batch.
		steady := f.untilChange()
		end := done + 1
		for end < len(hashes) && time.Duration(times[end]-times[done]) < steady {
			end++
		}
		n, addErr := f.AddIfAbsentBatch(hashes[done:end], added[done:])
		count += n
		advanceErr := f.Advance(times[end-1])
		if err := cmp.Or(addErr, advanceErr); err != nil {
			return count, err
		}
		done = end
	}
	return count, nil
}

// untilChange returns how long after an add now the next generation opens, or the oldest is dropped.
func (f *Filter) untilChange() time.Duration {
	now := f.now()
	q := f.live(f.queue.Load(), now)
	until := f.Window / quarters
	if f.takesKeys(&q, now) {
		until -= now - q.opened[len(q.opened)-1]
	}
	if len(q.opened) > 0 {
		until = min(until, f.life()-(now-q.opened[0]))
	}
	return until
}

package dedupe

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/kinds/rolling"
)

// stamp is a row's line number, and its time in nanoseconds since 1970.
type stamp struct{ line, time int64 }

// timeline follows the times of the rows, in the input's order.
type timeline struct {
	filter *rolling.Filter
	newest int64  // the newest time so far
	name   string // the input that has that time; empty if it comes from the state file
	line   int64  // its line there

	// A leap is a row that is more than a window ahead of all before it. Its time may be
	// wrong, and a state file with that time would refuse every later row as late.
	beforeLeap, afterLeap int64 // the newest time on each side of the last leap
	// inDoubt is set while the last row is a leap, or has gone back to the time before one.
	// It is the only field that the goroutine that saves reads.
	inDoubt atomic.Bool
}

func newTimeline(filter *rolling.Filter) *timeline {
	return &timeline{filter: filter, newest: filter.Newest()}
}

// take returns the time at which a row counts as seen, which is the newest time so far.
func (t *timeline) take(name string, r stamp) (int64, error) {
	if t.filter.IsLate(r.time, t.newest) {
		if t.filter.IsLate(r.time, t.afterLeap) && !t.filter.IsLate(r.time, t.beforeLeap) {
			t.inDoubt.Store(true)
		}
		return 0, t.late(name, r)
	}
	leaps := t.newest != rolling.NoTime && t.filter.IsLate(t.newest, r.time)
	if leaps {
		t.beforeLeap, t.afterLeap = t.newest, r.time
	}
	if leaps != t.inDoubt.Load() {
		t.inDoubt.Store(leaps)
	}
	if r.time > t.newest {
		t.newest = r.time
		t.name, t.line = name, r.line
	}
	return t.newest, nil
}

func (t *timeline) late(name string, r stamp) error {
	source, advice := "in the state", "start a new state"
	if t.name != "" {
		source, advice = fmt.Sprintf("at %s:%d", t.name, t.line), "sort the rows by time"
	}
	return fmt.Errorf("%s:%d: %w: it is %s, and the newest is %s, %s; correct the wrong one, or %s",
		name, r.line, rolling.ErrLate, formatTime(r.time), formatTime(t.newest), source, advice)
}

func formatTime(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339Nano) }

// isInDoubt reports whether the newest time should not be saved yet. It is false without a timeline.
func (t *timeline) isInDoubt() bool { return t != nil && t.inDoubt.Load() }

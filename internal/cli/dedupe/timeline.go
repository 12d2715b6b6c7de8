package dedupe

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/kinds/rolling"
)

// timeline follows the times of the rows, in the input's order.
type timeline struct {
	filter *rolling.Filter
	newest int64
	name   string // of the input that has the newest time; empty if it is the state's
	line   int64

	// leapt is set while the last row is more than a window ahead of all before it. Its
	// clock may be wrong, and a state with its time would refuse every later row.
	leapt atomic.Bool
}

func newTimeline(filter *rolling.Filter) *timeline {
	return &timeline{filter: filter, newest: filter.Newest()}
}

// take returns the time as of which a row counts, which is the newest so far.
func (t *timeline) take(name string, r row) (int64, error) {
	if t.filter.IsLate(r.time, t.newest) {
		return 0, t.late(name, r)
	}
	if leaps := t.newest != rolling.NoTime && t.filter.IsLate(t.newest, r.time); leaps != t.leapt.Load() {
		t.leapt.Store(leaps)
	}
	if r.time > t.newest {
		t.newest, t.name, t.line = r.time, name, r.line
	}
	return t.newest, nil
}

func (t *timeline) late(name string, r row) error {
	source, advice := "in the state", "start a new state"
	if t.name != "" {
		source, advice = fmt.Sprintf("at %s:%d", t.name, t.line), "sort the rows by time"
	}
	return fmt.Errorf("%s:%d: %w: it is %s, and the newest is %s, %s; correct the wrong one, or %s",
		name, r.line, rolling.ErrLate, formatTime(r.time), formatTime(t.newest), source, advice)
}

func formatTime(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339Nano) }

// isInDoubt reports whether the newest time should not be saved yet. It is false without a timeline.
func (t *timeline) isInDoubt() bool { return t != nil && t.leapt.Load() }

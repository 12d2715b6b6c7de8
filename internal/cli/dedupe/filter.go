package dedupe

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/rolling"
	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// filter is a scalable filter, or with a window a rolling one.
type filter struct {
	bits
	hashing file.Hashing
	size    func() uint64
	rolling *rolling.Filter // nil without a window
}

// add sets added[i] to whether hashes[i] is new, as of times[i] if there are times.
func (f *filter) add(hashes []uint64, times []int64, added []bool) (int, error) {
	if len(times) > 0 {
		return f.rolling.AddIfAbsentAt(hashes, times, added)
	}
	return f.AddIfAbsentBatch(hashes, added)
}

// bits is what both kinds of filter can do.
type bits interface {
	io.WriterTo
	AddIfAbsentBatch(hashes []uint64, added []bool) (int, error)
}

func ofScalable(f *scalable.Filter, err error) (*filter, error) {
	if err != nil {
		return nil, err
	}
	size := func() uint64 { return f.Layout().Size() }
	return &filter{bits: f, hashing: f.Hashing(), size: size}, nil
}

func ofRolling(f *rolling.Filter, err error) (*filter, error) {
	if err != nil {
		return nil, err
	}
	return &filter{bits: f, hashing: f.Hashing, size: f.Bytes, rolling: f}, nil
}

// DefaultCapacity returns the capacity for a user who names none.
//
// With times from the rows, the filter starts a new generation for each quarter of a window in
// the log, however few rows that has. So a short window gets a small capacity, or clearing the
// generations' memory would take most of the time.
func (o Options) DefaultCapacity() uint64 {
	const usual, least, rowsPerSecond = 250_000, 1000, 100
	if o.Time == "" {
		return usual
	}
	return min(usual, max(least, uint64(o.Window/time.Second)*rowsPerSecond))
}

func newFilter(o Options) (*filter, error) {
	hashing, err := core.NewHashing[[]byte](nil)
	if err != nil {
		return nil, err
	}
	hashing.IgnoreCase = o.IgnoreCase
	if o.Window == 0 {
		return ofScalable(scalable.New(hashing, o.Capacity, o.Rate))
	}
	return ofRolling(rolling.New(rolling.Settings{
		Hashing: hashing, Window: o.Window, Capacity: o.Capacity, Rate: o.Rate, EventTime: o.Time != "",
	}))
}

// filterOf returns the filter in a state file. It refuses one that would not do what the options ask.
func filterOf(stored *file.File, o Options) (*filter, error) {
	f, err := openKind(stored, o)
	switch {
	case err != nil:
		return nil, err
	case stored.Keys != file.Text:
		return nil, fmt.Errorf("%w: it holds %s keys, not lines of text", file.ErrKeyKind, stored.Keys)
	case stored.Rate > o.Rate:
		return nil, fmt.Errorf("it was made to drop up to %g of new lines, not %g; give -p %g to accept that",
			stored.Rate, o.Rate, stored.Rate)
	case o.IgnoreCase && !stored.IgnoreCase:
		return nil, errors.New("it was made without -i; leave that out, or start a new state")
	}
	return f, nil
}

func openKind(stored *file.File, o Options) (*filter, error) {
	if stored.Kind != file.Rolling {
		f, err := scalable.Of(stored)
		if err == nil && o.Window != 0 {
			err = errors.New("it was made without --window, and never forgets; leave that out, or start a new state")
		}
		return ofScalable(f, err)
	}
	f, err := rolling.Copy(stored)
	switch {
	case err != nil:
	case f.Window != o.Window:
		err = fmt.Errorf("it was made with --window %v; give that, or start a new state", f.Window)
	case f.EventTime && o.Time == "":
		err = errors.New("it was made with --time; give that, or start a new state")
	case !f.EventTime && o.Time != "":
		err = errors.New("it was made without --time; leave that out, or start a new state")
	}
	return ofRolling(f, err)
}

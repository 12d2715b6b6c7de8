package kinds

import (
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/core"
)

// FillInParallel calls fill with an add function that many goroutines may call at once.
// The filter must be a plain one. It returns fill's error, or a *FullError.
func (f *Filter) FillInParallel(fill func(add func([]uint64) error) error) error {
	ranges := core.NewRanges(f.Table())
	var count atomic.Uint64
	count.Store(f.Count)
	tally := func(fresh int) error {
		if count.Add(uint64(fresh)) > f.Capacity {
			return &FullError{f.Capacity}
		}
		return nil
	}
	err := fill(func(hashes []uint64) error { return tally(ranges.Add(hashes)) })
	if err == nil {
		err = tally(ranges.Flush())
	}
	f.Count = count.Load()
	return err
}

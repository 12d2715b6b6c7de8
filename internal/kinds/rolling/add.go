package rolling

import (
	"slices"
	"time"

	"github.com/bloomline/bloomline/internal/kinds/scalable"
)

// beginAdd returns the generation that takes keys now, and the live ones before it.
// Unless it fails, it leaves mu held for reading.
func (f *Filter) beginAdd() (newest *scalable.Filter, older []*scalable.Filter, err error) {
	for now := f.now(); ; {
		f.mu.RLock()
		if q := f.queue.Load(); f.takesKeys(q, now) && now-q.opened[0] < f.life() {
			last := len(q.filters) - 1
			return q.filters[last], q.filters[:last], nil
		}
		f.mu.RUnlock()
		if now, err = f.rotate(); err != nil {
			return nil, nil, err
		}
	}
}

func (f *Filter) takesKeys(q *queue, now time.Duration) bool {
	return len(q.opened) > 0 && now-q.opened[len(q.opened)-1] < f.Window/quarters
}

// rotate drops and opens generations as the clock demands, and returns its reading.
func (f *Filter) rotate() (time.Duration, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.now()
	q := f.expire(now)
	if err := f.Err(); err != nil || f.takesKeys(q, now) {
		return now, err
	}
	layout, err := f.plan(max(f.Capacity/quarters, sustained(q.filters)))
	if err != nil {
		return now, scalable.ErrFull // the settings were checked, so it is the traffic
	}
	g, err := scalable.Blank(f.Hashing, layout)
	if err == nil {
		f.queue.Store(&queue{append(slices.Clip(q.filters), g), append(slices.Clip(q.opened), now)})
	}
	return now, err
}

// sustained returns how many keys each of the last two generations took at least.
// So traffic that stays above the capacity gets one layer of the right size, and a
// short burst leaves no trace.
func sustained(generations []*scalable.Filter) uint64 {
	n := len(generations)
	if n < 2 {
		return 0
	}
	return min(generations[n-1].Layout().Count(), generations[n-2].Layout().Count())
}

// Add adds a hash, or renews it.
func (f *Filter) Add(hash uint64) error {
	if generations := f.queue.Load().filters; len(generations) > 0 {
		generations[len(generations)-1].Prefetch(hash) // its blocks arrive while the clock is read
	}
	newest, _, err := f.beginAdd()
	if err != nil {
		return err
	}
	_, err = newest.AddPrefetched(hash)
	f.mu.RUnlock()
	return err
}

// AddIfAbsent adds the hash unless it is found, and reports whether it did.
func (f *Filter) AddIfAbsent(hash uint64) (bool, error) {
	for _, g := range f.queue.Load().filters {
		g.Prefetch(hash)
	}
	newest, older, err := f.beginAdd()
	if err != nil {
		return false, err
	}
	defer f.mu.RUnlock()
	if contains(older, hash) {
		return false, nil
	}
	return newest.AddPrefetched(hash)
}

// AddAll is Add for each hash, and returns how many the newest generation lacked.
// It reads the clock once.
func (f *Filter) AddAll(hashes []uint64, scratch []bool) (int, error) {
	newest, _, err := f.beginAdd()
	if err != nil {
		return 0, err
	}
	defer f.mu.RUnlock()
	return newest.AddIfAbsentBatch(hashes, scratch)
}

// AddIfAbsentBatch sets added[i] to AddIfAbsent(hashes[i]), in order, and returns how
// many are true. After an error, the hashes that were left out are false. It reads
// the clock once.
func (f *Filter) AddIfAbsentBatch(hashes []uint64, added []bool) (int, error) {
	newest, older, err := f.beginAdd()
	if err != nil {
		clear(added[:len(hashes)])
		return 0, err
	}
	defer f.mu.RUnlock()
	return newest.AddIfAbsentFrom(older, hashes, added)
}

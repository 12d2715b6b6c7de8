package scalable

import (
	"slices"

	"github.com/bloomline/bloomline/internal/core"
)

// Space returns how many keys fit before the filter must grow.
func (f *Filter) Space() uint64 { return f.newest().space() }

// Grow adds a layer if the newest is full.
func (f *Filter) Grow() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.grow()
}

func (f *Filter) grow() error {
	if err := f.Err(); err != nil || f.Space() > 0 {
		return err
	}
	next, err := f.Layout().Next()
	if err != nil {
		return err
	}
	table, err := core.NewTable(next.Shape)
	if err != nil {
		return err
	}
	list := append(slices.Clip(f.list()), &layer{Table: table})
	f.layers.Store(&list)
	return nil
}

// Insert adds and counts hashes without looking for them first, so the counts
// and layers that result do not depend on the bits that were set. It is for a
// filter with one user at a time.
func (f *Filter) Insert(hashes []uint64) error {
	for len(hashes) > 0 {
		if f.Space() == 0 {
			if err := f.Grow(); err != nil {
				return err
			}
		}
		l := f.newest()
		n := min(uint64(len(hashes)), l.space())
		l.AddBatch(hashes[:n])
		l.count.Add(n)
		hashes = hashes[n:]
	}
	return f.Err()
}

// Prefetch starts to fetch every block that an add of the hash will touch, so that the add
// waits for memory once. Only the last layers are large enough to miss the cache.
func (f *Filter) Prefetch(hash uint64) {
	list := f.list()
	for _, l := range list[max(0, len(list)-prefetchedLayers):] {
		l.PrefetchOne(hash)
	}
}

// AddIfAbsent adds the hash and reports whether it was new.
//
// The CPU starts the next call's fetch while this one waits, but only if few instructions
// lie between the two. So the usual case does no more than it must.
func (f *Filter) AddIfAbsent(hash uint64) (bool, error) {
	if list := f.list(); len(list) > 1 || list[0].Lines > 1 {
		f.Prefetch(hash)
	}
	return f.AddPrefetched(hash)
}

// AddPrefetched is AddIfAbsent for a caller that has called Prefetch.
func (f *Filter) AddPrefetched(hash uint64) (bool, error) {
	asked := f.list()
	last := len(asked) - 1
	l := asked[last]
	if l.HasBits(hash) || last > 0 && contains(asked[:last], hash) {
		return false, f.Err()
	}

	f.mu.Lock()
	if f.newest() != l || l.space() == 0 {
		isNew, err := f.addOne(hash, last)
		f.mu.Unlock()
		return isNew, err
	}
	// If a racing call has added the hash since, this add finds no bit to set.
	isNew := l.AddLocked(hash)
	if isNew {
		l.count.Add(1)
	}
	f.mu.Unlock()
	if !isNew {
		return false, f.Err()
	}
	return true, nil
}

// addOne adds a hash unless a layer has it. The caller holds the lock, and has already
// found that the layers before index unsure lack the hash.
func (f *Filter) addOne(hash uint64, unsure int) (bool, error) {
	if contains(f.list()[unsure:], hash) {
		return false, f.Err()
	}
	if err := f.grow(); err != nil {
		return false, err
	}
	l := f.newest()
	l.AddLocked(hash)
	l.count.Add(1)
	return true, nil
}

// AddAll is AddIfAbsentBatch as every kind has it.
func (f *Filter) AddAll(hashes []uint64, scratch []bool) (int, error) {
	return f.AddIfAbsentBatch(hashes, scratch)
}

// AddIfAbsentBatch sets added[i] to AddIfAbsent(hashes[i]), in order, and returns
// how many are true. After an error, the hashes that were left out are false.
func (f *Filter) AddIfAbsentBatch(hashes []uint64, added []bool) (total int, err error) {
	clear(added[:len(hashes)])
	s := sieves.Get().(*sieve)
	defer sieves.Put(s)
	for done := 0; done < len(hashes); done += window {
		part := hashes[done:min(len(hashes), done+window)]
		s.fill(part)
		n, err := f.addWindow(s, added)
		total += n
		if err != nil {
			return total, err
		}
		added = added[len(part):]
	}
	return total, f.Err()
}

// addWindow adds the sieve's hashes that no layer has, and marks them in added.
func (f *Filter) addWindow(s *sieve, added []bool) (n int, err error) {
	// Only the newest layer changes, so the others need no lock.
	list := f.list()
	unsure := len(list) - 1
	s.drop(list[:unsure])
	if !f.mu.TryLock() {
		s.drop(list[unsure:]) // wait for memory now, and not while others wait for us
		f.mu.Lock()
	}
	defer f.mu.Unlock()
	list = f.list()
	last := len(list) - 1
	s.drop(list[unsure:last])
	if l := list[last]; uint64(s.left) <= l.space() {
		n = l.AddIfAbsentBatchLocked(s.hashes[:s.left], s.answers[:s.left])
		l.count.Add(uint64(n))
		for i, place := range s.places[:s.left] {
			added[place] = s.answers[i]
		}
		return n, nil
	}
	// The layer may fill up within this window.
	s.drop(list[last:])
	for i, place := range s.places[:s.left] {
		added[place], err = f.addOne(s.hashes[i], last)
		if err != nil {
			return n, err
		}
		if added[place] {
			n++
		}
	}
	return n, nil
}

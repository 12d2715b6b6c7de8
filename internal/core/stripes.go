package core

import "sync"

// Stripes makes racing adds of one key take turns, so that exactly one finds it
// new. Atomic ORs alone cannot: each racer may be first to a different bit.
type Stripes [64]paddedMutex

type paddedMutex struct {
	sync.Mutex
	_ [BlockSize - 8]byte // a cache line each
}

// For returns the lock of a hash.
func (s *Stripes) For(hash uint64) *sync.Mutex { return &s[hash%uint64(len(s))].Mutex }

// AddIfAbsent adds a hash from any goroutine, and reports whether it was new.
func (s *Stripes) AddIfAbsent(t *Table, hash uint64) bool {
	if t.Contains(hash) {
		return false
	}
	return s.add(t, hash)
}

func (s *Stripes) add(t *Table, hash uint64) bool {
	lock := s.For(hash)
	lock.Lock()
	isNew := t.AddAtomic(hash)
	lock.Unlock()
	return isNew
}

// addIfAbsentBatch is AddIfAbsent for each hash of a window in turn.
func (s *Stripes) addIfAbsentBatch(t *Table, hashes []uint64, added []bool) (fresh int) {
	if t.Lines > 1 {
		t.Prefetch(hashes)
	}
	t.ContainsBatch(hashes, added)
	for i, hash := range hashes {
		wasPresent := added[i]
		added[i] = !wasPresent && s.add(t, hash)
		if added[i] {
			fresh++
		}
	}
	return fresh
}

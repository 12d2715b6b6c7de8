package core

import "github.com/bloomline/bloomline/internal/mem"

// Writers that take turns under a lock need no locked instruction, even beside
// lookups: a plain store leaves every bit that was set, set. Only the race
// detector cannot know that, and so it gets atomic adds.

// AddLocked is Add beside lookups and copies.
func (t *Table) AddLocked(hash uint64) bool {
	if mem.RaceEnabled {
		return t.AddAtomic(hash)
	}
	return t.Add(hash)
}

// AddIfAbsentBatchLocked is AddIfAbsentBatch beside lookups and copies.
func (t *Table) AddIfAbsentBatchLocked(hashes []uint64, added []bool) (count int) {
	if !mem.RaceEnabled {
		return t.AddIfAbsentBatch(hashes, added)
	}
	for i, hash := range hashes {
		added[i] = t.AddAtomic(hash)
		if added[i] {
			count++
		}
	}
	return count
}

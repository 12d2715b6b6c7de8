package counting

import (
	"fmt"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
)

const (
	// Turn is how many keys change under one hold of the lock.
	Turn = 1024
	// group is how many keys of a batch are prefetched together.
	group = 16
)

// Add counts a hash once more.
func (t *Table) Add(hash uint64) {
	t.prefetch([]uint64{hash})
	t.mu.Lock()
	if !t.closed {
		t.add(hash)
	}
	t.mu.Unlock()
}

// Remove takes back one Add. It changes nothing and returns false if the hash tests absent.
func (t *Table) Remove(hash uint64) bool {
	t.prefetch([]uint64{hash})
	t.mu.Lock()
	removed := !t.closed && t.remove(hash)
	t.mu.Unlock()
	return removed
}

// AddAll is AddBatch as every kind has it. It fails if counters have stuck for lack of memory.
func (t *Table) AddAll(hashes []uint64, _ []bool) (int, error) {
	fresh := t.AddBatch(hashes)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.side.refusal != nil {
		return fresh, fmt.Errorf("the counters have outgrown their memory: %w", t.side.refusal)
	}
	return fresh, nil
}

// AddBatch is Add for each hash in turn, and returns how many tested absent before.
func (t *Table) AddBatch(hashes []uint64) (fresh int) {
	t.inGroups(hashes, func(from, to int) {
		if t.bits.Lines == 1 {
			fresh += t.raise(hashes[from:to])
			return
		}
		for _, hash := range hashes[from:to] {
			if t.add(hash) {
				fresh++
			}
		}
	})
	return fresh
}

// RemoveBatch is Remove for each hash in turn. It sets removed[i] to the
// result, and returns how many were removed.
func (t *Table) RemoveBatch(hashes []uint64, removed []bool) (count int) {
	removed = removed[:len(hashes):len(removed)]
	clear(removed)
	t.inGroups(hashes, func(from, to int) { count += t.removeAll(hashes[from:to], removed[from:to]) })
	return count
}

// add reports whether the hash tested absent before.
func (t *Table) add(hash uint64) bool {
	if t.bits.Lines == 1 {
		return t.raise([]uint64{hash}) > 0
	}
	var blockHashes [core.MaxLines]uint64
	for i := range t.bits.Lines {
		blockHashes[i] = hash
		hash = asm.NextLine(hash)
	}
	return t.raise(blockHashes[:t.bits.Lines]) > 0
}

func (t *Table) remove(hash uint64) bool {
	if !t.bits.Contains(hash) {
		return false
	}
	for range t.bits.Lines {
		t.lower(hash)
		hash = asm.NextLine(hash)
	}
	return true
}

// removeAll sets removed[i] for each hash that it removes, and counts those.
func (t *Table) removeAll(hashes []uint64, removed []bool) (count int) {
	for i := 0; i < len(hashes); i++ {
		// Where a key has one block, the kernel's test of that block is the whole lookup.
		if t.bits.Lines == 1 {
			done := lowerCodes(t.blocks, t.codes, hashes[i:])
			count += core.AllFound(removed[i : i+done])
			i += done
		}
		if i < len(hashes) && t.remove(hashes[i]) {
			removed[i] = true
			count++
		}
	}
	return count
}

// inGroups calls change for each group of a batch, under the lock, unless the
// table is closed. The blocks and codes of a group are prefetched two groups
// ahead. Its side table entries, which the codes link to, follow one group ahead.
func (t *Table) inGroups(hashes []uint64, change func(from, to int)) {
	groupAt := func(from int) []uint64 { return hashes[min(from, len(hashes)):min(from+group, len(hashes))] }
	t.prefetch(groupAt(0))
	t.prefetch(groupAt(group))
	for turn := 0; turn < len(hashes); turn += Turn {
		end := min(turn+Turn, len(hashes))
		t.mu.Lock()
		for from := turn; from < end && !t.closed; from += group {
			t.prefetch(groupAt(from + 2*group))
			t.prefetchLinked(groupAt(from + group))
			change(from, min(from+group, end))
		}
		t.mu.Unlock()
	}
}

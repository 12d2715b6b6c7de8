package counting

import (
	"fmt"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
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
			t.prefetchEntries(groupAt(from + group))
			change(from, min(from+group, end))
		}
		t.mu.Unlock()
	}
}

// isCached reports whether the table is so small that prefetches would only cost time.
func (t *Table) isCached() bool { return 2*t.bits.Blocks <= asm.CachedBlocks }

// prefetch starts to fetch the blocks and codes of each hash. It needs no lock.
func (t *Table) prefetch(hashes []uint64) {
	if !t.isCached() {
		asm.Prefetch(t.blocks, t.bits.Lines, hashes)
		asm.Prefetch(t.codes, t.bits.Lines, hashes)
	}
}

// prefetchEntries starts to fetch the side table entries of each hash, if enough
// blocks have one to repay the search.
func (t *Table) prefetchEntries(hashes []uint64) {
	if t.isCached() || t.side.used.Load() < t.bits.Blocks/16 {
		return
	}
	eachQuarter := []uint64{0, 1 << 62, 2 << 62, 3 << 62} // the hashes of an entry's four cache lines
	for _, hash := range hashes {
		for range t.bits.Lines {
			index, _ := asm.Locate(t.bits.Blocks, hash)
			if codes := &t.codes[index]; isInSideTable(codes) && linkOf(codes) != noEntry {
				asm.Prefetch(mem.View[asm.Block](t.side.entry(linkOf(codes))[:]), 1, eachQuarter)
			}
			hash = asm.NextLine(hash)
		}
	}
}

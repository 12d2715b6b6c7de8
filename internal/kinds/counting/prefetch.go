package counting

import (
	"sync/atomic"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

// canPrefetch is false without kernels, since Go has no prefetch instruction.
var canPrefetch = asm.Kernel() != "purego"

// isCached reports whether the table is so small that prefetches would only cost time.
func (t *Table) isCached() bool { return 2*t.bits.Blocks <= mem.CachedBlocks }

// prefetch starts to fetch the blocks and codes of each hash. It needs no lock.
func (t *Table) prefetch(hashes []uint64) {
	if !t.isCached() {
		asm.Prefetch(t.blocks, t.bits.Lines, hashes)
		asm.Prefetch(t.codes, t.bits.Lines, hashes)
	}
}

// prefetchLinked is the second step after prefetch, under the lock. It starts to
// fetch the side table entries of each hash, if enough blocks have one to repay the search.
func (t *Table) prefetchLinked(hashes []uint64) {
	switch {
	case t.isCached():
	case !canPrefetch:
		t.touch(hashes)
	case t.side.used.Load() >= t.bits.Blocks/16:
		t.prefetchEntries(hashes)
	}
}

func (t *Table) prefetchEntries(hashes []uint64) {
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

// touch reads the blocks and codes of each hash in one short loop, so that the
// waits for memory overlap. The loads are atomic only to make the compiler keep them.
func (t *Table) touch(hashes []uint64) {
	for _, hash := range hashes {
		for range t.bits.Lines {
			index, _ := asm.Locate(t.bits.Blocks, hash)
			atomic.LoadUint64(&t.blocks[index][0])
			atomic.LoadUint64(&t.codes[index][0])
			hash = asm.NextLine(hash)
		}
	}
}

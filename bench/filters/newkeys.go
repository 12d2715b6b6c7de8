package main

import (
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/counting"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/rolling"
	"github.com/bloomline/bloomline/scalable"
)

// newKeyEntrants returns the filters whose adds do less work for a key that is already
// present. They are timed only with keys that are really new.
func newKeyEntrants(s setting) []entrant[uint64] {
	named := func(name string, empty func(setting) *goFilter[uint64]) entrant[uint64] {
		return entrant[uint64]{name: name, enter: func() contender[uint64] { return empty(s) }}
	}
	return []entrant[uint64]{
		named("bloomline-if-absent", ifAbsentFilter),
		named("parquet-go-if-absent", parquetIfAbsent),
		named("bloomline-concurrent", concurrentFilter),
		named("atomic-or", atomicOrFilter),
		named("bloomline-concurrent-if-absent", concurrentIfAbsent),
		named("bloomline-rolling", rollingFilter),
		named("bloomline-scalable", scalableFilter),
		named("bloomline-counting", countingFilter),
	}
}

//go:noinline
func ifAbsentFilter(s setting) *goFilter[uint64] {
	f, added := must(blocked.New[uint64](s.keys, s.rate)), make([]bool, largeBatch)
	return &goFilter[uint64]{
		addEach: func(keys []uint64) {
			for i, key := range keys {
				added[i] = f.AddIfAbsent(key)
			}
		},
		addBatch:    func(keys []uint64) { f.AddIfAbsentBatch(keys, added) },
		lookupBatch: f.ContainsBatch, bytes: f.Info().Bytes, free: f.Close,
	}
}

//go:noinline
func concurrentFilter(s setting) *goFilter[uint64] {
	f := must(concurrent.New[uint64](s.keys, s.rate))
	return &goFilter[uint64]{
		addEach: func(keys []uint64) {
			for _, key := range keys {
				f.Add(key)
			}
		},
		addBatch: f.AddBatch, shared: true,
		lookupBatch: f.ContainsBatch, bytes: f.Info().Bytes, free: f.Close,
	}
}

//go:noinline
func concurrentIfAbsent(s setting) *goFilter[uint64] {
	f := must(concurrent.New[uint64](s.keys, s.rate))
	return &goFilter[uint64]{
		build: func(t form[uint64], members uint64) { t.each(0, members, f.AddBatch) },
		addEach: func(keys []uint64) {
			for _, key := range keys {
				f.AddIfAbsent(key)
			}
		},
		lookupBatch: f.ContainsBatch, bytes: f.Info().Bytes, free: f.Close,
	}
}

// rollingFilter takes all its keys in one generation, which is a quarter of a window.
//
//go:noinline
func rollingFilter(s setting) *goFilter[uint64] {
	f := must(rolling.New[uint64](24*time.Hour, 4*s.keys, s.rate))
	check(f.Add(0)) // it has no memory before its first add
	return &goFilter[uint64]{
		addEach: func(keys []uint64) {
			for _, key := range keys {
				check(f.Add(key))
			}
		},
		addBatch: func(keys []uint64) { check(f.AddBatch(keys)) }, shared: true,
		lookupBatch: f.ContainsBatch, bytes: f.Info().Bytes, free: f.Close,
	}
}

//go:noinline
func scalableFilter(s setting) *goFilter[uint64] {
	f := must(scalable.New[uint64](s.keys, s.rate))
	return &goFilter[uint64]{
		addEach: func(keys []uint64) {
			for _, key := range keys {
				check(f.Add(key))
			}
		},
		addBatch: func(keys []uint64) { check(f.AddBatch(keys)) }, shared: true,
		lookupBatch: f.ContainsBatch, bytes: f.Info().Bytes, free: f.Close,
	}
}

//go:noinline
func countingFilter(s setting) *goFilter[uint64] {
	f := must(counting.New[uint64](s.keys, s.rate))
	return &goFilter[uint64]{
		addEach: func(keys []uint64) {
			for _, key := range keys {
				f.Add(key)
			}
		},
		addBatch: f.AddBatch, shared: true,
		lookupBatch: f.ContainsBatch, bytes: f.Info().Bytes, free: f.Close,
	}
}

// atomicOrFilter is the usual lock-free design on our layout: one atomic OR for
// each bit that is missing. Its batches prefetch, which the usual one does not.
//
//go:noinline
func atomicOrFilter(s setting) *goFilter[uint64] {
	table := must(core.NewTable(must(core.Plan(s.keys, s.rate))))
	blocks := mem.View[asm.Block](table.Bytes())
	return &goFilter[uint64]{
		build: func(t form[uint64], members uint64) {
			t.each(0, members, func(keys []uint64) {
				integerLoops.hash.inWindows(keys, func(hashes []uint64) int { table.AddBatch(hashes); return 0 })
			})
		},
		addEach: func(keys []uint64) {
			for _, key := range keys {
				orEachBit(blocks, intHasher.Hash(key))
			}
		},
		addBatch: func(keys []uint64) {
			integerLoops.hash.inWindows(keys, func(hashes []uint64) int {
				table.Prefetch(hashes)
				for _, hash := range hashes {
					orEachBit(blocks, hash)
				}
				return 0
			})
		},
		lookupBatch: func(keys []uint64, found []bool) int {
			return integerLoops.hash.inWindows(keys, func(hashes []uint64) int {
				return table.ContainsBatch(hashes, found)
			})
		},
		shared: true, bytes: uint64(len(table.Bytes())), free: table.Close,
	}
}

func orEachBit(blocks []asm.Block, hash uint64) {
	at, bits := asm.Locate(uint64(len(blocks)), hash)
	for i := range &bits {
		word, mask := &blocks[at][i], uint64(1)<<(bits[i]&63)
		if atomic.LoadUint64(word)&mask == 0 {
			atomic.OrUint64(word, mask)
		}
	}
}

package main

import (
	"math"
	"sort"
	"sync"

	parquet "github.com/parquet-go/parquet-go/bloom"

	"github.com/bloomline/bloomline/internal/mem"
)

// parquetBitsPerKey sizes Parquet's layout, eight 32-bit words a block, by the
// same Poisson model as ours.
func parquetBitsPerKey(rate float64) float64 {
	hundredths := sort.Search(100_000, func(hundredths int) bool {
		return parquetRate(1+0.01*float64(hundredths)) <= rate
	})
	return 1 + 0.01*float64(hundredths)
}

// parquetRate returns the false-positive rate at a size. It sums over the number of keys
// in a block, which follows a Poisson distribution.
func parquetRate(bitsPerKey float64) (rate float64) {
	mean := 256 / bitsPerKey
	chance := math.Exp(-mean) // The chance that a block holds exactly this many keys.
	unset := 1.0              // The chance that a bit of such a block is still zero.
	for keys := 0.0; keys < 2*mean+50; keys++ {
		rate += chance * math.Pow(1-unset, 8)
		chance = chance * mean / (keys + 1)
		unset = unset * 31 / 32
	}
	return rate
}

// hashWindow is how many keys are hashed before a batch goes to a peer. The CPU
// overlaps the peer's cache misses best when no hashing lies between them.
const hashWindow = 256

var windows = sync.Pool{New: func() any { return new([hashWindow]uint64) }}

// hashFunc sets the hash of each key.
type hashFunc[K key] func(keys []K, hashes []uint64)

// inWindows hands keys to work as windows of hashes, and sums what it returns.
func (hashAll hashFunc[K]) inWindows(keys []K, work func(hashes []uint64) int) (sum int) {
	window := windows.Get().(*[hashWindow]uint64)
	defer windows.Put(window)
	for len(keys) > 0 {
		hashes := window[:min(len(keys), hashWindow)]
		hashAll(keys[:len(hashes)], hashes)
		sum, keys = sum+work(hashes), keys[len(hashes):]
	}
	return sum
}

//go:noinline
func parquetFilter[K key](s setting, t form[K]) *goFilter[K] {
	region := must(mem.Alloc(uint64(float64(s.keys)*parquetBitsPerKey(s.rate)/256+1) * parquet.BlockSize))
	f := parquet.MakeSplitBlockFilter(region.Bytes())
	loops := parquetLoopsFor(t)
	c := &goFilter[K]{
		lookupEach: func(keys []K, _ []bool) int { return loops.check(f, keys) },
		addEach:    func(keys []K) { loops.insert(f, keys) },
		lookupBatch: func(keys []K, _ []bool) int {
			return loops.hash.inWindows(keys, func(hashes []uint64) int { return checkHashes(f, hashes) })
		},
		addBatch: func(keys []K) {
			loops.hash.inWindows(keys, func(hashes []uint64) int { f.InsertBulk(hashes); return 0 })
		},
	}
	return c.storedIn(region)
}

//go:noinline
func checkHashes(f parquet.SplitBlockFilter, hashes []uint64) (hits int) {
	for _, hash := range hashes {
		hits += count(f.Check(hash))
	}
	return hits
}

//go:noinline
func parquetIfAbsent(s setting) *goFilter[uint64] {
	c, added := parquetFilter(s, integers), make([]bool, largeBatch)
	f := parquet.MakeSplitBlockFilter(c.bits)
	addAll := c.addBatch
	c.lookupEach = nil
	c.build = func(t form[uint64], members uint64) { t.each(0, members, addAll) }
	c.addEach = func(keys []uint64) {
		for i, key := range keys {
			hash := intHasher.Hash(key)
			added[i] = !f.Check(hash)
			f.Insert(hash)
		}
	}
	c.addBatch = func(keys []uint64) {
		integerLoops.hash.inWindows(keys, func(hashes []uint64) int {
			for i, hash := range hashes {
				added[i] = !f.Check(hash)
				f.Insert(hash)
			}
			return 0
		})
	}
	return c
}

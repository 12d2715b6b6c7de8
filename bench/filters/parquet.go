package main

import (
	"math"
	"sort"
	"sync"
	"unsafe"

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

func parquetFilter[K key](s setting, t form[K]) *goFilter[K] {
	return parquetWith(s, parquetLoopsFor(t))
}

// parquetEntrants returns parquet-go with and without a prefetch of its keys.
func parquetEntrants[K key](s setting, t form[K]) []entrant[K] {
	return []entrant[K]{
		{name: "parquet-go", enter: func() contender[K] { return parquetFilter(s, t) }},
		{name: "parquet-go-prefetch", enter: func() contender[K] { return prefetchingParquet(s, t) }},
	}
}

// prefetchingParquet has batches that prefetch their keys, as ours do. That takes
// assembly in Go. It has no single calls, since ours do not prefetch there either.
func prefetchingParquet[K key](s setting, t form[K]) *goFilter[K] {
	const step = 32 // A whole window's prefetches at once are slower.
	loops := parquetLoopsFor(t)
	hashAll := loops.hash
	loops.hash = func(keys []K, hashes []uint64) {
		for start := 0; start < len(keys); start += step {
			end := min(start+step, len(keys))
			prefetchLaterKeys(keys[start:end])
			hashAll(keys[start:end], hashes[start:end])
		}
	}
	f := parquetWith(s, loops)
	f.lookupEach, f.addEach = nil, nil
	return f
}

// prefetchLaterKeys starts to fetch as many keys from further on in the pool. The pool
// stores the bytes of its strings one after another, so those are a single range too.
func prefetchLaterKeys[K key](keys []K) {
	first := unsafe.Pointer(&keys[0])
	prefetchAhead(unsafe.Slice((*byte)(first), len(keys)*int(unsafe.Sizeof(keys[0]))))
	if texts, ok := any(keys).([]string); ok {
		start, last := unsafe.StringData(texts[0]), texts[len(texts)-1]
		gap := uintptr(unsafe.Pointer(unsafe.StringData(last))) - uintptr(unsafe.Pointer(start))
		prefetchAhead(unsafe.Slice(start, int(gap)+len(last)))
	}
}

//go:noinline
func parquetWith[K key](s setting, loops parquetLoops[K]) *goFilter[K] {
	region := must(mem.Alloc(uint64(float64(s.keys)*parquetBitsPerKey(s.rate)/256+1) * parquet.BlockSize))
	f := parquet.MakeSplitBlockFilter(region.Bytes())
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

package main

import (
	"runtime"
	"unsafe"

	"github.com/FastFilter/xorfilter"
	"github.com/bits-and-blooms/bloom/v3"
	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/mem"
)

// goPeers returns the other Go libraries. The form must be integers or emails.
func goPeers[K key](s setting, t form[K]) []entrant[K] {
	entrants := append(parquetEntrants(s, t), repeated("bits-and-blooms", s, t, classicFilter))
	// The fuse filter and the map need much memory, and cannot be given a rate.
	if s.keys > largeFilter || s.rate != usualRate {
		return entrants
	}
	return append(entrants,
		entrant[K]{name: "binary-fuse", enter: func() contender[K] { return fuseFilter[K]() }},
		// Its size is measured by the growth of the heap, so it must fill alone.
		entrant[K]{name: "map", fillsLater: true, enter: func() contender[K] {
			return byForm[K](exactSet[uint64](), exactSet[string]())
		}})
}

// byForm picks between loops that are written out for integers and for text.
func byForm[K key](forIntegers *goFilter[uint64], forText *goFilter[string]) *goFilter[K] {
	if f, ok := any(forIntegers).(*goFilter[K]); ok {
		return f
	}
	return any(forText).(*goFilter[K])
}

// storedIn records the region that holds a peer's bits. A region has the same huge pages as our filters.
func (f *goFilter[K]) storedIn(region *mem.Region) *goFilter[K] {
	f.bits, f.bytes, f.free = region.Bytes(), uint64(len(region.Bytes())), region.Close
	return f
}

//go:noinline
func classicFilter[K key](s setting, _ form[K]) *goFilter[K] {
	bits, hashes := bloom.EstimateParameters(uint(s.keys), s.rate)
	region := must(mem.Alloc((uint64(bits) + 63) / 64 * 8))
	f := bloom.FromWithM(mem.View[uint64](region.Bytes()), bits, hashes)
	return byForm[K](&goFilter[uint64]{
		lookupEach: func(keys []uint64, _ []bool) (hits int) {
			for i := range keys {
				hits += count(f.Test(rawBytes(&keys[i])))
			}
			return hits
		},
		addEach: func(keys []uint64) {
			for i := range keys {
				f.Add(rawBytes(&keys[i]))
			}
		},
	}, &goFilter[string]{
		lookupEach: func(keys []string, _ []bool) (hits int) {
			for _, key := range keys {
				hits += count(f.Test(unsafe.Slice(unsafe.StringData(key), len(key))))
			}
			return hits
		},
		addEach: func(keys []string) {
			for _, key := range keys {
				f.Add(unsafe.Slice(unsafe.StringData(key), len(key)))
			}
		},
	}).storedIn(region)
}

// fuseFilter is built once from all its keys. It mixes integers by itself.
//
//go:noinline
func fuseFilter[K key]() *goFilter[K] {
	var f *xorfilter.BinaryFuse[uint8]
	var all []uint64
	c := byForm[K](&goFilter[uint64]{
		build: func(t form[uint64], members uint64) {
			t.each(0, members, func(keys []uint64) { all = append(all, keys...) })
		},
		lookupEach: func(keys []uint64, _ []bool) (hits int) {
			for _, key := range keys {
				hits += count(f.Contains(key))
			}
			return hits
		},
	}, &goFilter[string]{
		build: func(t form[string], members uint64) {
			t.each(0, members, func(keys []string) {
				textLoops.hash.inWindows(keys, func(hashes []uint64) int { all = append(all, hashes...); return 0 })
			})
		},
		lookupEach: func(keys []string, _ []bool) (hits int) {
			for _, key := range keys {
				hits += count(f.Contains(xxh3.HashStringSeed(key, seed)))
			}
			return hits
		},
	})
	collect := c.build
	c.build = func(t form[K], members uint64) {
		collect(t, members)
		f, all = must(xorfilter.NewBinaryFuse[uint8](all)), nil
		region := must(mem.Alloc(uint64(len(f.Fingerprints))))
		f.Fingerprints = append(region.Bytes()[:0], f.Fingerprints...)
		c.storedIn(region)
	}
	return c
}

//go:noinline
func exactSet[K uint64 | string]() *goFilter[K] {
	var set map[K]struct{}
	var c *goFilter[K]
	c = &goFilter[K]{
		build: func(t form[K], members uint64) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			set = make(map[K]struct{}, members)
			arena := make([]byte, 0, int(members)*t.longest)
			runtime.ReadMemStats(&after)
			for i := range members {
				set[t.make(i, &arena)] = struct{}{}
			}
			c.bytes = after.TotalAlloc - before.TotalAlloc - uint64(cap(arena)-len(arena))
		},
		lookupEach: func(keys []K, _ []bool) (hits int) {
			for _, key := range keys {
				_, hit := set[key]
				hits += count(hit)
			}
			return hits
		},
	}
	return c
}

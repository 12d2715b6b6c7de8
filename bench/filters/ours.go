package main

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/mmap"
)

const ours = "bloomline"

// ourEntrants returns the plain filter, and then those that use it once it is full.
func ourEntrants[K key](s setting, t form[K]) (plain entrant[K], others []entrant[K]) {
	var f *blocked.Filter[K]
	plain = entrant[K]{name: ours, enter: func() contender[K] {
		f = must(blocked.New[K](s.keys, s.rate))
		return asContender(f)
	}}
	mapped := func() contender[K] { return mappedFilter(s, f) }
	others = []entrant[K]{{name: "bloomline-mapped", fillsLater: true, enter: mapped}}
	if canPrefetch && t.name == integers.name {
		others = append(others, entrant[K]{name: "bare-reads", fillsLater: true, enter: func() contender[K] {
			return any(newBareReads(bitsOf(f))).(contender[K])
		}})
	}
	return plain, others
}

// bitsOf returns a filter's memory. A blocked.Filter has the layout of a core.Filter.
func bitsOf[K key](f *blocked.Filter[K]) []byte {
	return (*core.Filter[K])(unsafe.Pointer(f)).Table.Bytes()
}

func plainFilter[K key](s setting, t form[K]) *goFilter[K] {
	return asContender(must(blocked.New[K](s.keys, s.rate, t.options...)))
}

//go:noinline
func asContender[K key](f *blocked.Filter[K]) *goFilter[K] {
	c := &goFilter[K]{
		lookupEach: func(keys []K, _ []bool) (hits int) {
			for _, key := range keys {
				hits += count(f.Contains(key))
			}
			return hits
		},
		addEach: func(keys []K) {
			for _, key := range keys {
				f.Add(key)
			}
		},
		lookupBatch: f.ContainsBatch, addBatch: f.AddBatch, addParallel: f.AddParallel,
		bits: bitsOf(f), bytes: f.Info().Bytes, free: f.Close,
	}
	// A generic loop passes Go's type dictionary around, which costs a few instructions a key.
	// That shows with short keys, so they get loops for their own type, as a user would write.
	switch c := any(c).(type) {
	case *goFilter[uint64]:
		integerCalls(c, any(f).(*blocked.Filter[uint64]))
	case *goFilter[uint32]:
		integer32Calls(c, any(f).(*blocked.Filter[uint32]))
	case *goFilter[netip.Addr]:
		addressCalls(c, any(f).(*blocked.Filter[netip.Addr]))
	}
	return c
}

//go:noinline
func integerCalls(c *goFilter[uint64], f *blocked.Filter[uint64]) {
	c.lookupEach = func(keys []uint64, _ []bool) (hits int) {
		for i := range keys {
			hits += count(f.Contains(keys[i]))
		}
		return hits
	}
	c.addEach = func(keys []uint64) {
		for i := range keys {
			f.Add(keys[i])
		}
	}
}

//go:noinline
func integer32Calls(c *goFilter[uint32], f *blocked.Filter[uint32]) {
	c.lookupEach = func(keys []uint32, _ []bool) (hits int) {
		for i := range keys {
			hits += count(f.Contains(keys[i]))
		}
		return hits
	}
	c.addEach = func(keys []uint32) {
		for i := range keys {
			f.Add(keys[i])
		}
	}
}

//go:noinline
func addressCalls(c *goFilter[netip.Addr], f *blocked.Filter[netip.Addr]) {
	c.lookupEach = func(keys []netip.Addr, _ []bool) (hits int) {
		for i := range keys {
			hits += count(f.Contains(keys[i]))
		}
		return hits
	}
	c.addEach = func(keys []netip.Addr) {
		for i := range keys {
			f.Add(keys[i])
		}
	}
}

//go:noinline
func mappedFilter[K key](s setting, full *blocked.Filter[K]) *goFilter[K] {
	path := filepath.Join(s.folder, "filter.blf")
	check(mmap.Save(path, full))
	r := must(mmap.Open[K](path))
	return &goFilter[K]{
		build: func(form[K], uint64) {},
		lookupEach: func(keys []K, _ []bool) (hits int) {
			for _, key := range keys {
				hits += count(r.Contains(key))
			}
			return hits
		},
		lookupBatch: r.ContainsBatch, bytes: r.Info().Bytes,
		free: func() error { return errors.Join(r.Close(), os.Remove(path)) },
	}
}

// bareReads shows the memory's own speed limit. For each key it prefetches and reads one
// word from a random cache line of our filter, with no hashing and no result.
type bareReads struct{ goFilter[uint64] }

func (*bareReads) fill(form[uint64], uint64, uint64) (bytes, falsePositives uint64) { return 0, 0 }

func newBareReads(memory []byte) *bareReads {
	return &bareReads{goFilter[uint64]{
		lookupBatch: func(keys []uint64, _ []bool) int {
			readLines(memory, keys)
			return len(keys)
		},
	}}
}

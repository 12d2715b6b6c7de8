package core

import "unsafe"

// In a filter that is too large for the cache, the CPU overlaps the waits of successive calls
// for one key. The fewer instructions a call takes, the more calls it can overlap. So amd64 and
// arm64 have kernels that go from key to answer, and the public methods inline down to them.
// This file has their fallbacks in pure Go, to which the kernels jump for keys they cannot hash.

// anyFilter stands for a Filter of any K, whose hasher knows the form.
type anyFilter = Filter[uint64]

func containsKeyGo(f *anyFilter, key unsafe.Pointer) bool {
	if f.Table == nil {
		return true
	}
	found := f.Table.Contains(f.hash(key))
	if f.undecoded != nil && !found {
		return f.Table.Contains(f.undecoded.hash(key))
	}
	return found
}

func addKeyGo(f *anyFilter, key unsafe.Pointer) bool {
	return f.Table != nil && f.Table.Add(f.hash(key))
}

func insertKeyGo(f *anyFilter, key unsafe.Pointer) { addKeyGo(f, key) }

func addKeyAtomicGo(f *anyFilter, key unsafe.Pointer) bool {
	return f.Table != nil && f.Table.AddAtomic(f.hash(key))
}

func hashKeyGo(h *hasher, key unsafe.Pointer) uint64 { return h.hash(key) }

package core

import "unsafe"

// Past the cache, the fewer instructions a call for one key takes, the more of
// them the CPU overlaps. So amd64 has kernels that go from key to answer, and
// whose callers inline down to them. These are their fallbacks.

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

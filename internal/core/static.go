package core

import (
	"sync"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core/linear"
	"github.com/bloomline/bloomline/internal/mem"
)

// StaticTable is a static filter's bits, addressed by hash. Close may come at any
// time: from then on every key may be present.
type StaticTable struct {
	linear.Filter
	region *mem.Region
}

// StaticOver returns the table whose bits lie in owner.
func StaticOver(bits linear.Filter, owner *mem.Region) StaticTable { return StaticTable{bits, owner} }

// Region returns the owner of the bits.
func (t *StaticTable) Region() *mem.Region { return t.region }

// Close closes the region.
func (t *StaticTable) Close() error { return t.region.Close() }

// Contains reports whether a hash may be present.
func (t *StaticTable) Contains(hash uint64) bool {
	found := t.Filter.Contains(hash)
	return t.region.Closed() || found
}

// ContainsBatch is Contains for each hash, and returns how many may be present.
func (t *StaticTable) ContainsBatch(hashes []uint64, found []bool) int {
	hits := t.Filter.ContainsBatch(hashes, found)
	if t.region.Closed() {
		return AllFound(found[:len(hashes)])
	}
	return hits
}

// StaticFilter is a static table with the hasher of its keys. The zero one acts as closed.
type StaticFilter[K Key] struct {
	Hasher[K]
	Table *StaticTable
}

// anyStatic stands for a StaticFilter of any K, whose hasher knows the form.
type anyStatic = StaticFilter[uint64]

// Contains reports whether a key may be present.
func (f *StaticFilter[K]) Contains(key K) bool {
	return containsStatic((*anyStatic)(unsafe.Pointer(f)), unsafe.Pointer(&key))
}

func containsStaticGo(f *anyStatic, key unsafe.Pointer) bool {
	return f.Table == nil || f.Table.Contains(f.hash(key))
}

// leastStaticBatch is the smallest batch that is faster than single lookups, given that a batch
// waits for memory at each level.
const leastStaticBatch = 16

// staticBatches pools the hashes, since clearing so many on the stack would cost
// a small batch more than its lookups.
var staticBatches = sync.Pool{New: func() any { return new([linear.BatchSize]uint64) }}

// ContainsBatch is Contains for each key, and returns how many may be present.
func (f *StaticFilter[K]) ContainsBatch(keys []K, found []bool) (hits int) {
	if len(found) < len(keys) {
		panic("bloomline: fewer results than keys")
	}
	if f.Table == nil {
		return AllFound(found[:len(keys)])
	}
	if len(keys) < leastStaticBatch {
		for i := range keys {
			hit := f.Contains(keys[i])
			found[i] = hit
			if hit {
				hits++
			}
		}
		return hits
	}
	// Integers are hashed faster than their blocks could arrive meanwhile.
	var fetch []asm.Block
	if f.form != word {
		fetch = f.Table.FirstLevel()
	}
	batch := staticBatches.Get().(*[linear.BatchSize]uint64)
	for done := 0; done < len(keys); done += len(batch) {
		hits += f.Table.ContainsBatch(f.HashInto(batch[:], keys[done:], fetch), found[done:])
	}
	staticBatches.Put(batch)
	return hits
}

// AllFound gives the answers of a closed filter.
func AllFound(found []bool) int {
	for i := range found {
		found[i] = true
	}
	return len(found)
}

package main

import "unsafe"

// probes describes the keys that a job is given.
type probes struct {
	name       string
	presentOf2 uint64 // How many of every two keys are in the filter.
	// passes is how often a call goes over its keys. With more than one, they are few
	// enough to stay in the cache. Otherwise they stream from memory.
	passes int
}

var (
	absent  = probes{name: "absent", passes: 1}
	mixed   = probes{name: "mixed", presentOf2: 1, passes: 1}
	present = probes{name: "present", presentOf2: 2, passes: 1}
	cached  = probes{name: "cached", passes: 16}
)

// cachedPoolSize is how many integers fit in the second-level cache beside a small filter.
const cachedPoolSize = 1 << 15

// pool holds the keys that are timed. It reuses its memory from one sort of probes to the next.
type pool[K key] struct {
	probes probes
	keys   []K
	arena  []byte
}

// of fills the pool with a sort of probes, unless it holds them already, and returns the keys.
func (p *pool[K]) of(t form[K], sort probes, members uint64) []K {
	if p.probes == sort {
		return p.keys
	}
	if p.keys == nil {
		p.keys = make([]K, t.scaled(*poolSize))
		p.arena = make([]byte, 0, len(p.keys)*t.longest)
	}
	p.probes = sort
	p.keys = p.keys[:cap(p.keys)]
	p.arena = p.arena[:0]
	if sort == cached {
		p.keys = p.keys[:min(len(p.keys), t.scaled(cachedPoolSize))]
	}
	for i := range p.keys {
		number := members + uint64(i)
		if coin := scramble(^uint64(i)); coin>>63 < sort.presentOf2 {
			number = coin % members
		}
		p.keys[i] = t.make(number, &p.arena)
	}
	return p.keys
}

// scaled returns the size of a pool of this form, given that of a pool of integers. Longer keys get fewer.
func (t form[K]) scaled(integers int) int {
	var key K
	return integers * 32 / max(32, 2*int(unsafe.Sizeof(key))+t.longest)
}

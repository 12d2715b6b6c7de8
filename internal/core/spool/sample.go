package spool

import "math/rand/v2"

const sampleSize = 1 << 16

// sample estimates the number of different hashes, by adaptive sampling.
//
// It is the set of those hashes that start with depth zero bits, which is about one
// hash in 2^depth. Whenever it outgrows sampleSize, depth goes up by one, and about
// half of it is dropped. So 40,000 hashes at depth 3 stand for 320,000.
//
// Unlike a HyperLogLog it is exact for small sets, and needs no logarithm, which
// different CPUs round differently.
type sample struct {
	depth   uint8
	count   int      // the size of the set
	hasZero bool     // whether the set holds the hash 0, which no slot can
	slots   []uint64 // a hash table with linear probing, in which 0 is a free slot
	spare   []uint64 // scratch space for rehash
	mixer   uint64   // picks a hash's slot; it is random, so that no input can crowd the table
}

func (s *sample) add(hashes []uint64) {
	if s.depth == 0 {
		s.reserve(min(s.count+len(hashes), sampleSize))
	}
	most := ^uint64(0) >> s.depth
	for _, hash := range hashes {
		if hash > most {
			continue
		}
		s.insert(hash)
		for s.count > sampleSize {
			s.depth++
			most >>= 1
			s.rehash(len(s.slots))
		}
	}
}

// reserve grows the table until so many hashes would fill at most a quarter of it.
func (s *sample) reserve(hashes int) {
	size := max(len(s.slots), 16)
	for size < 4*hashes {
		size *= 2
	}
	if size > len(s.slots) {
		s.mixer = rand.Uint64() | 1
		s.rehash(size)
	}
}

// rehash rebuilds the table with size slots, from the hashes that have enough leading zeros.
func (s *sample) rehash(size int) {
	most := ^uint64(0) >> s.depth
	kept := 0
	s.spare = append(s.spare[:0], make([]uint64, s.count+1)...)
	for _, hash := range s.slots {
		s.spare[kept] = hash
		if hash-1 < most { // 0 < hash <= most, in one comparison and so with no branch
			kept++
		}
	}
	s.slots = append(s.slots[:0], make([]uint64, size)...)
	s.count = 0
	if s.hasZero {
		s.count = 1
	}
	for _, hash := range s.spare[:kept] {
		s.insert(hash)
	}
}

func (s *sample) insert(hash uint64) {
	if hash == 0 && !s.hasZero {
		s.hasZero = true
		s.count++
	}
	for at := hash * s.mixer >> 40; hash != 0; at++ {
		switch slot := &s.slots[at&uint64(len(s.slots)-1)]; *slot {
		case 0:
			*slot = hash
			s.count++
			return
		case hash:
			return
		}
	}
}

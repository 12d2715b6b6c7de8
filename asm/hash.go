package asm

import "math/bits"

// IntHasher is seeded XXH3-64 of an integer's eight little-endian bytes, in a
// form that inlines and that the kernels can run while they wait for memory.
type IntHasher struct{ flip uint64 }

// NewIntHasher returns the hasher for a seed.
func NewIntHasher(seed uint64) IntHasher {
	const secret = 0x1cad21f72c81017c ^ 0xdb979083e96dd4de
	return IntHasher{secret - (seed ^ uint64(bits.ReverseBytes32(uint32(seed)))<<32)}
}

// Hash returns the hash of key.
func (s IntHasher) Hash(key uint64) uint64 { return mixShort(bits.RotateLeft64(key, 32)^s.flip, 8) }

// hashBatch sets hashes[i] to the hash of keys[i]. They may be the same slice.
func (s IntHasher) hashBatch(hashes, keys []uint64) {
	hashes = hashes[:len(keys):len(hashes)]
	for i := mapGroups(hashes, keys, &s); i < len(keys); i++ {
		hashes[i] = s.Hash(keys[i])
	}
}

// HashFour returns the hash of four bytes, given as a little-endian number.
func (s IntHasher) HashFour(key uint32) uint64 { return mixShort(uint64(key)*(1<<32+1)^s.flip, 4) }

// mixShort is the last step of XXH3 for four to eight bytes.
func mixShort(h, length uint64) uint64 {
	const prime = 0x9fb21c651e98df25
	h = (h ^ bits.RotateLeft64(h, 49) ^ bits.RotateLeft64(h, 24)) * prime
	h = (h ^ (h>>35 + length)) * prime
	return h ^ h>>28
}

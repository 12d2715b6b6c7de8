package asm

// Contains reports whether all of a key's bits are set. It may run beside the
// atomic adds.
func Contains(blocks []Block, lines int, hash uint64) bool {
	return contains(blocks, lines, hash)
}

// Add sets a key's bits, and reports whether any was clear.
func Add(blocks []Block, lines int, hash uint64) bool {
	return add(blocks, lines, hash)
}

// AddAtomic is Add for blocks that other threads or processes use. It writes
// nothing to a block that has the key's bits already.
func AddAtomic(blocks []Block, lines int, hash uint64) bool {
	return addAtomic(blocks, lines, hash)
}

// PrefetchOne starts to fetch a key's blocks, without waiting for them.
func PrefetchOne(blocks []Block, lines int, hash uint64) {
	prefetch(blocks, lines, []uint64{hash})
}

package asm

const (
	// keysPerCall keeps a call into assembly, which cannot be preempted, to
	// tens of microseconds. Refilling the prefetch ring costs about one cache miss
	// a call, which this many keys make negligible.
	keysPerCall       = 4096
	atomicKeysPerCall = 512
)

// ContainsBatch sets found[i] to whether hashes[i] is present, and returns how
// many are. It may run beside the atomic adds. It panics if found is shorter than hashes.
func ContainsBatch(blocks []Block, lines int, hashes []uint64, found []bool) int {
	return containsAll(blocks, lines, hashes, found, nil)
}

// ContainsInts is ContainsBatch for integers, which it hashes as it goes.
func ContainsInts(blocks []Block, lines int, hasher IntHasher, keys []uint64, found []bool) int {
	return containsAll(blocks, lines, keys, found, &hasher)
}

// AddBatch sets the bits of every hash.
func AddBatch(blocks []Block, lines int, hashes []uint64) {
	addAll(blocks, lines, hashes, nil, false)
}

// AddInts is AddBatch for integers, which it hashes as it goes.
func AddInts(blocks []Block, lines int, hasher IntHasher, keys []uint64) {
	addAll(blocks, lines, keys, &hasher, false)
}

// AddIfAbsentBatch is Add for each hash in turn. It sets added[i] to the result,
// and returns how many were new. It panics if added is shorter than hashes.
func AddIfAbsentBatch(blocks []Block, lines int, hashes []uint64, added []bool) int {
	return addNewAll(blocks, lines, hashes, added, nil)
}

// AddIfAbsentInts is AddIfAbsentBatch for integers, which it hashes as it goes.
func AddIfAbsentInts(blocks []Block, lines int, hasher IntHasher, keys []uint64, added []bool) int {
	return addNewAll(blocks, lines, keys, added, &hasher)
}

// AddBatchAtomic is AddAtomic for every hash.
func AddBatchAtomic(blocks []Block, lines int, hashes []uint64) {
	addAll(blocks, lines, hashes, nil, true)
}

// AddIntsAtomic is AddBatchAtomic for integers, which it hashes as it goes.
func AddIntsAtomic(blocks []Block, lines int, hasher IntHasher, keys []uint64) {
	addAll(blocks, lines, keys, &hasher, true)
}

// Prefetch starts to fetch the blocks of every hash, without waiting for them.
func Prefetch(blocks []Block, lines int, hashes []uint64) {
	for len(hashes) > 0 {
		n := min(len(hashes), keysPerCall/8)
		prefetch(blocks, lines, hashes[:n])
		hashes = hashes[n:]
	}
}

// source says what a batch's keys are, and which of their blocks a pass takes.
type source struct {
	ints  *IntHasher // nil if the keys are hashes already
	block int        // 0 for each key's first block, 1 for its second, and so on
}

func (s source) hash(key uint64) uint64 {
	if s.ints != nil {
		key = s.ints.Hash(key)
	}
	for range s.block {
		key = NextLine(key)
	}
	return key
}

// mustHold panics unless there is a result for each key.
func mustHold(results []bool, keys []uint64) {
	if len(results) < len(keys) {
		panic("bloomline: fewer results than keys")
	}
}

func containsAll(blocks []Block, lines int, keys []uint64, found []bool, hasher *IntHasher) (total int) {
	mustHold(found, keys)
	for len(keys) > 0 {
		n := min(len(keys), keysPerCall)
		// While every key passes, the whole run goes on to its next block. Once some
		// have failed, only the others do.
		hits := n
		from := source{ints: hasher}
		for ; hits == n && from.block < max(lines, 1); from.block++ {
			hits = containsBlock(blocks, keys[:n], found[:n], from)
		}
		if hits > 0 && from.block < lines {
			hits = containsLaterBlocks(blocks, lines, keys[:n], found[:n], from, hits)
		}
		total += hits
		keys, found = keys[n:], found[n:]
	}
	return total
}

func addNewAll(blocks []Block, lines int, keys []uint64, added []bool, hasher *IntHasher) (total int) {
	mustHold(added, keys)
	if lines > 1 {
		return addNewSeveral(blocks, lines, keys, added, hasher)
	}
	for len(keys) > 0 {
		n := min(len(keys), keysPerCall)
		total += addNewBlock(blocks, keys[:n], added[:n], source{ints: hasher})
		keys, added = keys[n:], added[n:]
	}
	return total
}

func addAll(blocks []Block, lines int, keys []uint64, hasher *IntHasher, atomically bool) {
	perCall := keysPerCall
	if atomically {
		perCall = atomicKeysPerCall
	}
	for len(keys) > 0 {
		n := min(len(keys), perCall)
		for block := range max(lines, 1) {
			addBlock(blocks, keys[:n], source{ints: hasher, block: block}, atomically)
		}
		keys = keys[n:]
	}
}

//go:build (amd64 || arm64) && !purego && !race

package asm

// The kernels for one key jump to their fallbacks by themselves, on an older CPU or
// with no blocks. A choice made in Go would keep their callers from inlining.

//go:noescape
func contains(blocks []Block, lines int, hash uint64) bool

//go:noescape
func add(blocks []Block, lines int, hash uint64) bool

// Only assembly calls these two.
var _, _ = containsGo, addGo

// The other kernels need at least one block and shortestBatch keys. The functions
// below see to that, and their prologues are where the scheduler can stop a batch.

//go:noescape
func containsHashes(blocks []Block, keys []uint64, block int, answers *bool) int

//go:noescape
func containsInts(blocks []Block, keys []uint64, block int, answers *bool, flip uint64) int

//go:noescape
func addNewHashes(blocks []Block, keys []uint64, block int, answers *bool) int

//go:noescape
func addNewInts(blocks []Block, keys []uint64, block int, answers *bool, flip uint64) int

//go:noescape
func addHashes(blocks []Block, keys []uint64, block int)

//go:noescape
func addInts(blocks []Block, keys []uint64, block int, flip uint64)

//go:noescape
func prefetchHashes(blocks []Block, lines int, keys []uint64)

//go:noescape
func countBlocks(blocks []Block) uint64

//go:noescape
func orBlocks(dst []Block, src *Block)

//go:noescape
func andBlocks(dst []Block, src *Block)

func containsBlock(blocks []Block, keys []uint64, found []bool, from source) int {
	switch {
	case !useKernels || len(blocks) == 0:
		return containsBlockGo(blocks, keys, found, from)
	case len(keys) < shortestBatch:
		hits := 0
		for i, hash := range fetchFew(blocks, keys, from, new([shortestBatch]uint64)) {
			hit := contains(blocks, 1, hash)
			found[i] = hit
			if hit {
				hits++
			}
		}
		return hits
	case from.ints == nil:
		return containsHashes(blocks, keys, from.block, &found[0])
	default:
		return containsInts(blocks, keys, from.block, &found[0], from.ints.flip)
	}
}

func addNewBlock(blocks []Block, keys []uint64, added []bool, from source) (fresh int) {
	switch {
	case !useKernels || len(blocks) == 0:
		return addNewBlockGo(blocks, keys, added, from)
	case len(keys) < shortestBatch:
		for i, hash := range fetchFew(blocks, keys, from, new([shortestBatch]uint64)) {
			added[i] = add(blocks, 1, hash)
			fresh += int(number(added[i]))
		}
		return fresh
	case from.ints == nil:
		return addNewHashes(blocks, keys, from.block, &added[0])
	default:
		return addNewInts(blocks, keys, from.block, &added[0], from.ints.flip)
	}
}

func addBlock(blocks []Block, keys []uint64, from source, atomically bool) {
	switch {
	case !useKernels || len(blocks) == 0:
		addBlockGo(blocks, keys, from, atomically)
	case len(keys) < shortestBatch:
		for _, hash := range fetchFew(blocks, keys, from, new([shortestBatch]uint64)) {
			if atomically {
				addAtomic(blocks, 1, hash)
			} else {
				add(blocks, 1, hash)
			}
		}
	case atomically:
		addBlockAtomic(blocks, keys, from)
	case from.ints == nil:
		addHashes(blocks, keys, from.block)
	default:
		addInts(blocks, keys, from.block, from.ints.flip)
	}
}

// fetchFew hashes a batch that is too short for the batch kernels, and prefetches its blocks.
func fetchFew(blocks []Block, keys []uint64, from source, hashes *[shortestBatch]uint64) []uint64 {
	for i, key := range keys {
		hashes[i] = from.hash(key)
	}
	prefetchHashes(blocks, 1, hashes[:len(keys)])
	return hashes[:len(keys)]
}

//go:noinline
func prefetch(blocks []Block, lines int, hashes []uint64) {
	if useKernels {
		prefetchHashes(blocks, lines, hashes)
	}
}

func count(blocks []Block) uint64 {
	if useKernels {
		return countBlocks(blocks)
	}
	return countGo(blocks)
}

func combine(dst, src []Block, intersect bool) {
	switch {
	case !useKernels:
		combineGo(dst, src, intersect)
	case intersect:
		andBlocks(dst, &src[0])
	default:
		orBlocks(dst, &src[0])
	}
}

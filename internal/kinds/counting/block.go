package counting

import "github.com/bloomline/bloomline/asm"

// The functions here change one block for each hash, whichever form its counters
// have. The kernels do all that stays within the codes. The caller holds the lock.

// raise counts each hash once more, and returns how many set a new bit.
func (t *Table) raise(hashes []uint64) (fresh int) {
	for len(hashes) > 0 {
		done, n := raiseCodes(t.blocks, t.codes, hashes)
		fresh += n
		if done == len(hashes) {
			break
		}
		if t.raiseCounters(hashes[done]) {
			fresh++
		}
		hashes = hashes[done+1:]
	}
	return fresh
}

// raiseCounters is raise for a block whose codes have no room.
func (t *Table) raiseCounters(hash uint64) (fresh bool) {
	index, positions := asm.Locate(t.bits.Blocks, hash)
	block, codes := &t.blocks[index], &t.codes[index]
	if isInSideTable(codes) {
		return t.side.entry(linkOf(codes)).raise(block, &positions)
	}
	var c counters
	c.decode(block, codes)
	fresh = c.raise(block, &positions)
	t.store(index, &c)
	return fresh
}

// lower counts a hash once less.
func (t *Table) lower(hash uint64) {
	if lowerCodes(t.blocks, t.codes, []uint64{hash}) == 0 {
		t.lowerCounters(hash)
	}
}

// lowerCounters is lower for a block that lowerCodes does not take.
func (t *Table) lowerCounters(hash uint64) {
	index, positions := asm.Locate(t.bits.Blocks, hash)
	block, codes := &t.blocks[index], &t.codes[index]
	if !isInSideTable(codes) {
		var c counters
		c.decode(block, codes)
		c.lower(block, &positions)
		c.encode(codes)
		return
	}
	l := linkOf(codes)
	entry := t.side.entry(l)
	entry.lower(block, &positions)
	if entry.fitCodes() {
		entry.encode(codes)
		t.side.release(l)
	}
}

// store sets the counters of a block that is not in the side table.
func (t *Table) store(index uint64, c *counters) {
	if c.fitCodes() {
		c.encode(&t.codes[index])
	} else {
		t.codes[index] = t.side.put(c).codes()
	}
}

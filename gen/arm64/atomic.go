package main

// An atomic add reads its block with plain loads. If a bit is missing, it ORs each of the
// key's eight bits into its word with a relaxed atomic instruction. One DMB ISH follows
// the last key of the call, whether or not anything was written.
//
// No emulator reorders memory as an Arm CPU does, so no test can check this. The proof
// uses the Armv8 memory model, in which a write that one other core has seen is visible
// to all cores, and in which all cores agree on one order of the writes to a location.
//
//  1. No bit is lost. Every concurrent write to a word is an atomic read-modify-write, and
//     even a relaxed one reads the write just before it in that word's order. So every
//     later value of the word has the bit. Only Clear and Intersect turn bits off.
//
//  2. After the call, everyone finds the key. Take any of its bits. Either this call wrote
//     it, or it read a write W that had it. DMB ISH orders every earlier read and write of
//     this core before every later one. So the call's own write, or W, is ordered before
//     whatever the caller does next, such as a send on a channel or an unlock. A lookup
//     that is ordered after that reads that write or a later one, and by 1 finds the bit.
//     It does not matter whether W's own thread has reached its barrier. Nor does it matter
//     that a vector load is not atomic as a whole, since each byte is, and a bit lies in one.
//
//  3. The watch is read after the bits. Its loads come after the DMB in program order, in
//     the kernel for one key and in the Go code that calls the others. It has to be the
//     full barrier: DMB ISHLD orders no write, and DMB ISHST no read.
//
//  4. Of racing calls to AddIfAbsent, one wins. They hold a mutex, whose acquire comes before
//     the plain loads and whose release comes after the DMB. By 2, the second finds every bit.
//
// No barrier comes before the add, so an add does not publish the caller's earlier writes.
// Nothing can rely on that: a lookup's "yes" may be a false positive, and proves no add.

// barrier is DMB ISH.
func barrier() { op("DMB", "$0xb") }

// prepareAtomics sets the registers that setAtomically needs.
func prepareAtomics() {
	op("MOVD", number(1), one)
	op("MOVBU", "·useLSE(SB)", hasLSE)
}

// setAtomically sets the bits that positions names in the block. It overwrites block.
func setAtomically() {
	done := newLabel("set")
	op("CBZ", hasLSE, outOfLine("exclusive", func() {
		eachWord(orExclusively)
		op("B", done)
	}))
	eachWord(func(mask operand) { op("LDORD", mask, at(block, 0), "ZR") })
	label(done)
}

// eachWord emits or for each word, with block pointing to that word.
func eachWord(or func(mask operand)) {
	for word := range 8 {
		count := positions // A shift takes its count modulo 64.
		if word > 0 {
			count = scratch
			op("LSR", number(8*word), positions, count)
			op("ADD", number(8), block)
		}
		op("LSL", count, one, scratch)
		or(scratch)
	}
}

// orExclusively is the atomic OR of CPUs before Armv8.1, which lack LSE.
func orExclusively(mask operand) {
	retry := newLabel("retry")
	label(retry)
	op("LDXR", at(block, 0), scratch2)
	op("ORR", mask, scratch2)
	op("STXR", scratch2, at(block, 0), status)
	op("CBNZ", status, retry)
}

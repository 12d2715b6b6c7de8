package main

import "fmt"

// A batch takes its keys in groups of eight. To locate a group is to hash its keys, prefetch
// their blocks, and note the positions and addresses in a slot of a ring. The main loop
// locates one group while it probes the one that was located 56 keys before. It alternates
// between them every two keys, since the first needs the multiplier and the second the
// vector units. The keys after the last whole group go one at a time.
const (
	groupSize   = 8
	addressesAt = 8 * groupSize // They follow the positions in a slot.
	slotBytes   = 16 * groupSize
	groupsAhead = 7
	ringBytes   = (groupsAhead + 1) * slotBytes
)

const (
	otherHash operand = "R9"
	freeSlot  operand = "R10"
	answers   operand = "R21"
	ring      operand = "R22"
	slot      operand = "R23" // It holds the next group to probe.
	located   operand = "R24" // It counts the groups in the ring.
	toLocate  operand = "R25"
)

// batch emits a kernel. Its Go declaration has the parameters blocks and keys, then h for
// addresses or else block, then answers if it gives any, then flip for integers. With
// answers, it returns how many are true.
func batch(nameFormat string, from source, o operation) {
	answersAt, answering := 56, o == lookUp || o == addPlainly
	flipAt, resultBytes := answersAt, 0
	if answering {
		flipAt, resultBytes = answersAt+8, 8
	}
	resultAt := flipAt
	if from == integers {
		resultAt += 8
	}
	kernel(fmt.Sprintf(nameFormat, from), ringBytes, resultAt+resultBytes, func() {
		op("LDP", "blocks_base+0(FP)", pair(blocks, blockCount))
		op("LDP", "keys_base+24(FP)", pair(keys, toLocate))
		from.loadArguments(flipAt)
		from.prepare()
		o.prepare()
		if answering {
			op("MOVD", operandf("answers+%d(FP)", answersAt), answers)
			op("VMOVI", number(0), totals.bytes())
		}
		wholeGroups(from, o)
		if answering {
			op("VUADDLV", totals.shorts(), totals.withoutLanes())
			op("FMOVS", totals.scalar(), total)
		}
		lastKeys(from, o, answering)
		if answering {
			op("MOVD", total, operandf("ret+%d(FP)", resultAt))
		}
		if o == addAtomically {
			barrier()
		}
		op("RET")
	})
}

func wholeGroups(from source, o operation) {
	fill, steady, drain, done := newLabel("fill"), newLabel("steady"), newLabel("drain"), newLabel("grouped")
	op("LSR", number(3), toLocate)
	op("CBZ", toLocate, done)
	op("MOVD", operandf("$ring-%d(SP)", ringBytes), ring)
	op("MOVD", ring, slot)
	op("MOVD", ring, freeSlot)
	op("MOVD", number(0), located)

	label(fill)
	for i := range groupSize / 2 {
		locatePair(from, i)
	}
	op("ADD", number(slotBytes), freeSlot)
	op("ADD", number(1), located)
	op("SUB", number(1), toLocate)
	op("CBZ", toLocate, drain)
	op("CMP", number(groupsAhead), located)
	op("BNE", fill)

	label(steady)
	probeGroup(o, func(i int) { locatePair(from, i) })
	op("MOVD", slot, freeSlot)
	nextSlot()
	op("SUB", number(1), toLocate)
	op("CBNZ", toLocate, steady)

	label(drain)
	probeGroup(o, func(int) {})
	nextSlot()
	op("SUB", number(1), located)
	op("CBNZ", located, drain)
	label(done)
}

func nextSlot() {
	op("SUB", ring, slot)
	op("ADD", number(slotBytes), slot)
	op("AND", number(ringBytes-1), slot)
	op("ADD", ring, slot)
}

// locatePair locates the next two keys, which are the group's pair i.
func locatePair(from source, i int) {
	hashes, targets := []operand{hash, otherHash}, []operand{scratch, scratch2}
	from.nextTwoHashes()
	for j, address := range targets {
		blockOf(hashes[j], address)
		prefetch(address)
		op("MUL", bitMixer, hashes[j])
	}
	op("STP", pair(hash, otherHash), at(freeSlot, 16*i))
	op("STP", pair(scratch, scratch2), at(freeSlot, addressesAt+16*i))
}

// probeGroup does an operation on the group in slot, and emits meanwhile before each pair of keys.
func probeGroup(o operation, meanwhile func(i int)) {
	op("VLD1", at(slot, 0), positions4.list(4))
	for i := range groupSize / 2 {
		meanwhile(i)
		op("LDP", at(slot, addressesAt+16*i), pair(scratch, scratch2))
		o.visit(positions4.plus(i), tested4.plus(i), scratch, scratch2)
	}
	if o == addSilently {
		return
	}
	// Three rounds of pairwise minima leave one byte for each key.
	flags := tested4
	pairwiseMin.binary(tested4+1, tested4, tested4)
	pairwiseMin.binary(tested4+3, tested4+2, tested4+2)
	pairwiseMin.binary(tested4+2, tested4, flags)
	pairwiseMin.binary(flags, flags, flags)
	if o != lookUp {
		invert.unary(flags, flags)
	}
	op("VUSHR", number(7), flags.lowBytes(), flags.lowBytes())
	if o == addAtomically {
		addMissing(flags)
		return
	}
	op("FMOVD.P", flags.scalar(), at(answers, groupSize))
	op("VUADDW", flags.lowBytes(), totals.shorts(), totals.shorts())
}

// addMissing sets the bits of those keys of the slot whose byte of flags is 1.
func addMissing(flags vector) {
	const missing, entry operand = "R14", "R15"
	loop, next := newLabel("missing"), newLabel("nextMissing")
	op("FMOVD", flags.scalar(), missing)
	op("MOVD", slot, entry)
	prepareAtomics()

	label(loop)
	op("MOVD.P", at(entry, 8), positions)
	op("TBZ", number(0), missing, next)
	op("MOVD", at(entry, addressesAt-8), block)
	setAtomically()
	label(next)
	op("LSR", number(8), missing)
	op("CBNZ", missing, loop)
}

// The ring's registers are free once the groups are done.
const total, keysLeft = located, toLocate

func lastKeys(from source, o operation, answering bool) {
	loop, done := newLabel("key"), newLabel("done")
	op("MOVD", "keys_len+32(FP)", keysLeft)
	op("AND", number(groupSize-1), keysLeft)
	op("CBZ", keysLeft, done)

	label(loop)
	from.nextHash()
	o.oneBlock()
	if o == addPlainly {
		op("EOR", number(1), present)
	}
	if answering {
		op("MOVB.P", present, at(answers, 1))
		op("ADD", present, total)
	}
	op("SUB", number(1), keysLeft)
	op("CBNZ", keysLeft, loop)
	label(done)
}

// prefetchHashes needs at least one key.
func prefetchHashes() {
	kernel("prefetchHashes", 0, 56, func() {
		loop := newLabel("key")
		op("LDP", "blocks_base+0(FP)", pair(blocks, blockCount))
		op("MOVD", "lines+24(FP)", lines)
		op("LDP", "keys_base+32(FP)", pair(keys, keysLeft))
		op("CMP", number(1), lines)
		op("BGT", outOfLine("several", prefetchSeveral))

		label(loop)
		op("MOVD.P", at(keys, 8), hash)
		blockOf(hash, block)
		prefetch(block)
		op("SUB", number(1), keysLeft)
		op("CBNZ", keysLeft, loop)
		op("RET")
	})
}

func prefetchSeveral() {
	eachKey, eachBlock := newLabel("key"), newLabel("block")
	loadConstants()

	label(eachKey)
	op("MOVD.P", at(keys, 8), hash)
	op("MOVD", lines, scratch2)

	label(eachBlock)
	blockOf(hash, block)
	prefetch(block)
	nextBlock(hash)
	op("SUB", number(1), scratch2)
	op("CBNZ", scratch2, eachBlock)
	op("SUB", number(1), keysLeft)
	op("CBNZ", keysLeft, eachKey)
	op("RET")
}

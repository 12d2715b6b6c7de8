package main

import "fmt"

// A batch takes its keys in groups of eight. To locate a group is to hash its keys,
// prefetch their blocks, and note the positions and addresses in a slot of a ring. Each
// step of the loop first probes the group in its slot, which was located 64 keys ago, and
// then locates a new group there. The keys after the last whole group go one at a time.
const (
	groupSize   = 8
	ringSlots   = 8
	slotShift   = 7
	addressesAt = 8 * groupSize // They follow the positions in a slot.
	ringBytes   = ringSlots << slotShift
)

const (
	answers  operand = "R21"
	ring     operand = "R22"
	slot     operand = "R23"
	step     operand = "R24" // It is negative while the ring fills.
	toLocate operand = "R25" // It counts groups, and is negative while the ring drains.
	eight    operand = "R26"
)

var group = []operand{hash, "R9", "R10", "R11", "R12", "R13", "R14", "R15"}

// source is what a batch's keys are.
type source string

const (
	readyHashes source = "Hashes"
	integers    source = "Ints"
)

// batch emits a kernel. Its Go declaration has the parameters blocks, keys and block, then
// answers if it gives any, then flip for integers. With answers, it returns how many are true.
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
		op("MOVD", "block+48(FP)", lines)
		loadConstants()
		o.prepare()
		if from == integers {
			op("MOVD", operandf("flip+%d(FP)", flipAt), flip)
			op("MOVD", number(8), eight)
		}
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
	loop, locate, next, done := newLabel("step"), newLabel("locate"), newLabel("next"), newLabel("grouped")
	op("LSR", number(3), toLocate)
	op("CBZ", toLocate, done)
	op("MOVD", operandf("$ring-%d(SP)", ringBytes), ring)
	op("MOVD", number(-ringSlots), step)

	label(loop)
	op("AND", number(ringSlots-1), step, slot)
	op("ADD", shiftedLeft(slot, slotShift), ring, slot)
	op("TBNZ", number(63), step, locate)
	probeGroup(o)

	label(locate)
	op("SUBS", number(1), toLocate)
	op("BMI", next)
	locateGroup(from)

	label(next)
	op("ADD", number(1), step)
	op("CMN", number(ringSlots), toLocate)
	op("BNE", loop)
	label(done)
}

func locateGroup(from source) {
	for i := 0; i < groupSize; i += 2 {
		op("LDP", at(keys, 8*i), pair(group[i], group[i+1]))
	}
	op("ADD", number(8*groupSize), keys)
	from.toHashes(group...)
	for i := 0; i < groupSize; i += 2 {
		addresses := []operand{scratch, scratch2}
		for j, address := range addresses {
			blockOf(group[i+j], address)
			prefetch(address)
			op("MUL", bitMixer, group[i+j])
		}
		op("STP", pair(group[i], group[i+1]), at(slot, 8*i))
		op("STP", pair(addresses[0], addresses[1]), at(slot, addressesAt+8*i))
	}
}

// toHashes turns keys into the hashes of the blocks that the batch is for.
func (from source) toHashes(keys ...operand) {
	if from == integers {
		for _, key := range keys {
			hashInteger(key, eight)
		}
	}
	done := newLabel("hashed")
	op("CBNZ", lines, outOfLine("laterBlock", func() {
		again := newLabel("again")
		op("MOVD", lines, scratch2)
		label(again)
		nextBlock(keys...)
		op("SUBS", number(1), scratch2)
		op("BGT", again)
		op("B", done)
	}))
	label(done)
}

func probeGroup(o operation) {
	op("VLD1", at(slot, 0), positions4.list(4))
	for i := range groupSize / 2 {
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
const total, keysLeft = step, toLocate

func lastKeys(from source, o operation, answering bool) {
	loop, done := newLabel("key"), newLabel("done")
	op("MOVD", "keys_len+32(FP)", keysLeft)
	op("AND", number(groupSize-1), keysLeft)
	op("CBZ", keysLeft, done)

	label(loop)
	op("MOVD.P", at(keys, 8), hash)
	from.toHashes(hash)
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

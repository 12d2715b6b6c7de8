package main

// This file tests and sets a key's bits in one block.
//
// A key has one bit in each of the block's eight words, so only eight of the 64 bytes
// matter. TBL looks bytes up in a table of four registers, which is a whole block. With
// the index 8×word + position/8, one TBL gathers all eight. A shift by 7 - position%8
// then moves each wanted bit to the top of its byte, and the key is present if the
// smallest of those bytes has its top bit.

// operation is what a kernel does with a key.
type operation int

const (
	lookUp        operation = iota
	addPlainly              // It is for a lone writer, and tells whether the key was new.
	addSilently             // It is addPlainly without the answer.
	addAtomically           // It may run beside other atomic adds.
)

func (o operation) storesBlocks() bool { return o == addPlainly || o == addSilently }

// prepare loads the vectors that an operation needs.
func (o operation) prepare() {
	if o != addSilently {
		loadVectors(wordStartsAt, wordStarts)
	}
	if o.storesBlocks() {
		loadVectors(spreadAt, spread4)
		loadVectors(spreadAt+32, spread4+2)
		op("MOVD", number(1), scratch)
		op("VDUP", scratch, ones.words())
		op("VMOVI", number(63), sixtyThree.bytes())
	}
}

// blockOf computes the address of a hash's block.
func blockOf(hash, address operand) {
	op("UMULH", blockCount, hash, address)
	op("ADD", shiftedLeft(address, 6), blocks, address)
}

func prefetch(address operand) { op("PRFM", at(address, 0), "PLDL1KEEP") }

// nextBlock turns each hash into that of its key's next block.
func nextBlock(hashes ...operand) {
	op("MOVD", at(constants, blockMixerAt), scratch)
	for _, hash := range hashes {
		op("EOR", shiftedRight(hash, 32), hash)
		op("MUL", scratch, hash)
		op("EOR", shiftedRight(hash, 32), hash)
	}
}

// visit does an operation, but for its atomic writes, on the blocks of one or two keys
// in turn. from holds their positions. Unless the operation is silent, it leaves each
// key's eight bits, as they were before, at the top of eight bytes of tested.
func (o operation) visit(from, tested vector, targets ...operand) {
	tests := o != addSilently
	if tests {
		op("VUSHR", number(3), from.bytes(), indexes.bytes())
		bytewise("VBIF", sevens, wordStarts, indexes)
	}
	if o.storesBlocks() {
		bytewise("VAND", sixtyThree, from, shifts)
	}
	for i, address := range targets {
		op("VLD1", at(address, 0), block4.list(4))
		if tests {
			gather(i, tested)
		}
		if o.storesBlocks() {
			store(i, address)
		}
	}
	if tests {
		andNot.binary(from, sevens, shifts)
		shiftBytes.binary(shifts, tested, tested)
	}
}

// gather copies the eight bytes that matter from the loaded block to one half of tested.
func gather(half int, tested vector) {
	if half == 0 {
		op("VTBL", indexes.lowBytes(), block4.list(4), tested.lowBytes())
		return
	}
	op("VTBL", indexes.bytes(), block4.list(4), spare.bytes())
	op("VMOV", spare.word(1), tested.word(1))
}

// store writes the loaded block back, with the bits that one half of shifts names.
func store(half int, address operand) {
	if half == 1 {
		op("VDUP", shifts.word(1), shifts.words())
	}
	for i := range 4 {
		mask := masks4.plus(i)
		op("VTBL", spread4.plus(i).bytes(), shifts.list(1), mask.bytes())
		shiftWords.binary(mask, ones, mask)
		bytewise("VORR", block4.plus(i), mask, mask)
	}
	op("VST1", masks4.list(4), at(address, 0))
}

// oneBlock does an operation on the block of the register hash, and sets present unless
// the operation is silent. present comes from the bits by arithmetic alone: see the
// comment in watch.go.
func (o operation) oneBlock() {
	blockOf(hash, block)
	op("MUL", bitMixer, hash, positions)
	op("FMOVD", positions, positions4.scalar())
	o.visit(positions4, tested4, block)
	if o == addSilently {
		return
	}
	minOfEight.unary(tested4, tested4)
	op("FMOVS", tested4.scalar(), present)
	op("LSR", number(7), present)
	if o == addAtomically {
		done := newLabel("present")
		op("CBNZ", present, done)
		prepareAtomics()
		setAtomically()
		label(done)
	}
}

package main

// This file has the kernels that hash a run of keys for a batch. Each takes
// (h *hasher, keys unsafe.Pointer, hashes []uint64), with at least one hash.

const (
	hashes operand = "R21"
	stride operand = "R22"
)

// eachKey loads the arguments, and emits prepare and then the loop around hashOne.
func eachKey(prepare, hashOne func()) {
	loop := newLabel("key")
	op("MOVD", "h+0(FP)", hasher)
	op("MOVD", "keys+8(FP)", keys)
	op("LDP", "hashes_base+16(FP)", pair(hashes, keysLeft))
	op("MOVD", field(hasher, "hasher_size"), stride)
	loadSecrets()
	prepare()

	label(loop)
	hashOne()
	op("MOVD.P", hash, at(hashes, 8))
	op("SUB", number(1), keysLeft)
	op("CBNZ", keysLeft, loop)
}

func hashAddresses() {
	kernel("hashAddresses", 0, 40, func() {
		eachKey(addresses.prepare, addresses.nextHash)
		op("RET")
	})
}

// hashArrays takes arrays of 16 to 32 bytes, so hashText never gives up.
func hashArrays() {
	kernel("hashArrays", 0, 40, func() {
		hashed := newLabel("hashed")
		eachKey(exactCase.prepare, func() {
			op("MOVD", keys, text)
			op("MOVD", stride, length)
			op("ADD", stride, keys)
			exactCase.hashText(hashed)
			label(hashed)
		})
		op("RET")
	})
}

// hashTexts takes up to 64 strings or slices, and then the arguments later and blocks. It
// prefetches the bytes of as many keys from later on, and each key's first block if there
// are any. It returns a word with a bit for each key that it could not hash.
func hashTexts(name string, c letterCase) {
	const laterOffset, unhashed operand = "R24", "R26"
	prepare := func() {
		c.prepare()
		op("MOVD", "later+40(FP)", laterOffset)
		op("SUB", keys, laterOffset)
		op("LDP", "blocks_base+48(FP)", pair(blocks, blockCount))
		op("MOVD", number(0), unhashed)
	}
	kernel(name, 0, 80, func() {
		done := newLabel("done")
		other := outOfLine("other", func() {
			op("MOVD", "hashes_len+24(FP)", scratch)
			op("SUB", keysLeft, scratch)
			op("MOVD", number(1), scratch2)
			op("LSL", scratch, scratch2)
			op("ORR", scratch2, unhashed)
			op("B", done)
		})
		eachKey(prepare, func() {
			op("ADD", laterOffset, keys, scratch)
			prefetchText(scratch)
			op("LDP", at(keys, 0), pair(text, length))
			op("ADD", stride, keys)
			c.hashText(other)
			op("CBZ", blockCount, done)
			blockOf(hash, block)
			prefetch(block)
			label(done)
		})
		op("MOVD", unhashed, "ret+72(FP)")
		op("RET")
	})
}

// prefetchText fetches the start, middle and end of the text with this header.
func prefetchText(header operand) {
	op("LDP", at(header, 0), pair(text, length))
	prefetch(text)
	op("SUB", number(1), length)
	op("ADD", shiftedRight(length, 1), text, scratch)
	prefetch(scratch)
	op("ADD", length, text, scratch)
	prefetch(scratch)
}

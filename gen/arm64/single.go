package main

// This file has the kernels for one key a call.

// allBlocks does an operation on every block of the register hash. It returns the register
// that holds the answer: whether the key may be present, or for an add whether it was new.
// A silent add has none.
func (o operation) allBlocks() (answer operand) {
	loop, done := newLabel("block"), newLabel("answered")
	tellsIfNew := o == addPlainly || o == addAtomically
	o.prepare()
	if tellsIfNew {
		op("MOVD", number(1), allPresent)
	}

	label(loop)
	o.oneBlock()
	if tellsIfNew {
		op("AND", present, allPresent)
	}
	op("CMP", number(1), lines)
	op("BGT", outOfLine("nextBlock", func() {
		if o == lookUp {
			op("CBZ", present, done)
		}
		op("SUB", number(1), lines)
		nextBlock(hash)
		op("B", loop)
	}))

	label(done)
	if !tellsIfNew {
		return present
	}
	if o == addAtomically {
		barrier()
	}
	op("EOR", number(1), allPresent)
	return allPresent
}

// singleHash emits func(blocks []Block, lines int, hash uint64) bool.
func singleHash(name string, o operation) {
	kernel(name, 0, 41, func() {
		op("LDP", "blocks_base+0(FP)", pair(blocks, blockCount))
		op("CBZ", blockCount, fallbackOf(name))
		op("LDP", "lines+24(FP)", pair(lines, hash))
		loadConstants()
		op("MOVB", o.allBlocks(), "ret+40(FP)")
		op("RET")
	})
}

// singleKey emits func(f *anyFilter, key unsafe.Pointer), which returns a bool unless it is silent.
func singleKey(name string, o operation) {
	const filter, table operand = "R21", "R22"
	argumentBytes := 17
	if o == addSilently {
		argumentBytes = 16
	}
	kernel(name, 0, argumentBytes, func() {
		op("MOVD", "f+0(FP)", filter)
		op("MOVD", field(filter, "filterLayout_Hasher"), hasher)
		op("MOVD", field(filter, "filterLayout_Table"), table)
		hashAnyForm(fallbackOf(name))
		op("MOVD", field(table, "Table_first"), blocks)
		op("MOVD", field(table, "Table_Shape+Shape_Blocks"), blockCount)
		op("MOVD", field(table, "Table_Shape+Shape_Lines"), lines)
		answer := o.allBlocks()
		if o == addSilently {
			op("RET")
			return
		}
		returnUnlessClosed(o, table, answer, "ret+16(FP)")
	})
}

// hashKey emits func(h *hasher, key unsafe.Pointer) uint64.
func hashKey() {
	kernel("hashKey", 0, 24, func() {
		op("MOVD", "h+0(FP)", hasher)
		hashAnyForm(fallbackOf("hashKey"))
		op("MOVD", hash, "ret+16(FP)")
		op("RET")
	})
}

// hashAnyForm hashes the argument key, or jumps to fallback.
func hashAnyForm(fallback operand) {
	const form = scratch2
	integer, hashed := newLabel("integer"), newLabel("hashed")
	jumpIf := func(name string, code func()) {
		op("CMP", operandf("$const_%s", name), form)
		op("BEQ", outOfLine(name, code))
	}
	half := func(load string) func() {
		return func() {
			op(load, at(keys, 0), hash)
			op("B", integer)
		}
	}
	// bytes emits the code for text, and returns that for arrays, which joins it.
	bytes := func(textForm string, c letterCase) (array func()) {
		loaded := newLabel("bytes")
		jumpIf(textForm, func() {
			op("LDP", at(keys, 0), pair(text, length))
			label(loaded)
			c.prepare()
			c.hashText(fallback)
			op("B", hashed)
		})
		return func() {
			op("MOVD", keys, text)
			op("MOVD", field(hasher, "hasher_size"), length)
			op("B", loaded)
		}
	}

	op("CBZ", hasher, fallback)
	op("MOVD", "key+8(FP)", keys)
	op("MOVBU", field(hasher, "hasher_kernelForm"), form)
	loadSecrets()
	op("CMP", "$const_word", form)
	op("BNE", outOfLine("otherForms", func() {
		array := bytes("text", exactCase)
		jumpIf("address", func() {
			op("LDP", at(keys, 0), pair(high, low))
			hashAddress(hash, number(4))
			op("B", hashed)
		})
		foldedArray := bytes("foldedText", foldedCase)
		jumpIf("unsignedHalf", half("MOVWU"))
		jumpIf("array", array)
		jumpIf("signedHalf", half("MOVW"))
		jumpIf("foldedArray", foldedArray)
		op("B", fallback)
	}))
	op("MOVD", at(keys, 0), hash)
	label(integer)
	hashInteger(hash, number(8))
	label(hashed)
}

package main

// A kernel for one key reads the watch after the bits, so that it notices a Close, or a
// cut of the file, that replaced the bits with zeros. An Arm CPU may run a later load
// first, unless its address is computed from the value of the earlier one. So the kernel
// adds answer>>1, which is always zero, to the region's address, and reaches every watched
// word through that. Unlike a barrier, this does not hold back the next call's loads.
//
// The answer must therefore come from the bits by arithmetic alone. Neither a branch nor a
// conditional select orders two loads. A lookup's "no" comes from the block that lacked a
// bit, and its "yes" is right even for a closed filter. An add's answer comes from all its blocks.
//
// The dependency does not order a plain add's stores. That matters only in a file, whose
// bits outlive a Close, so there the add takes a barrier too. An atomic add has had one.

// returnUnlessClosed returns answer. In a closed table every key may be present, and none is new.
func returnUnlessClosed(o operation, table, answer, result operand) {
	const region, want, word, tail operand = "R11", "R12", "R13", "R14"
	watched := func(name operand) operand { return field(region, "regionLayout_watch+watchLayout_"+name) }
	closed := outOfLine("closed", func() {
		ifClosed := 0
		if o == lookUp {
			ifClosed = 1
		}
		op("MOVD", number(ifClosed), answer)
		op("MOVB", answer, result)
		op("RET")
	})

	op("MOVB", answer, result)
	op("MOVD", field(table, "Table_region"), region)
	op("ADD", shiftedRight(answer, 1), region)
	op("MOVD", watched("Want"), want)
	// Only open memory that is no file's wants zero, and its words never change.
	op("CBNZ", want, outOfLine("compare", func() {
		if o == addPlainly {
			barrier()
			op("MOVD", watched("Want"), want)
		}
		op("MOVD", watched("Word"), word)
		op("MOVD", watched("Tail"), tail)
		op("MOVD", at(word, 0), word)
		op("MOVD", "$tailLayout_Canary", scratch)
		op("MOVD", operandf("(%s)(%s)", tail, scratch), scratch)
		op("EOR", scratch, word)
		op("CMP", want, word)
		op("BNE", closed)
		op("MOVD", field(tail, "tailLayout_Last"), word)
		op("CBZ", word, closed)
		op("RET")
	}))
	op("RET")
}

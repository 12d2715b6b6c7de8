package main

import "encoding/binary"

// These general registers mean the same in every kernel. Go reserves R18 and R27 to R30.
const (
	blocks     operand = "R0"
	blockCount operand = "R1"
	keys       operand = "R2" // It points to the next key.
	constants  operand = "R3" // It points to the table below.
	bitMixer   operand = "R4"
	intPrime   operand = "R5"
	flip       operand = "R6" // It holds XXH3's seeded secret for 4 to 8 bytes.
	lines      operand = "R7" // A batch keeps here which of its keys' blocks it is for.
	hash       operand = "R8"
	block      operand = "R16"
	positions  operand = "R17" // The low six bits of byte j name the key's bit in word j.
	scratch    operand = "R19"
	scratch2   operand = "R20"
)

// These serve the work on one block. Hashing and a batch's groups use them for other values.
const (
	present    operand = "R9"  // It is 1 if the last block had the key's bits, and else 0.
	allPresent operand = "R10" // It is the same for all the blocks so far.
	one        operand = "R11"
	status     operand = "R12"
	hasLSE     operand = "R13"
)

// A name that ends in 4 or 2 stands for so many consecutive registers.
const (
	block4     vector = 0
	masks4     vector = 4
	positions4 vector = 8  // Each holds the positions of two keys.
	tested4    vector = 12 // The top bit of each byte is one of a key's bits.
	spread4    vector = 16
	ones       vector = 20
	wordStarts vector = 21
	sevens     vector = 22
	sixtyThree vector = 23
	indexes    vector = 24
	spare      vector = 25
	shifts     vector = 26
	totals     vector = 27
	lowerCase2 vector = 28
	capitalA   vector = 30
	seen       vector = 31 // It is the OR of all the bytes that were folded.
)

// These are offsets in the table of constants. Building a 64-bit constant takes four
// instructions, whereas one load fetches two.
const (
	bitMixerAt    = 0  // intPrime follows.
	lengthPrimeAt = 16 // avalanchePrime follows.
	blockMixerAt  = 32
	wordStartsAt  = 48 // sevens follows.
	spreadAt      = 80
	lowerCaseAt   = 144
)

func declareConstants() {
	const wordStarts, sevens = 0x3830282018100800, 0x0707070707070707
	table := []uint64{
		0x9e3779b97f4a7c15, 0x9fb21c651e98df25,
		0x9e3779b185ebca87, 0x165667919e3779f9,
		0xd6e8feb86659fd93, 0,
		wordStarts, wordStarts, sevens, sevens,
		0, 1, 2, 3, 4, 5, 6, 7,
	}
	// These replace the 32 bytes from 'A' on.
	for text := []byte("abcdefghijklmnopqrstuvwxyz[\\]^_`"); len(text) > 0; text = text[8:] {
		table = append(table, binary.LittleEndian.Uint64(text))
	}
	line("")
	for i, word := range table {
		line("DATA constants<>+%d(SB)/8, $%#016x", 8*i, word)
	}
	line("GLOBL constants<>(SB), RODATA|NOPTR, $%d", 8*len(table))
}

// loadConstants sets the registers constants, bitMixer and intPrime.
func loadConstants() {
	op("MOVD", "$constants<>(SB)", constants)
	op("LDP", at(constants, bitMixerAt), pair(bitMixer, intPrime))
}

// loadVectors loads two consecutive vectors of the table.
func loadVectors(offset int, first vector) {
	op("FLDPQ", at(constants, offset), pair(first.scalar(), first.plus(1).scalar()))
}

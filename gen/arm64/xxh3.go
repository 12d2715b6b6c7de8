package main

import "strings"

// This file has XXH3 for one key of 4 to 240 bytes. The result goes to the register hash.

const (
	text           operand = "R9"
	length         operand = "R10"
	textEnd        operand = "R11"
	first          operand = "R12" // first and second are the next 16 bytes to be mixed.
	second         operand = "R13"
	lengthPrime    operand = "R14"
	avalanchePrime operand = "R15"
	secrets        operand = "R16" // It points to the next secret of a long text.
	stripesLeft    operand = "R17"

	hasher = lines // No kernel needs both at once.

	high, low = first, second // They are the halves of an address.
)

// secret returns the place of a part of the hasher's seeded secret.
func secret(name string, offset int) operand {
	return field(hasher, operandf("hasher_secret+secret_%s+%d", name, offset))
}

// loadSecrets loads what keys of 4 to 8 bytes need, and the address of the other constants.
func loadSecrets() {
	loadConstants()
	op("MOVD", secret("ints", 0), flip)
}

func loadPrimes() { op("LDP", at(constants, lengthPrimeAt), pair(lengthPrime, avalanchePrime)) }

// Loops keep their constants in registers, whereas a kernel for one key spells them out.
func isConstant(o operand) bool { return strings.HasPrefix(string(o), "$") }

// hashInteger hashes a register in place.
func hashInteger(key, eight operand) {
	op("EOR", rotatedRight(key, 32), flip, key)
	mixShort(key, eight)
}

// mixShort hashes 4 to 8 bytes in place. x holds the first four above the last four, XORed with flip.
func mixShort(x, length operand) {
	op("EOR", rotatedRight(x, 64-49), x, scratch)
	op("EOR", rotatedRight(x, 64-24), scratch, x)
	op("MUL", intPrime, x)
	if isConstant(length) {
		op("LSR", number(35), x, scratch)
		op("ADD", length, scratch)
	} else {
		op("ADD", shiftedRight(x, 35), length, scratch)
	}
	op("EOR", scratch, x)
	op("MUL", intPrime, x)
	op("EOR", shiftedRight(x, 28), x)
}

// mixMedium hashes 9 to 16 bytes, whose first and last eight have been XORed with the secret.
func mixMedium(length operand) {
	op("REV", first, hash)
	op("ADD", length, hash)
	op("ADD", second, hash)
	addProduct()
	avalanche()
}

// addProduct multiplies first by second, and adds the XOR of the product's halves.
func addProduct() {
	op("UMULH", first, second, scratch)
	op("MUL", first, second)
	op("EOR", scratch, second)
	op("ADD", second, hash)
}

func avalanche() {
	op("EOR", shiftedRight(hash, 37), hash)
	op("MUL", avalanchePrime, hash)
	op("EOR", shiftedRight(hash, 32), hash)
}

func xorSecret(secret operand) {
	op("LDP", secret, pair(scratch, scratch2))
	op("EOR", scratch, first)
	op("EOR", scratch2, second)
}

// hashAddress hashes the netip.Addr in high and low into a register, and may overwrite hash.
// An IPv4 address has zeros and then 0xffff above its four bytes, and only those four are hashed.
func hashAddress(result, four operand) {
	done := newLabel("hashed")
	op("EOR", "$0xffff00000000", low, scratch)
	op("ORR", shiftedRight(scratch, 32), high, scratch)
	op("CBNZ", scratch, outOfLine("ipv6", func() {
		loadPrimes()
		op("REV", high, high)
		op("REV", low, low)
		xorSecret(secret("medium", 0))
		mixMedium(number(16))
		if result != hash {
			op("MOVD", hash, result)
		}
		op("B", done)
	}))
	op("REVW", low, low)
	op("EOR", low, flip, result)
	op("EOR", shiftedLeft(low, 32), result)
	mixShort(result, four)
	label(done)
}

// hashText hashes the text in the registers text and length. It jumps to other unless
// that has 4 to 240 bytes, which must be ASCII if they are to be folded.
func (c letterCase) hashText(other operand) {
	outermost, summed, done := newLabel("outermost"), newLabel("summed"), newLabel("textHashed")
	c.begin()
	op("ADD", length, text, textEnd)
	op("CMP", number(16), length)
	op("BLS", outOfLine("upTo16", func() { c.hashUpTo16(done, other) }))
	op("MUL", lengthPrime, length, hash)

	// Up to 128 bytes, stripes of 16 are taken in pairs from both ends.
	op("CMP", number(32), length)
	op("BHI", outOfLine("over32", func() {
		op("CMP", number(128), length)
		op("BHI", outOfLine("over128", func() { c.sumLong(summed, other) }))
		for i := 1; i < 4; i++ {
			c.addStripePair(i)
			if i < 3 {
				op("CMP", number(32*(i+1)), length)
				op("BLS", outermost)
			}
		}
		op("B", outermost)
	}))
	label(outermost)
	c.addStripePair(0)
	label(summed)
	avalanche()
	label(done)
	c.check(other)
}

func (c letterCase) addStripe(bytes, secret operand) {
	c.loadSixteen(bytes, secret)
	addProduct()
}

func (c letterCase) addStripePair(i int) {
	c.addStripe(at(text, 16*i), secret("stripes", 32*i))
	c.addStripe(at(textEnd, -16*(i+1)), secret("stripes", 32*i+16))
}

// sumLong sums the stripes of over 128 bytes: the first eight, then after an avalanche
// the other whole ones and the last 16 bytes.
func (c letterCase) sumLong(summed, other operand) {
	addStripes := func(name string) {
		loop := newLabel("stripe")
		op("ADD", operandf("$(hasher_secret+secret_%s)", name), hasher, secrets)
		label(loop)
		c.addStripe(at(text, 0), at(secrets, 0))
		op("ADD", number(16), text)
		op("ADD", number(16), secrets)
		op("SUB", number(1), stripesLeft)
		op("CBNZ", stripesLeft, loop)
	}
	op("CMP", number(240), length)
	op("BHI", other)
	op("MOVD", number(8), stripesLeft)
	addStripes("stripes")
	avalanche()
	c.addStripe(at(textEnd, -16), secret("tail", 16*7))
	op("LSR", number(4), length, stripesLeft)
	op("SUB", number(8), stripesLeft)
	op("CBZ", stripesLeft, summed)
	addStripes("tail")
	op("B", summed)
}

func (c letterCase) hashUpTo16(done, other operand) {
	short := newLabel("upTo8")
	op("CMP", number(8), length)
	op("BLS", short)
	c.loadEnds(secret("medium", 0))
	mixMedium(length)
	op("B", done)

	label(short)
	op("CMP", number(4), length)
	op("BLO", other)
	op("MOVWU", at(text, 0), first)
	op("MOVWU", at(textEnd, -4), second)
	op("ORR", shiftedLeft(first, 32), second, hash)
	c.foldRegister(hash)
	op("EOR", flip, hash)
	mixShort(hash, length)
	op("B", done)
}

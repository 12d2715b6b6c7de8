package main

// source is what a batch's keys are. Its value is part of the kernel's name.
type source string

const (
	readyHashes source = "Hashes"
	integers    source = "Ints"
	addresses   source = "Addresses" // Their kernels take only a key's first block.
)

// keyLength holds the number of bytes that are hashed of an integer or an IPv4 address.
const keyLength operand = "R26"

// loadArguments loads the constants, and the arguments that say how to hash.
func (from source) loadArguments(flipAt int) {
	if from == addresses {
		op("MOVD", "h+48(FP)", hasher)
		loadSecrets()
		return
	}
	op("MOVD", "block+48(FP)", lines)
	loadConstants()
	if from == integers {
		op("MOVD", operandf("flip+%d(FP)", flipAt), flip)
	}
}

func (from source) prepare() {
	switch from {
	case integers:
		op("MOVD", number(8), keyLength)
	case addresses:
		op("MOVD", number(4), keyLength)
	}
}

// nextHash takes one key, and leaves its hash in the register hash.
func (from source) nextHash() {
	if from == addresses {
		op("LDP.P", field(keys, "addrWords__size"), pair(high, low))
		hashAddress(hash, keyLength)
		return
	}
	op("MOVD.P", at(keys, 8), hash)
	from.hashWords(hash)
}

// nextTwoHashes takes two keys, and leaves their hashes in hash and otherHash.
func (from source) nextTwoHashes() {
	if from == addresses {
		// The second goes first, since hashAddress may overwrite hash.
		op("LDP", field(keys, "addrWords__size"), pair(high, low))
		hashAddress(otherHash, keyLength)
		op("LDP.P", field(keys, "2*addrWords__size"), pair(high, low))
		hashAddress(hash, keyLength)
		return
	}
	op("LDP.P", at(keys, 16), pair(hash, otherHash))
	from.hashWords(hash, otherHash)
}

// hashWords turns integers or ready hashes into the hashes of the blocks that the batch is for.
func (from source) hashWords(keys ...operand) {
	if from == integers {
		for _, key := range keys {
			hashInteger(key, keyLength)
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

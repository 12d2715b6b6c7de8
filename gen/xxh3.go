package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has XXH3 for one key at a time. Its code overwrites AX and DX.
//
// XXH3 has a different formula for each range of lengths. Keys of 4 to 8 bytes are "short", and
// are mixed as one word. Keys of 9 to 16 are "medium", and take one 128-bit product. Longer keys
// are cut into "stripes" of 16 bytes. Each stripe is XORed with a part of the secret, its two
// words are multiplied, and the halves of the product are XORed ("folded") and added to a sum.
// A last "avalanche" mixes the sum's bits. Other lengths than 4 to 240 are left to Go.
//
// The parameter named folded has another meaning: that ASCII is turned to lower case first.

const (
	intPrimeValue       = 0x9fb21c651e98df25
	lengthPrimeValue    = 0x9e3779b185ebca87
	avalanchePrimeValue = 0x165667919e3779f9
)

// xorRotations XORs two rotations of a hash into it, and then any other operands.
func xorRotations(hash reg.Register, others ...Op) {
	a, b := GP64(), GP64()
	RORXQ(U8(64-49), hash, a)
	RORXQ(U8(64-24), hash, b)
	for _, other := range others {
		XORQ(other, hash)
	}
	XORQ(a, hash)
	XORQ(b, hash)
}

// mixShort is XXH3 for four to eight bytes, whose first four are in the high
// half of hash and whose last four are in the low.
func mixShort(hasher value, hash reg.Register, length Op) {
	XORQ(hasher.field("ints").Mem, hash)
	xorRotations(hash)
	finishShort(hash, length)
}

// finishShort is the part of mixShort that follows the rotations.
func finishShort(hash reg.Register, length Op) {
	prime, shifted := GP64(), GP64()
	MOVQ(U64(intPrimeValue), prime)
	IMULQ(prime, hash)
	MOVQ(hash, shifted)
	SHRQ(U8(35), shifted)
	ADDQ(length, shifted)
	XORQ(shifted, hash)
	IMULQ(prime, hash)
	xorShift(hash, 28)
}

// shortLane is the input of mixShortLane.
var shortLane = reg.X16

// mixShortLane is mixShort in a vector. The CPU overlaps as many lookups as it has
// general registers for their results, and so this gives it a third more.
func mixShortLane(hasher value, hash reg.Register, length uint64) {
	x, a, b := shortLane, reg.X17, reg.X18
	VPXORQ_BCST(hasher.field("ints").Mem, x, x)
	VPROLQ(U8(49), x, a)
	VPROLQ(U8(24), x, b)
	VPTERNLOGQ(U8(xorOfThree), a, b, x)
	VPMULLQ_BCST(wordData(intPrimeValue), x, x)
	VPSRLQ(U8(35), x, a)
	VPADDQ_BCST(wordData(length), a, a)
	VPXORQ(a, x, x)
	VPMULLQ_BCST(wordData(intPrimeValue), x, x)
	VPSRLQ(U8(28), x, a)
	VPXORQ(a, x, x)
	VMOVQ(x, hash)
}

// mixMedium is XXH3 for 9 to 16 bytes, whose first and last eight are in AX and
// DX, with the secret.
func mixMedium(hash reg.Register, length Op) {
	MOVQ(reg.RAX, hash)
	BSWAPQ(hash)
	ADDQ(length, hash)
	ADDQ(reg.RDX, hash)
	addFolded(hash)
	avalanche(hash)
}

// addFolded adds the two halves of AX times DX, XORed.
func addFolded(hash reg.Register) {
	MULQ(reg.RDX)
	XORQ(reg.RDX, reg.RAX)
	ADDQ(reg.RAX, hash)
}

func avalanche(hash reg.Register) {
	xorShift(hash, 37)
	IMULQ(wordData(avalanchePrimeValue), hash)
	xorShift(hash, 32)
}

func xorSecret(secret Mem) {
	XORQ(secret, reg.RAX)
	XORQ(secret.Offset(8), reg.RDX)
}

// text is a key of bytes in registers, and the register for its hash.
type text struct {
	hasher                value
	bytes, length, result reg.GPVirtual
}

func (t text) load(header Mem) {
	MOVQ(header, t.bytes)
	MOVQ(header.Offset(8), t.length)
}

func (t text) from(offset int) Mem { return Mem{Base: t.bytes, Disp: offset} }
func (t text) back(offset int) Mem { return t.from(-offset).Idx(t.length, 1) }

// hash emits done once for each class of lengths, with the hash in the result. That must
// end in a jump. It goes to other instead unless the text has 4 to 240 bytes, all ASCII if
// they are to be folded to lower case.
func (t text) hash(folded bool, other string, done func()) { t.hashUpTo(240, folded, other, done) }

// hashUpTo is hash with a limit of 128 or 240 bytes.
func (t text) hashUpTo(longest int, folded bool, other string, done func()) {
	var r reader = exactReader{}
	if folded {
		r = newFoldingReader()
	}
	finish := func() {
		r.check(other)
		done()
	}
	stripe := func(at, secret Mem) {
		r.sixteen(at, at.Offset(8), secret)
		addFolded(t.result)
	}
	stripes, tail := t.hasher.field("stripes").Mem, t.hasher.field("tail").Mem
	medium, short, long := newLabel("medium"), newLabel("short"), newLabel("long")
	first, over32, summed := newLabel("first"), newLabel("over32"), newLabel("summed")
	bothEnds := func(i int) {
		stripe(t.from(16*i), stripes.Offset(32*i))
		stripe(t.back(16*(i+1)), stripes.Offset(32*i+16))
	}

	CMPQ(t.length, U8(16))
	JBE(LabelRef(medium))
	MOVQ(wordData(lengthPrimeValue), t.result)
	IMULQ(t.length, t.result)
	CMPQ(t.length, U8(32))
	JA(LabelRef(over32))
	Label(first)
	bothEnds(0)
	Label(summed)
	avalanche(t.result)
	finish()

	Label(over32)
	CMPQ(t.length, U32(128))
	JA(LabelRef(long))
	for i := 1; i < 3; i++ {
		bothEnds(i)
		CMPQ(t.length, U8(32*(i+1)))
		JBE(LabelRef(first))
	}
	bothEnds(3)
	JMP(LabelRef(first))

	Label(medium)
	CMPQ(t.length, U8(8))
	JBE(LabelRef(short))
	r.sixteen(t.from(0), t.back(8), t.hasher.field("medium").Mem)
	mixMedium(t.result, t.length)
	finish()

	Label(short)
	CMPQ(t.length, U8(4))
	JB(LabelRef(other))
	r.eight(t.back(4), t.from(0), t.result)
	mixShort(t.hasher, t.result, t.length)
	finish()

	Label(long)
	if longest <= 128 {
		JMP(LabelRef(other))
		return
	}
	CMPQ(t.length, U32(240))
	JA(LabelRef(other))
	for i := range 8 {
		stripe(t.from(16*i), stripes.Offset(16*i))
	}
	avalanche(t.result)
	stripe(t.back(16), tail.Offset(16*7))
	for i := range 7 {
		CMPQ(t.length, U32(128+16*(i+1)))
		JB(LabelRef(summed))
		stripe(t.from(128+16*i), tail.Offset(16*i))
	}
	JMP(LabelRef(summed))
}

// A reader loads a text's bytes for hashing.
type reader interface {
	// eight joins two runs of four bytes.
	eight(low, high Mem, to reg.GPVirtual)
	// sixteen loads two runs of eight into AX and DX, XORed with a secret.
	sixteen(first, second, secret Mem)
	// check jumps if the reader met bytes that it cannot handle.
	check(otherwise string)
}

type exactReader struct{}

func (exactReader) eight(low, high Mem, to reg.GPVirtual) {
	MOVL(high, to.As32())
	MOVL(low, reg.EAX)
	SHLQ(U8(32), to)
	ORQ(reg.RAX, to)
}

func (exactReader) sixteen(first, second, secret Mem) {
	MOVQ(first, reg.RAX)
	MOVQ(second, reg.RDX)
	xorSecret(secret)
}

func (exactReader) check(string) {}

// foldingReader turns ASCII's capitals to lower case. seen is the OR of all bytes.
type foldingReader struct{ seen reg.Register }

func newFoldingReader() foldingReader {
	r := foldingReader{XMM()}
	VPXOR(r.seen, r.seen, r.seen)
	return r
}

func (r foldingReader) fold(x reg.Register) {
	each := func(b uint64) Mem { return repeatedData(b*everyByte, 2) }
	lower := XMM()
	VPOR(x, r.seen, r.seen)
	VPADDB(each(0x7f-'Z'), x, lower) // the capitals become the 26 greatest signed bytes
	VPCMPGTB(each(0x7f-26), lower, lower)
	VPAND(each('a'-'A'), lower, lower)
	VPOR(lower, x, x)
}

func (r foldingReader) eight(low, high Mem, to reg.GPVirtual) {
	x := XMM()
	VMOVD(low, x)
	VPINSRD(U8(1), high, x, x)
	r.fold(x)
	VMOVQ(x, to)
}

func (r foldingReader) sixteen(first, second, secret Mem) {
	x := XMM()
	if second == first.Offset(8) {
		VMOVDQU(first, x)
	} else {
		VMOVQ(first, x)
		VPINSRQ(U8(1), second, x, x)
	}
	r.fold(x)
	VPXOR(secret, x, x)
	VMOVQ(x, reg.RAX)
	VPEXTRQ(U8(1), x, reg.RDX)
}

func (r foldingReader) check(otherwise string) {
	VPTEST(repeatedData(0x80*everyByte, 2), r.seen)
	JNZ(LabelRef(otherwise))
}

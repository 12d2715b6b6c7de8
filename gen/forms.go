package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file hashes one key of any form: integer, address, text or array. One kernel serves every
// key type, so it branches at run time on the form that the hasher records.

// keyHasher emits the hashing of one key, of any form, which ends at the label "hashed".
type keyHasher struct {
	hasher value
	key    Mem
	hash   reg.GPVirtual
}

// withHash is withHashFor, for a filter that is assumed to be too large for the cache.
func withHash(hasher value, use func(hash reg.Register)) {
	withHashFor(hasher, func(label string) { JMP(LabelRef(label)) }, use)
}

// withHashFor hashes the key of a kernel for one, and goes on with use, which must
// return. The commonest forms take the fewest jumps.
//
// jumpIfLarge emits a jump that is taken if the filter is too large for the cache. Integers
// and IPv4 addresses are then hashed in a vector register. One call takes longer that way,
// but the CPU can overlap more calls. See mixShortLane.
func withHashFor(hasher value, jumpIfLarge func(label string), use func(hash reg.Register)) {
	h := keyHasher{hasher, Mem{Base: Load(Param("key"), GP64())}, GP64()}
	TESTQ(hasher.Base, hasher.Base)
	JZ(LabelRef("fallback"))
	// start begins the code for a form that can also be hashed in a vector register.
	start := func(form string) {
		Label(form)
		jumpIfLarge(form + "Far")
		Label(form + "Near")
	}
	inLane := func(form string) {
		Label(form + "Far")
		jumpUnless("useAVX512", form+"Near")
	}

	h.jumpIf("text")
	h.compare("word")
	JNE(LabelRef("otherForms"))
	start("word")
	RORXQ(U8(32), h.key, h.hash)
	Label("integer")
	mixShort(hasher, h.hash, U8(8))
	Label("hashed")
	use(h.hash)

	Label("otherForms")
	h.jumpIf("address", "unsignedHalf", "foldedText", "array", "signedHalf", "foldedArray")
	JMP(LabelRef("fallback"))

	half := func(form string, widen func(from, to Op)) {
		start(form)
		widen(h.key, h.hash)
		RORXQ(U8(32), h.hash, h.hash)
		JMP(LabelRef("integer"))
	}
	half("unsignedHalf", MOVLQZX)
	half("signedHalf", MOVLQSX)
	start("address")
	h.address()
	h.bytes("text", "array", false)
	h.bytes("foldedText", "foldedArray", true)

	inLane("word")
	VPROLQ_BCST(U8(32), h.key, shortLane)
	Label("integerInLane")
	mixShortLane(hasher, h.hash, 8)
	JMP(LabelRef("hashed"))

	inLane("unsignedHalf")
	VPBROADCASTD(h.key, shortLane)
	VPSLLQ(U8(32), shortLane, shortLane)
	JMP(LabelRef("integerInLane"))

	inLane("signedHalf")
	VPBROADCASTD(h.key, shortLane)
	VPSRAQ(U8(32), shortLane, shortLane)
	VPROLQ(U8(32), shortLane, shortLane)
	JMP(LabelRef("integerInLane"))

	inLane("address")
	h.jumpUnlessIPv4("ipv6")
	VPBROADCASTD(h.key.Offset(8), shortLane)
	VPSHUFB(lowHalfSwappedTwice(), shortLane, shortLane)
	mixShortLane(hasher, h.hash, 4)
	JMP(LabelRef("hashed"))
}

func (h keyHasher) compare(form string) {
	CMPB(h.hasher.field("kernelForm").Mem, U8(constantOf(form)))
}

// jumpIf goes to the label of the hasher's form, if it is one of these.
func (h keyHasher) jumpIf(forms ...string) {
	for _, form := range forms {
		h.compare(form)
		JE(LabelRef(form))
	}
}

// jumpUnlessIPv4 jumps to label unless the netip.Addr is IPv4, which it stores mapped into IPv6.
func (h keyHasher) jumpUnlessIPv4(label string) {
	CMPL(h.key.Offset(12), U32(0xffff))
	JNE(LabelRef(label))
	CMPQ(h.key, U8(0))
	JNE(LabelRef(label))
}

func (h keyHasher) address() {
	h.jumpUnlessIPv4("ipv6")
	h.loadIPv4()
	mixShort(h.hasher, h.hash, U8(4))
	JMP(LabelRef("hashed"))

	Label("ipv6")
	h.ipv6()
	JMP(LabelRef("hashed"))
}

// loadIPv4 leaves an address's four bytes in both halves of the hash, as XXH3 reads them.
func (h keyHasher) loadIPv4() {
	four := GP64()
	MOVL(h.key.Offset(8), four.As32())
	BSWAPL(four.As32())
	RORXQ(U8(32), four, h.hash)
	ORQ(four, h.hash)
}

func (h keyHasher) ipv6() {
	MOVQ(h.key, reg.RAX)
	MOVQ(h.key.Offset(8), reg.RDX)
	BSWAPQ(reg.RAX)
	BSWAPQ(reg.RDX)
	xorSecret(h.hasher.field("medium").Mem)
	mixMedium(h.hash, U8(16))
}

// bytes emits the hashing of text and of arrays, under the labels textForm and arrayForm.
func (h keyHasher) bytes(textForm, arrayForm string, folded bool) {
	t, loaded := text{h.hasher, GP64(), GP64(), h.hash}, newLabel("loaded")
	Label(arrayForm)
	MOVQ(h.key.Base, t.bytes)
	MOVQ(h.hasher.field("size").Mem, t.length)
	JMP(LabelRef(loaded))

	Label(textForm)
	t.load(h.key)
	Label(loaded)
	t.hash(folded, "fallback", jumpTo("hashed"))
}

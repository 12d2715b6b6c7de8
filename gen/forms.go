package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// keyHasher emits the hashing of one key, of any form, which ends at the label "hashed".
type keyHasher struct {
	hasher value
	key    Mem
	hash   reg.GPVirtual
}

// withHash is withHashFor a filter that is taken to be far.
func withHash(hasher value, use func(hash reg.Register)) {
	withHashFor(hasher, func(label string) { JMP(LabelRef(label)) }, use)
}

// withHashFor hashes the key of a kernel for one, and goes on with use, which must
// return. The commonest forms take the fewest jumps.
//
// ifFar emits a jump that is taken if the filter is past the cache. Integers and IPv4
// addresses are then hashed in a lane, which overlaps better and answers later.
func withHashFor(hasher value, ifFar func(label string), use func(hash reg.Register)) {
	h := keyHasher{hasher, Mem{Base: Load(Param("key"), GP64())}, GP64()}
	TESTQ(hasher.Base, hasher.Base)
	JZ(LabelRef("fallback"))
	// start begins a form that has a way through a lane too.
	start := func(form string) {
		Label(form)
		ifFar(form + "Far")
		Label(form + "Near")
	}
	inLane := func(form string) {
		Label(form + "Far")
		unless("useAVX512", form+"Near")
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
	h.unlessIPv4("ipv6")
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

// unlessIPv4 reads the two words of a netip.Addr, which has IPv4 mapped into IPv6.
func (h keyHasher) unlessIPv4(label string) {
	CMPL(h.key.Offset(12), U32(0xffff))
	JNE(LabelRef(label))
	CMPQ(h.key, U8(0))
	JNE(LabelRef(label))
}

func (h keyHasher) address() {
	h.unlessIPv4("ipv6")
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

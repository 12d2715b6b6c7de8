package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has the hashers for runs of up to 64 strings or slices. Each hashes
// the keys whose bits are set in unhashed, as far as it can, and returns the bits of
// the rest. Meanwhile it fetches the bytes of as many later keys.

// textRun holds the parameters that all these kernels have.
type textRun struct {
	hasher                        value
	hashes, keys, later, unhashed reg.Register
}

func textKernel(name string, folded bool, moreParams string) textRun {
	if folded {
		name += "Folded"
	}
	kernel(name, "(h *byte, hashes *uint64, keys, later *byte, unhashed uint64"+moreParams+") uint64")
	param := func(name string) reg.Register { return Load(Param(name), GP64()) }
	return textRun{valueAt(param("h"), "hasher"), param("hashes"), param("keys"), param("later"), param("unhashed")}
}

// prefetchText fetches the start, middle and end of a text.
func prefetchText(header Mem) {
	bytes, length := GP64(), GP64()
	MOVQ(header, bytes)
	MOVQ(header.Offset(8), length)
	SHRQ(U8(1), length)
	PREFETCHT0(Mem{Base: bytes})
	PREFETCHT0(Mem{Base: bytes, Index: length, Scale: 1})
	PREFETCHT0(Mem{Base: bytes, Index: length, Scale: 2, Disp: -1})
}

// headersAhead is how many bytes ahead the list of keys is fetched.
const headersAhead = 2048

// eachKey emits the loop of a kernel that takes a key at a time. hash jumps to
// "hashed", or to "other" if it cannot.
func (r textRun) eachKey(prefetch func(later Mem), hash, then func(text)) (left reg.Register) {
	left, i, next, offset := GP64(), GP64(), GP64(), GP64()
	findNext := func() {
		TZCNTQ(r.unhashed, next)
		MOVQ(r.hasher.field("size").Mem, offset)
		IMULQ(next, offset)
	}
	XORQ(left, left)
	findNext()
	Label("key")
	t := text{r.hasher, GP64(), GP64(), GP64()}
	t.load(Mem{Base: r.keys, Index: offset, Scale: 1})
	prefetch(Mem{Base: r.later, Index: offset, Scale: 1})
	MOVQ(next, i)
	Comment("Work that comes before the branches on the length outlives a wrong guess.")
	BLSRQ(r.unhashed, r.unhashed)
	findNext()
	hash(t)
	Label("other")
	BTSQ(i, left)
	Label("hashed")
	MOVQ(t.result, Mem{Base: r.hashes, Index: i, Scale: 8})
	then(t)
	TESTQ(r.unhashed, r.unhashed)
	JNZ(LabelRef("key"))
	return left
}

// hashTexts also fetches each key's first block, if it is given any.
func hashTexts(folded bool) {
	prefetch := func(later Mem) {
		prefetchText(later)
		PREFETCHT0(later.Offset(headersAhead))
	}
	// Fetches overlap a key at a time far better than in bursts.
	fetchBlock := func(t text) {
		loadBlockCount()
		TESTQ(reg.RDX, reg.RDX)
		JZ(LabelRef("fetched"))
		PREFETCHT0(Mem{Base: Load(Param("blocks").Base(), GP64()), Index: blockOffset(t.result), Scale: 1})
		Label("fetched")
	}
	r := textKernel("hashTexts", folded, ", "+blocksParam)
	hash := func(t text) { t.hash(folded, "other", jumpTo("hashed")) }
	returnValue(r.eachKey(prefetch, hash, fetchBlock))
}

// lowerCaser returns what turns a vector of ASCII to lower case.
func lowerCaser() func(x reg.Register) {
	table := byteData("lowerCase", 128, func(c int) int {
		if c >= 'A' && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	})
	first, second := avx512.load(table), avx512.load(table.Offset(64))
	return func(x reg.Register) { VPERMI2B(second, first, x) }
}

// notASCII returns the lanes in which any of an even number of vectors has such a byte.
func notASCII(vectors []reg.Register) reg.Register {
	seen, lanes := ZMM(), K()
	VPORQ(vectors[0], vectors[1], seen)
	for i := 2; i < len(vectors); i += 2 {
		VPTERNLOGQ(U8(orOfThree), vectors[i], vectors[i+1], seen)
	}
	VPTESTMQ_BCST(wordData(0x80*everyByte), seen, lanes)
	return lanes
}

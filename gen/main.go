// Command gen writes Bloomline's amd64 assembly. Run `make generate`, which calls it
// once for each file. Its argument is the folder of the Go package that the file is for.
//
// # How to read it
//
// This is an avo program (https://github.com/mmcloughlin/avo). A call in capitals, such
// as ADDQ(a, b), does no arithmetic: it emits that instruction into the current function.
// As in all Go assembly, the destination comes last. GP64(), YMM(), ZMM() and K() make
// virtual registers, to which avo later assigns real ones. So a Go loop here unrolls, and
// a Go `if` picks the code to emit. Only emitted jumps decide anything at run time.
//
// Many functions here return a function. The outer call emits what runs once, such as
// loading constants into registers. The returned function emits the work for a loop's body:
//
//	timesPrime := avx512.multiplier(prime) // emits a load of the constant
//	Label("loop")
//	timesPrime(keys)                       // emits the multiplication
//
// Most kernels hold code for both AVX2 and AVX-512, and pick one when they are called.
// Each has a fallback in pure Go in its package, which is the easiest way to learn what it does.
//
// # Where things are
//
//   - Helpers: emit.go, level.go (the two instruction sets) and fields.go (offsets of Go's types).
//   - One key a call: block.go, single.go, keys.go, forms.go and xxh3.go.
//   - Batches: start with pipeline.go, then batches.go, sources.go and the two probers.
//   - Hashing several keys at once: vectors.go, fixed.go, addresses.go and texts*.go.
//   - Other jobs: bulk.go (whole filters), ranges.go (parallel builds), counters.go (the
//     counting filter), static*.go (the static filter) and ends.go (finding line ends).
package main

//go:generate go run . -out ../asm/kernels_amd64.s ../asm
//go:generate go run . -out ../internal/core/linear/kernels_amd64.s ../internal/core/linear
//go:generate go run . -out ../internal/core/kernels_amd64.s ../internal/core
//go:generate go run . -out ../internal/core/static_amd64.s ../internal/core static
//go:generate go run . -out ../internal/kinds/counting/kernels_amd64.s ../internal/kinds/counting
//go:generate go run . -out ../internal/parse/lines/ends_amd64.s ../internal/parse/lines

import (
	"flag"
	"log"
	"path"
	"path/filepath"

	"github.com/mmcloughlin/avo/build"
)

// These name the values of an argument that says whether writes are atomic.
const plainly, atomically = false, true

func main() {
	flag.Parse()
	build.ConstraintExpr("!purego,!race")
	declareConstants()
	target = loadPackage(flag.Arg(0))
	switch path.Join(filepath.Base(flag.Arg(0)), flag.Arg(1)) {
	case "asm":
		blockKernels()
	case "linear":
		staticKernels()
	case "core":
		keyKernels()
	case "core/static":
		staticKey()
	case "counting":
		codeKernels()
	case "lines":
		findEnds()
	default:
		log.Fatal("usage: gen -out FILE FOLDER [static]")
	}
	build.Generate()
}

// blockKernels emits the kernels of package asm.
func blockKernels() {
	singleHash("contains", testBlocks)
	singleHash("add", setPlainly)
	singleHash("addAtomic", setAtomically)

	wordKernels(readyHashes, "")
	wordKernels(integers, ", flip uint64")
	hashInts()
	nextBlocks()
	keepFound()
	prefetchHashes()

	countBlocks()
	combineBlocks("orBlocks", build.VPOR)
	combineBlocks("andBlocks", build.VPAND)
}

// keyKernels emits the kernels of package core, which know the forms of keys.
func keyKernels() {
	// In a closed table every key may be present, and none is new.
	singleKey("containsKey", testBlocks, 1)
	singleKey("addKey", setPlainly, 0)
	singleKey("addKeyAtomic", setAtomically, 0)
	insertKey()
	hashKey()
	keepRange()

	hashHalves("hashSigned", build.VPMOVSXDQ)
	hashHalves("hashUnsigned", build.VPMOVZXDQ)
	hashAddresses()
	fusedKernels(addresses)
	fusedKernels(words)
	fusedKernels(halfWords("Signed", build.VPMOVSXDQ))
	fusedKernels(halfWords("Unsigned", build.VPMOVZXDQ))
	hashArrays()
	for _, size := range []int{16, 20, 32} {
		hashArrayGroups(size)
	}
	for _, folded := range []bool{false, true} {
		hashTexts(folded)
		hashShortTexts(folded)
		hashLongTexts(folded)
		fusedKernels(texts(folded))
	}
	hashWords()
	nextBlocks()
}

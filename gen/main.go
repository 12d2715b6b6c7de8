// Command gen writes the amd64 assembly of the package in the folder that its
// argument names. Run `make generate`.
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

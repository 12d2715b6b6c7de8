//go:build !purego && !race

package counting

import "github.com/bloomline/bloomline/asm"

var useAVX512, useAVX2 = asm.Kernel() == "avx512", asm.Kernel() == "avx2"

// raiseCodes is raiseCodesGo, with all eight words of a block at once.
func raiseCodes(blocks, codes []asm.Block, hashes []uint64) (done, fresh int) {
	switch {
	case useAVX512:
		return raiseCodesAVX512(blocks, &codes[0], hashes)
	case useAVX2:
		return raiseCodesAVX2(blocks, &codes[0], hashes)
	}
	return raiseCodesGo(blocks, codes, hashes)
}

// lowerCodes is lowerCodesGo, with all eight words of a block at once.
func lowerCodes(blocks, codes []asm.Block, hashes []uint64) (done int) {
	switch {
	case useAVX512:
		return lowerCodesAVX512(blocks, &codes[0], hashes)
	case useAVX2:
		return lowerCodesAVX2(blocks, &codes[0], hashes)
	}
	return lowerCodesGo(blocks, codes, hashes)
}

//go:noescape
func raiseCodesAVX512(blocks []asm.Block, codes *asm.Block, hashes []uint64) (done, fresh int)

//go:noescape
func raiseCodesAVX2(blocks []asm.Block, codes *asm.Block, hashes []uint64) (done, fresh int)

//go:noescape
func lowerCodesAVX512(blocks []asm.Block, codes *asm.Block, hashes []uint64) (done int)

//go:noescape
func lowerCodesAVX2(blocks []asm.Block, codes *asm.Block, hashes []uint64) (done int)

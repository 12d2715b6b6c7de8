//go:build !purego && !race

package counting

import "github.com/bloomline/bloomline/asm"

// raiseCodes is raiseCodesGo, with all eight words of a block at once. There must be as many codes as blocks.
//
//go:noescape
func raiseCodes(blocks, codes []asm.Block, hashes []uint64) (done, fresh int)

// lowerCodes is lowerCodesGo, likewise.
//
//go:noescape
func lowerCodes(blocks, codes []asm.Block, hashes []uint64) (done int)

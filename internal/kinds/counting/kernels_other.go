//go:build !(amd64 || arm64) || purego || race

package counting

import "github.com/bloomline/bloomline/asm"

func raiseCodes(blocks, codes []asm.Block, hashes []uint64) (done, fresh int) {
	return raiseCodesGo(blocks, codes, hashes)
}

func lowerCodes(blocks, codes []asm.Block, hashes []uint64) (done int) {
	return lowerCodesGo(blocks, codes, hashes)
}

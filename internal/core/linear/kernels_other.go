//go:build !(amd64 || arm64) || purego || race

package linear

import "github.com/bloomline/bloomline/asm"

func examine(b *asm.Block, row uint64) (parities, threshold uint8) { return examineGo(b, row) }

func solve(s *Systems, words int) { solveGo(s, words) }

func probe(blocks []asm.Block, hashes []uint64, passed, bumped *byte) {
	probeGo(blocks, hashes, passed, bumped)
}

func refute(f *Filter, lv *level, hashes []uint64, passed *bitmap) {
	refuteGo(f, lv, hashes, passed)
}

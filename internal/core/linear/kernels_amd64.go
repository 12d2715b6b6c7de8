//go:build !purego && !race

package linear

import "github.com/bloomline/bloomline/asm"

var useKernels, useAVX512 = asm.Kernel() != "purego", asm.Kernel() == "avx512"

func examine(b *asm.Block, row uint64) (parities, threshold uint8) { return examineGo(b, row) }

func probe(blocks []asm.Block, hashes []uint64, passed, bumped *byte) {
	switch {
	case useAVX512:
		probeAVX512(blocks, hashes, passed, bumped)
	case useKernels:
		probeAVX2(blocks, hashes, passed, bumped)
	default:
		probeGo(blocks, hashes, passed, bumped)
	}
}

func refute(f *Filter, lv *level, hashes []uint64, passed *bitmap) {
	switch {
	case useAVX512 && f.widest > 4: // a masked load waits for all of its 64 bytes
		refuteAVX512(f, lv, hashes, passed)
	case useKernels:
		refuteAVX2(f, lv, hashes, passed)
	default:
		refuteGo(f, lv, hashes, passed)
	}
}

func solve(s *Systems, words int) {
	switch {
	case useAVX512:
		solveAVX512(s, 0, words)
	case useKernels:
		solveAVX2(s, 0, words)
		solveAVX2(s, 4, words)
	default:
		solveGo(s, words)
	}
}

//go:noescape
func probeAVX512(blocks []asm.Block, hashes []uint64, passed, bumped *byte)

//go:noescape
func probeAVX2(blocks []asm.Block, hashes []uint64, passed, bumped *byte)

//go:noescape
func refuteAVX512(f *Filter, lv *level, hashes []uint64, passed *bitmap)

//go:noescape
func refuteAVX2(f *Filter, lv *level, hashes []uint64, passed *bitmap)

// These solve as many blocks as a vector has lanes, from the first that is named.

//go:noescape
func solveAVX512(s *Systems, first, words int)

//go:noescape
func solveAVX2(s *Systems, first, words int)

//go:build !purego && !race

package linear

import (
	"math/bits"

	"github.com/bloomline/bloomline/asm"
)

func refute(f *Filter, lv *level, hashes []uint64, passed *bitmap) {
	// A batch's extra words fit in the second-level cache.
	var words [64]uint64
	for i := 0; i < len(hashes); i += 64 {
		n := 0
		for set := passed.word(i); set != 0; set &= set - 1 {
			words[n] = f.width.Before(lv.first + blockIndex(lv.count, hashes[i+bits.TrailingZeros64(set)]))
			n++
		}
		if n > 0 {
			prefetchWords(&f.extra[0], words[:n], f.widest)
		}
	}
	refuteGo(f, lv, hashes, passed)
}

var _, _, _ = examineGo, probeGo, solveGo // the tests compare the kernels with them

//go:noescape
func examine(b *asm.Block, row uint64) (parities, threshold uint8)

//go:noescape
func probe(blocks []asm.Block, hashes []uint64, passed, bumped *byte)

// prefetchWords fetches so many words from each start.
//
//go:noescape
func prefetchWords(base *uint64, starts []uint64, words uint64)

//go:noescape
func solve(s *Systems, words int)

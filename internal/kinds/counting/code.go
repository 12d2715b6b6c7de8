package counting

// The code of a word holds the counters of its 64 bits in one more word. A clear
// bit's counter is zero, and needs no room. Each set bit, from the lowest up, has
// a run of count-1 zeros and then a one. With the lowest bit on the left:
//
//	counters  0 2 0 1 3 0 1
//	word      0 1 0 1 1 0 1
//	code      01 1 001 1
//
// A code is as long as the sum of its counters. A key counts once in each word
// of its block, so the codes of a block fit while it has at most 64 keys.
//
// An add inserts one bit at the start of the counter's run: a one if the counter
// was zero, and otherwise a zero. A removal deletes the first bit of the run. If
// that was the one, the counter has reached zero.

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/bloomline/bloomline/asm"
)

const (
	codeBits = 64
	// stuckZeros covers the zeros that begin the run of a stuck counter.
	stuckZeros = 1<<(Stuck-1) - 1
	// sideMark, as the first code of a block, says that its counters are in the side
	// table. It would be a count of 64, so no real code looks like it.
	sideMark = 1 << (codeBits - 1)
)

// little converts a word between this CPU's byte order and that of memory and
// files, which is little-endian.
func little(word uint64) uint64 {
	if cpu.IsBigEndian {
		return bits.ReverseBytes64(word)
	}
	return word
}

// isInSideTable reports whether a block's codes are a link to the side table.
func isInSideTable(codes *asm.Block) bool { return codes[0] == little(sideMark) }

// hasRoom reports whether every code of a block can take one more bit. A link to
// the side table has no room.
func hasRoom(codes *asm.Block) bool {
	all := codes[0] | codes[1] | codes[2] | codes[3] | codes[4] | codes[5] | codes[6] | codes[7]
	return little(all)>>(codeBits-1) == 0
}

// isCodeOf reports whether a code has one run for each set bit of a word, and no count above Stuck.
func isCodeOf(code, word uint64) bool {
	// Each step doubles the length of the rows of zeros that are marked, up to 8, and the last makes it 15.
	zeros := ^code
	zeros &= zeros >> 1
	zeros &= zeros >> 2
	zeros &= zeros >> 4
	zeros &= zeros >> 7
	return bits.OnesCount64(code) == bits.OnesCount64(word) && bits.TrailingZeros64(zeros) >= bits.Len64(code)
}

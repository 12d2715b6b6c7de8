package linear

import (
	"math/bits"

	"github.com/bloomline/bloomline/asm"
)

// Systems holds the equations of eight blocks, which the kernels solve side by side.
// In each array the first index is the equation's or the word's, and the second is the block's.
type Systems struct {
	// Rows and Fingerprints are those of each block's keys, followed by zeros. The keys that
	// should be bumped last come first. Solve overwrites both.
	Rows, Fingerprints [64][8]uint64

	pivots [64][8]uint64 // the lowest bit of each row, after elimination
	words  [56][8]uint64 // the solution: eight words for the block, and then its extra words
}

// Solve finds the words for every row that is independent of those before it.
// Bits that no equation needs are zero, so the words are the same on every CPU.
func (s *Systems) Solve(width Width) {
	solve(s, 8+int(min(width, MaxWidth).Before(1)))
}

// Solved returns how many of a block's rows come before the first that is not
// independent. There is always one, since rows have 63 bits.
func (s *Systems) Solved(block int) (rows int) {
	for rows < len(s.pivots)-1 && s.pivots[rows][block] != 0 {
		rows++
	}
	return rows
}

// Store writes a block's words as a filter holds them.
func (s *Systems) Store(block int, threshold uint8, b *asm.Block, extra []uint64) {
	for j := range b {
		b[j] = littleEndian(s.words[j][block] | uint64(threshold>>j)<<63)
	}
	for j := range extra {
		extra[j] = littleEndian(s.words[8+j][block])
	}
}

// solveGo is Gaussian elimination over bits, where adding two equations is XOR. All of a block's
// words have the same rows, so one elimination serves them all.
//
// The first pass removes from each row the pivots of the rows before it, by XORing those rows and
// their fingerprints into it. The lowest bit that is left becomes the row's own pivot. A row that
// becomes zero depended on earlier ones, and has no pivot. The second pass goes backward, and sets
// a row's pivot in each word whose parity is wrong. No later row has that bit, so they stay solved.
//
// For example, let rows 011 and 101 need the parities 0 and 1. The first row's pivot is 001. The
// second has that bit, so it becomes 110, with the parity 1 and the pivot 010. Going backward, the
// word 000 is wrong for 110, and becomes 010. That is wrong for 011, so the solution is 011.
//
// In place of branches it uses masks, which are all ones or all zeros.
func solveGo(s *Systems, words int) {
	for i := range s.Rows {
		rows, fingerprints := &s.Rows[i], &s.Fingerprints[i]
		for before := range i {
			pivots, theirRows, theirFingerprints := &s.pivots[before], &s.Rows[before], &s.Fingerprints[before]
			for b := range rows {
				has := uint64(-int64(rows[b]&pivots[b]) >> 63)
				rows[b] ^= theirRows[b] & has
				fingerprints[b] ^= theirFingerprints[b] & has
			}
		}
		for b, row := range rows {
			s.pivots[i][b] = row & -row
		}
	}
	clear(s.words[:words])
	for i := len(s.Rows) - 1; i >= 0; i-- {
		for j := range words {
			for b, word := range &s.words[j] {
				wrong := (uint64(bits.OnesCount64(word&s.Rows[i][b])) ^ s.Fingerprints[i][b]>>j) & 1
				s.words[j][b] = word | s.pivots[i][b]&-wrong
			}
		}
	}
}

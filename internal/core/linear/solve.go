package linear

import (
	"math/bits"

	"github.com/bloomline/bloomline/asm"
)

// Systems is the equations of eight blocks of a static filter, which
// kernels solve side by side: the last index is the block's.
type Systems struct {
	// Rows and Fingerprints are those of each block's keys, the most wanted first,
	// and then zeros. Solve overwrites them.
	Rows, Fingerprints [64][8]uint64

	pivots [64][8]uint64 // the lowest bit of each row, less the rows before it
	words  [56][8]uint64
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

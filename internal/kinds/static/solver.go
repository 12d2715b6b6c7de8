package static

import (
	"math/bits"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/core/linear"
	"github.com/bloomline/bloomline/internal/core/spool"
)

// The solver works on one unit of blocks at a time, in three steps:
//
//  1. gather gives each block a list of its keys, the highest rank first.
//  2. solve takes each list's rows in that order, by Gaussian elimination over GF(2), until
//     it meets one that is a sum of earlier rows. The kernel does several blocks side by side.
//  3. bump sets the block's threshold just above that key's rank, and sends all keys below
//     the threshold to the next level.
//
// For example, if a block's keys have the ranks 250, 247, ..., 31, 29, 29, 12, and the second
// key of rank 29 is the first that does not fit, the threshold is 30. Both keys of rank 29 are
// bumped, since a lookup cannot tell them apart, and so is the key of rank 12.

const (
	// maxRows is the most keys that matter to a block: 63 fit at best, and the
	// first that does not fit sets the threshold.
	maxRows = len(linear.Systems{}.Rows)
	// maxGathered is the most hashes that are ordered at once: twice what the
	// largest unit can keep. Only repeats and adversarial hashes make more.
	maxGathered = 2 * maxRows << unitBits
	// solverBytes bounds a solver's memory.
	solverBytes = 2 << 20
)

// A solver turns the hashes of one unit at a time into its words. It belongs to one goroutine.
type solver struct {
	width         linear.Width
	levelBlocks   uint64 // the number of blocks in this level
	earlierBlocks uint64 // the number of blocks in all earlier levels
	firstBlock    uint64 // the unit's first block, counted from the start of the level

	hashes []uint64 // the unit's hashes, as they came
	byRank []uint64 // scratch space for orderByRank
	// offers[b][:counts[b]] has the distinct keys of block b, by falling priority. That
	// order is total, so the words do not depend on the order of the input.
	offers  [][maxRows]priority
	counts  []uint8
	systems linear.Systems

	blocks []asm.Block // the solution
	extra  []uint64    // its extra words
	bumped []uint64    // hashes for the next level
	kept   uint64      // the number of the unit's keys that were not bumped
}

// priority is a hash with its rank moved to the top byte, so that comparing two compares their ranks first.
type priority uint64

func priorityOf(hash uint64) priority { return priority(bits.RotateLeft64(hash, -8)) }
func (p priority) key() linear.Key    { return linear.Key(bits.RotateLeft64(uint64(p), 8)) }

func newSolver(width linear.Width, earlierBlocks, levelBlocks, unit, hashes uint64) *solver {
	most := min(hashes, uint64(maxGathered))
	return &solver{
		width:         width,
		levelBlocks:   levelBlocks,
		earlierBlocks: earlierBlocks,
		hashes:        make([]uint64, 0, most),
		byRank:        make([]uint64, most),
		offers:        make([][maxRows]priority, unit),
		counts:        make([]uint8, unit),
		blocks:        make([]asm.Block, unit),
		extra:         make([]uint64, width.Before(unit)+1),
	}
}

// gather fills the offers from a range. If the hashes outgrow their buffer, it sends
// those that cannot be kept straight to the next level.
func (s *solver) gather(r spool.Range, next *spool.Spool) error {
	s.firstBlock = r.Index * uint64(len(s.blocks))
	s.hashes = s.hashes[:0]
	err := r.Each(func(hashes []uint64) error {
		for len(hashes) > 0 {
			if len(s.hashes) == cap(s.hashes) {
				s.condense()
				if err := s.flush(next); err != nil {
					return err
				}
			}
			n := min(len(hashes), cap(s.hashes)-len(s.hashes))
			s.hashes = append(s.hashes, hashes[:n]...)
			hashes = hashes[n:]
		}
		return nil
	})
	s.offer()
	return err
}

// condense makes room in s.hashes. It drops repeats, and bumps the keys that fit in no block's list.
func (s *solver) condense() {
	s.offer()
	s.hashes = s.hashes[:0]
	for b := range s.offers {
		for _, p := range s.offers[b][:s.counts[b]] {
			s.hashes = append(s.hashes, uint64(p.key()))
		}
	}
}

// flush passes the bumped hashes to the next level.
func (s *solver) flush(next *spool.Spool) error {
	err := next.Add(s.bumped)
	s.bumped = s.bumped[:0]
	return err
}

// offer deals the hashes to their blocks by falling rank, so that nearly every
// one goes at the end of its list.
func (s *solver) offer() {
	byRank := s.orderByRank()
	// Local copies stay in registers through the loop.
	offers, counts := s.offers, s.counts[:len(s.offers)]
	levelBlocks, firstBlock := s.levelBlocks, s.firstBlock
	clear(counts)
	for _, hash := range byRank {
		b, _ := bits.Mul64(hash, levelBlocks)
		b -= firstBlock
		list, n := &offers[b], int(counts[b])
		p := priorityOf(hash)
		switch {
		case n > 0 && list[(n-1)&(maxRows-1)] <= p: // the mask spares a bounds check
			counts[b] = uint8(s.insert(list, n, p))
		case n < maxRows:
			list[n] = p
			counts[b] = uint8(n + 1)
		default:
			s.bumped = append(s.bumped, linear.Key(hash).Bumped())
		}
	}
}

// orderByRank returns the hashes by falling rank, which is their low byte. It is a counting sort.
func (s *solver) orderByRank() []uint64 {
	var next [256]uint32
	for _, hash := range s.hashes {
		next[uint8(hash)]++
	}
	start := uint32(0)
	for rank := len(next) - 1; rank >= 0; rank-- {
		count := next[rank]
		next[rank] = start
		start += count
	}
	byRank := s.byRank[:len(s.hashes)]
	for _, hash := range s.hashes {
		at := &next[uint8(hash)]
		byRank[*at] = hash
		*at++
	}
	return byRank
}

// insert puts p in its place in a list of n keys, and returns the new length. The last key
// must not outrank p. A repeat is dropped, and a full list bumps its last key.
func (s *solver) insert(list *[maxRows]priority, n int, p priority) int {
	at := n - 1
	for at > 0 && list[at-1] <= p {
		at--
	}
	if list[at] == p {
		return n
	}
	if n == maxRows {
		n--
		s.bumped = append(s.bumped, list[n].key().Bumped())
	}
	for i := n; i > at; i-- {
		list[i] = list[i-1]
	}
	list[at] = p
	return n + 1
}

// solve turns the offers into blocks, and returns their extra words.
func (s *solver) solve() (extra []uint64) {
	const lanes = len(s.systems.Rows[0])
	extra = s.extra[:0]
	for first := 0; first < len(s.blocks); first += lanes {
		some := min(lanes, len(s.blocks)-first)
		for lane := range some {
			s.load(lane, s.offers[first+lane][:s.counts[first+lane]])
		}
		s.systems.Solve(s.width)
		for lane := range some {
			b := first + lane
			threshold := s.bump(s.offers[b][:s.counts[b]], s.systems.Solved(lane))
			block := s.earlierBlocks + s.firstBlock + uint64(b)
			words := int(s.width.Before(block+1) - s.width.Before(block))
			s.systems.Store(lane, threshold, &s.blocks[b], extra[len(extra):][:words])
			extra = extra[:len(extra)+words]
		}
	}
	return extra
}

// load writes a block's equations into one lane of the kernel's systems, padded with zeros.
func (s *solver) load(lane int, list []priority) {
	rowOf, fingerprintOf := &s.systems.Rows, &s.systems.Fingerprints
	lane &= len(rowOf[0]) - 1 // spares the loops a bounds check
	for i, p := range list[:min(len(list), maxRows)] {
		rowOf[i][lane], fingerprintOf[i][lane] = p.key().Row(), p.key().Fingerprint()
	}
	for i := len(list); i < maxRows; i++ {
		rowOf[i][lane], fingerprintOf[i][lane] = 0, 0
	}
}

// bump returns the threshold of a block of which only list[:solved] could be solved, and
// queues the keys below that threshold for the next level.
func (s *solver) bump(list []priority, solved int) (threshold uint8) {
	stay := len(list)
	if solved < len(list) {
		threshold = list[solved].key().Rank() + 1
		for ; stay > 0 && list[stay-1].key().Rank() < threshold; stay-- {
			s.bumped = append(s.bumped, list[stay-1].key().Bumped())
		}
	}
	s.kept += uint64(stay)
	return threshold
}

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

// runStart returns where the run of a bit starts in its word's code, or would if
// the bit were set. That is just past the ones of all lower bits.
//
// It finds the nth one of a word without a loop. One multiplication gives, in each
// byte, the number of ones up to there. A comparison of all eight at once picks
// the byte, and a table picks the bit.
func runStart(code, word uint64, bit uint8) uint {
	const eachByte, byteTops = 0x0101010101010101, 0x8080808080808080
	rank := uint64(bits.OnesCount64(word & (1<<(bit&63) - 1)))
	starts := code<<1 | 1 // has a one wherever a run starts

	counts := starts - starts>>1&0x5555555555555555
	counts = counts&0x3333333333333333 + counts>>2&0x3333333333333333
	counts = (counts + counts>>4) & 0x0f0f0f0f0f0f0f0f
	totals := counts * eachByte

	passed := (rank*eachByte | byteTops) - totals
	offset := uint(bits.TrailingZeros64(^passed&byteTops)) & 56
	rank -= totals << 8 >> offset
	return offset + uint(nthOne[uint8(starts>>offset)][rank&7])
}

// nthOne lists the positions of the ones in each byte.
var nthOne = func() (positions [256][8]uint8) {
	for value := range positions {
		for n, rest := 0, uint8(value); rest != 0; n, rest = n+1, rest&(rest-1) {
			positions[value][n] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return positions
}()

// raiseCodesGo counts each hash once more in its block, and sets its bits. It
// stops before the first whose block has no room. It returns how many it did, and
// how many of those set a new bit.
func raiseCodesGo(blocks, codes []asm.Block, hashes []uint64) (done, fresh int) {
	for _, hash := range hashes {
		index, positions := asm.Locate(uint64(len(blocks)), hash)
		block, blockCodes := &blocks[index], &codes[index]
		if !hasRoom(blockCodes) {
			break
		}
		var anyClear uint64
		for i, bit := range &positions {
			word, code := little(block[i]), little(blockCodes[i])
			start := runStart(code, word, bit) & 63
			rest, wasClear := code>>start, ^word>>(bit&63)&1
			if rest&stuckZeros|wasClear == 0 {
				continue
			}
			blockCodes[i] = little(code + (rest+wasClear)<<start) // adding the rest to itself moves it up
			storeWord(&block[i], word|1<<(bit&63))
			anyClear |= wasClear
		}
		done++
		fresh += int(anyClear)
	}
	return done, fresh
}

// lowerCodesGo counts each hash once less in its block, and clears the bits whose
// counters reach zero. It stops before the first whose block is in the side table
// or lacks one of its bits, and returns how many it did.
func lowerCodesGo(blocks, codes []asm.Block, hashes []uint64) (done int) {
	for _, hash := range hashes {
		index, positions := asm.Locate(uint64(len(blocks)), hash)
		block, blockCodes := &blocks[index], &codes[index]
		if isInSideTable(blockCodes) || !asm.Contains(blocks, 1, hash) {
			break
		}
		for i, bit := range &positions {
			word, code := little(block[i]), little(blockCodes[i])
			start := runStart(code, word, bit) & 63
			rest := code >> start
			if rest&stuckZeros == 0 {
				continue
			}
			blockCodes[i] = little(code - (rest-rest>>1)<<start)
			storeWord(&block[i], word^rest&1<<(bit&63))
		}
		done++
	}
	return done
}

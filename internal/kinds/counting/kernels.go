package counting

// These are the kernels in Go. Each takes a block in a few short loops, whose
// values all stay in registers.

import (
	"math/bits"

	"github.com/bloomline/bloomline/asm"
)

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
		var starts [8]uint8
		findRuns(&starts, block, blockCodes, &positions)
		fresh += insertBits(block, blockCodes, &positions, &starts)
		done++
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
		var starts [8]uint8
		findRuns(&starts, block, blockCodes, &positions)
		deleteBits(block, blockCodes, &positions, &starts)
		done++
	}
	return done
}

// findRuns sets starts[i] to where the run of the key's bit starts in code i, or
// would if the bit were set. That is just past the ones of all lower bits.
//
// It finds the nth one of a word without a loop. One multiplication gives, in each
// byte, the number of ones up to there. A comparison of all eight at once picks
// the byte, and a table picks the bit.
func findRuns(starts *[8]uint8, block, codes *asm.Block, positions *[8]uint8) {
	const eachByte, byteTops = 0x0101010101010101, 0x8080808080808080
	var ranks [8]uint64 // how many bits are set below the key's
	for i, bit := range positions {
		ranks[i] = uint64(bits.OnesCount64(little(block[i]) & (1<<(bit&63) - 1)))
	}
	for i, rank := range &ranks {
		marks := little(codes[i])<<1 | 1 // has a one wherever a run starts
		counts := marks - marks>>1&0x5555555555555555
		counts = counts&0x3333333333333333 + counts>>2&0x3333333333333333
		counts = (counts + counts>>4) & 0x0f0f0f0f0f0f0f0f
		totals := counts * eachByte

		passed := ((rank*eachByte | byteTops) - totals) & byteTops // the bytes whose total is at most the rank
		offset := (passed >> 4 * eachByte >> 56) & 56              // eight times their number
		remaining := rank - totals<<8>>offset
		starts[i] = uint8(offset) + nthOne[uint8(marks>>offset)][remaining&7]
	}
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

// insertBits raises a key's counters in one block. It returns 1 if any was zero.
func insertBits(block, codes *asm.Block, positions, starts *[8]uint8) int {
	var anyClear uint64
	for i := range block {
		word, code := little(block[i]), little(codes[i])
		bit, start := positions[i]&63, starts[i]&63
		rest, wasClear := code>>start, ^word>>bit&1
		if rest&stuckZeros|wasClear != 0 {
			codes[i] = little(code + (rest+wasClear)<<start) // adding the rest to itself moves it up
			storeWord(&block[i], word|1<<bit)
		}
		anyClear |= wasClear
	}
	return int(anyClear)
}

// deleteBits lowers a key's counters in one block, none of which may be zero.
func deleteBits(block, codes *asm.Block, positions, starts *[8]uint8) {
	for i := range block {
		word, code := little(block[i]), little(codes[i])
		bit, start := positions[i]&63, starts[i]&63
		if rest := code >> start; rest&stuckZeros != 0 {
			isLast := rest & 1
			codes[i] = little(code - (rest-rest>>1)<<start)
			storeWord(&block[i], word^isLast<<bit)
		}
	}
}

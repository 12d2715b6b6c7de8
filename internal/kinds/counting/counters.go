package counting

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/mem"
)

const (
	// Stuck is a full counter. It may have missed adds, so it never comes down.
	Stuck = 15

	wordCountersSize = 32
	countersSize     = 8 * wordCountersSize
)

// counters holds the 512 counters of a block at four bits each, word after word,
// with the lower of two counters in the low half of their byte.
type counters [countersSize]byte

// sixteen returns the bytes that hold the counters of one quarter of a word.
func (c *counters) sixteen(word, quarter int) []byte {
	return c[word*wordCountersSize+quarter*8:][:8]
}

// at returns the byte that holds a counter, and the counter's shift in it.
func (c *counters) at(word int, bit uint8) (pair *byte, shift uint8) {
	return &c[uint8(word)*wordCountersSize+bit/2], bit % 2 * 4
}

// raise counts a key once more and sets its bits. It reports whether any was clear.
func (c *counters) raise(block *asm.Block, positions *[8]uint8) (fresh bool) {
	var anyClear uint64
	for i, bit := range positions {
		if pair, shift := c.at(i, bit); *pair>>shift&Stuck != Stuck {
			*pair += 1 << shift
		}
		word, mask := little(block[i]), uint64(1)<<(bit&63)
		anyClear |= mask &^ word
		storeWord(&block[i], word|mask)
	}
	return anyClear != 0
}

// lower counts a key once less, and clears the bits whose counters reach zero. A
// counter is at zero already if two blocks of a false positive share it, and stays.
func (c *counters) lower(block *asm.Block, positions *[8]uint8) {
	for i, bit := range positions {
		pair, shift := c.at(i, bit)
		count := *pair >> shift & Stuck
		if count == 0 || count == Stuck {
			continue
		}
		*pair -= 1 << shift
		var isLast uint64
		if count == 1 {
			isLast = 1
		}
		storeWord(&block[i], little(block[i])^isLast<<(bit&63))
	}
}

// storeWord changes a word of the bits beside lookups. As in core's locked adds,
// only the race detector needs more than a plain store.
func storeWord(word *uint64, value uint64) {
	if mem.RaceEnabled {
		atomic.StoreUint64(word, little(value))
	} else {
		*word = little(value)
	}
}

// fitCodes reports whether the counters of every word add up to at most the bits of a code.
func (c *counters) fitCodes() bool {
	const lowHalves, eachPair = 0x0f0f0f0f0f0f0f0f, 0x0001000100010001
	for word := range len(asm.Block{}) {
		var byteSums uint64 // at most 120 in each byte
		for quarter := range 4 {
			counts := binary.LittleEndian.Uint64(c.sixteen(word, quarter))
			byteSums += counts&lowHalves + counts>>4&lowHalves
		}
		pairSums := (byteSums + byteSums>>8) & (0xff * eachPair)
		if pairSums*eachPair>>48 > codeBits {
			return false
		}
	}
	return true
}

// match reports whether the counters that are above zero are exactly those of a block's set bits.
func (c *counters) match(block *asm.Block) bool {
	for word := range block {
		for quarter := range 4 {
			counts := binary.LittleEndian.Uint64(c.sixteen(word, quarter))
			counts |= counts >> 2
			counts |= counts >> 1
			if counts&0x1111111111111111 != countOfOne(little(block[word]), quarter) {
				return false
			}
		}
	}
	return true
}

// countOfOne returns the counters of one quarter of a word, if each set bit has a count of 1.
func countOfOne(word uint64, quarter int) uint64 {
	spread := word >> (16 * quarter) & 0xffff
	spread = (spread | spread<<24) & 0x000000ff000000ff
	spread = (spread | spread<<12) & 0x000f000f000f000f
	spread = (spread | spread<<6) & 0x0303030303030303
	return (spread | spread<<3) & 0x1111111111111111
}

// stick gives every set bit of a block a stuck counter, and every clear bit zero.
func (c *counters) stick(block *asm.Block) {
	for word := range block {
		for quarter := range 4 {
			binary.LittleEndian.PutUint64(c.sixteen(word, quarter), Stuck*countOfOne(little(block[word]), quarter))
		}
	}
}

// decode sets the counters to those that a block's codes hold.
func (c *counters) decode(block, codes *asm.Block) {
	var counts [2 * countersSize]uint8
	for i := range block {
		code, previousEnd := little(codes[i]), -1
		for word := little(block[i]); word != 0; word &= word - 1 {
			end := bits.TrailingZeros64(code)
			counts[64*i+bits.TrailingZeros64(word)] = uint8(end - previousEnd)
			code, previousEnd = code&(code-1), end
		}
	}
	for i := 0; i < len(c); i += 4 { // eight bytes become eight halves
		eight := binary.LittleEndian.Uint64(counts[2*i:])
		eight = (eight | eight>>4) & 0x00ff00ff00ff00ff
		eight = (eight | eight>>8) & 0x0000ffff0000ffff
		binary.LittleEndian.PutUint32(c[i:], uint32(eight|eight>>16))
	}
}

// encode sets a block's codes to the counters, which must fit.
func (c *counters) encode(codes *asm.Block) {
	for i := range codes {
		var code uint64
		var length uint32
		for _, pair := range c[i*wordCountersSize:][:wordCountersSize] {
			code |= uint64(pairCodes[pair].runs) << (length & 63)
			length += pairCodes[pair].length
		}
		codes[i] = little(code)
	}
}

// pairCodes holds the code of each byte of two counters.
var pairCodes = func() (codes [256]struct{ runs, length uint32 }) {
	for pair := range uint32(len(codes)) {
		low, high := pair&Stuck, pair>>4
		codes[pair].runs = 1<<low>>1 | 1<<high>>1<<low
		codes[pair].length = low + high
	}
	return codes
}()

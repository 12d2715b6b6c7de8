// Package linear holds the kernels of the static filter, which stores no keys,
// only the solution of a system of linear equations over bits.
//
// A key's hash picks a block, and gives a row and a fingerprint. The block's words
// are chosen so that, for each of its keys, word j AND the row has the parity that
// bit j of the fingerprint names. For example, the row 0110 and the word 1100 share
// one bit, so that word gives the key a 1. An absent key matches each word only by
// chance, so every word halves the false-positive rate.
//
// A row has 63 bits, so a block can satisfy at most 63 keys. It "bumps" the others
// to the next level, a smaller array of blocks, where they are hashed again. The top
// bits of a block's eight words form a threshold that tells which keys it bumped.
//
// Package kinds/static assigns keys to blocks, and docs/format.md has the layout.
package linear

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/bloomline/bloomline/asm"
)

const (
	// These odd multipliers derive a key's row and fingerprint from its hash.
	rowMixer         = 0x9e3779b97f4a7c15
	fingerprintMixer = 0xd6e8feb86659fd93

	// MaxWidth gives fingerprints of 56 bits. The last eight of the 64
	// depend on the rank alone.
	MaxWidth = 48 * 256
)

// Key is a key's hash at one level of a static filter.
type Key uint64

// Row selects the bits of each word whose parity is a bit of the fingerprint.
func (k Key) Row() uint64 { return uint64(k) * rowMixer >> 1 }

// Fingerprint has in bit j the parity that word j must give.
func (k Key) Fingerprint() uint64 { return bits.ReverseBytes64(uint64(k) * fingerprintMixer) }

// Rank is from 0 to 254. A block bumps the keys that rank below its threshold.
func (k Key) Rank() uint8 { return min(uint8(k), 254) }

// Bumped returns the key's hash at the next level.
func (k Key) Bumped() uint64 {
	y := uint64(k) * fingerprintMixer
	return (y ^ y>>32) + 1 // zero has no row, so it must not stay zero
}

// Width is the number of extra words that 256 blocks have between them.
// Each word of a block, its own or extra, halves its false-positive rate.
type Width uint64

// Before returns how many extra words belong to the first so many blocks.
func (w Width) Before(blocks uint64) uint64 { return (blocks*uint64(w) + 255) / 256 }

// Filter answers lookups from solved equations. Its zero value holds no key.
type Filter struct {
	blocks []asm.Block
	extra  []uint64
	levels []level // ends with two empty levels, since the kernels read one level ahead
	width  Width
	widest uint64 // the most extra words of one block
}

// level is a run of a filter's blocks.
type level struct {
	blocks *asm.Block // its first block
	first  uint64     // the index of that block in the filter
	count  uint64     // of its blocks
	bytes  uint64     // 64 times count
}

const allOnes = ^uint64(0)

// bumpsAll is the block of an empty level. Its threshold is above every rank.
var bumpsAll = asm.Block{allOnes, allOnes, allOnes, allOnes, allOnes, allOnes, allOnes, allOnes}

// New returns the filter whose levels have the given numbers of blocks. It reports
// false if the levels, the width and the lengths of the slices do not agree.
func New(levels []uint64, width Width, blocks []asm.Block, extra []uint64) (Filter, bool) {
	f := Filter{blocks: blocks, extra: extra, width: width, widest: width.Before(1)}
	f.levels = make([]level, 0, len(levels)+2)
	var total uint64
	for _, count := range levels {
		if count == 0 || count > uint64(len(blocks))-total {
			return Filter{}, false
		}
		f.levels = append(f.levels, level{blocks: &blocks[total], first: total, count: count, bytes: 64 * count})
		total += count
	}
	if total != uint64(len(blocks)) || width > MaxWidth || width.Before(total) != uint64(len(extra)) {
		return Filter{}, false
	}
	f.levels = append(f.levels, level{blocks: &bumpsAll}, level{blocks: &bumpsAll})
	return f, true
}

// Contains reports whether a hash may be present.
func (f *Filter) Contains(hash uint64) bool {
	for _, lv := range f.levels {
		if lv.count == 0 {
			break
		}
		key := Key(hash)
		block := lv.first + blockIndex(lv.count, hash)
		parities, threshold := examine(&f.blocks[block], key.Row())
		if key.Rank() >= threshold {
			return parities == uint8(key.Fingerprint()) && f.passesExtra(key, block)
		}
		hash = key.Bumped()
	}
	return false
}

// passesExtra reports whether a block's extra words give the rest of a key's fingerprint.
func (f *Filter) passesExtra(key Key, block uint64) bool {
	row, fingerprint := key.Row(), key.Fingerprint()>>8
	var wrong uint64
	for _, word := range f.extra[f.width.Before(block):f.width.Before(block+1)] {
		wrong |= uint64(bits.OnesCount64(littleEndian(word)&row)) ^ fingerprint
		fingerprint >>= 1
	}
	return wrong&1 == 0
}

// examineGo returns two bytes. Bit j of parities is the parity of word j AND row, and bit j of
// threshold is that word's top bit.
func examineGo(b *asm.Block, row uint64) (parities, threshold uint8) {
	for j := range b {
		word := littleEndian(b[j])
		parities |= uint8(bits.OnesCount64(word&row)&1) << j
		threshold |= uint8(word>>63) << j
	}
	return parities, threshold
}

func littleEndian(word uint64) uint64 {
	if cpu.IsBigEndian {
		return bits.ReverseBytes64(word)
	}
	return word
}

// blockIndex scales a hash to the range from 0 to blocks-1.
func blockIndex(blocks, hash uint64) uint64 {
	index, _ := bits.Mul64(hash, blocks)
	return index
}

func blockOf(blocks []asm.Block, hash uint64) *asm.Block {
	return &blocks[blockIndex(uint64(len(blocks)), hash)]
}

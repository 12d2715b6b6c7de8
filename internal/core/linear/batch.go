package linear

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
)

const (
	// BatchSize is how many keys go through a static filter's levels together.
	// Each level costs them one wait for memory.
	BatchSize = 2048
	// prefetchDistance is how many keys lie between a block's prefetch and its use.
	prefetchDistance = 96
)

// scratch is pooled, since clearing it on the stack would cost a small
// batch more than its lookups.
type scratch struct {
	passed, bumped bitmap
	last           [8]uint64 // the keys after the last whole eight, and repeats

	// The keys that are still being bumped, and their places in the batch.
	hashes [BatchSize]uint64
	places [BatchSize]uint16
}

// bitmap has a bit for each key, and zeros up to the end of the last key's word.
type bitmap [BatchSize / 8]byte

// word returns the 64 bits from i on.
func (b *bitmap) word(i int) uint64 { return binary.LittleEndian.Uint64(b[i/8:]) }

func (b *bitmap) setWord(i int, word uint64) { binary.LittleEndian.PutUint64(b[i/8:], word) }

// cut ends the bitmap after n bits.
func (b *bitmap) cut(n int) {
	if last := n &^ 63; last < n {
		b.setWord(last, b.word(last)&(1<<(n-last)-1))
	}
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// inOrder has the places of the keys at the first level, where none has moved yet.
var inOrder = func() (places [BatchSize]uint16) {
	for i := range places {
		places[i] = uint16(i)
	}
	return places
}()

// FirstLevel returns the blocks that every lookup starts in, for prefetching.
func (f *Filter) FirstLevel() []asm.Block {
	if len(f.levels) == 0 {
		return nil
	}
	return f.blocks[:f.levels[0].count]
}

// ContainsBatch sets found[i] to whether hashes[i] may be present, and returns
// how many may.
func (f *Filter) ContainsBatch(hashes []uint64, found []bool) (hits int) {
	if len(found) < len(hashes) {
		panic("bloomline: fewer results than keys")
	}
	if len(f.blocks) == 0 {
		clear(found[:len(hashes)])
		return 0
	}
	space := scratches.Get().(*scratch)
	for done := 0; done < len(hashes); done += BatchSize {
		hits += f.containsSome(space, hashes[done:min(done+BatchSize, len(hashes))], found[done:])
	}
	scratches.Put(space)
	return hits
}

// containsSome takes all the keys through the first level, those that it bumped
// through the second, and so on.
func (f *Filter) containsSome(x *scratch, hashes []uint64, found []bool) (hits int) {
	places := &inOrder
	for i := 0; len(hashes) > 0 && f.levels[i].count > 0; i++ {
		lv := &f.levels[i]
		x.probe(unsafe.Slice(lv.blocks, lv.count), hashes)
		if f.width > 0 {
			refute(f, lv, hashes, &x.passed)
		}
		if i == 0 {
			hits = x.passed.spread(found[:len(hashes)])
		} else {
			hits += x.passed.scatter(found, places[:len(hashes)])
		}
		hashes = x.keepBumped(hashes, places)
		places = &x.places
	}
	return hits
}

// probe tests hashes against the blocks of one level, and fills both bitmaps.
func (x *scratch) probe(blocks []asm.Block, hashes []uint64) {
	asm.Prefetch(blocks, 1, hashes[:min(len(hashes), prefetchDistance)])
	whole := len(hashes) &^ 7
	if whole > 0 {
		probe(blocks, hashes[:whole], &x.passed[0], &x.bumped[0])
	}
	if whole < len(hashes) {
		for i := range x.last {
			x.last[i] = hashes[min(whole+i, len(hashes)-1)]
		}
		probe(blocks, x.last[:], &x.passed[whole/8], &x.bumped[whole/8])
	}
	x.passed.cut(len(hashes))
	x.bumped.cut(len(hashes))
}

// probeGo sets a bit in one of two bitmaps for each key that its block
// passes or bumps. The keys are a multiple of eight.
func probeGo(blocks []asm.Block, hashes []uint64, firstPassed, firstBumped *byte) {
	passed, bumped := unsafe.Slice(firstPassed, len(hashes)/8), unsafe.Slice(firstBumped, len(hashes)/8)
	for i := range passed {
		if i%8 == 0 {
			touch(blocks, hashes[8*i:min(8*i+64, len(hashes))])
		}
		var matches, bumps uint32
		for k, hash := range hashes[8*i:][:8] {
			key := Key(hash)
			parities, threshold := examine(blockOf(blocks, hash), key.Row())
			// A difference that goes below zero sets bit 31, which compares without a branch.
			matches |= (uint32(parities^uint8(key.Fingerprint())) - 1) >> 31 << k
			bumps |= (uint32(key.Rank()) - uint32(threshold)) >> 31 << k
		}
		passed[i], bumped[i] = uint8(matches&^bumps), uint8(bumps)
	}
}

// touch stands in for a prefetch: the loads of so short a loop overlap.
//
//go:noinline
func touch(blocks []asm.Block, hashes []uint64) (sum uint64) {
	for _, hash := range hashes {
		sum += blockOf(blocks, hash)[0]
	}
	return sum
}

// spread sets each flag to its bit, and counts those that are set.
func (b *bitmap) spread(flags []bool) (count int) {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
	for i := 0; i < len(raw); i += 64 {
		count += bits.OnesCount64(b.word(i))
	}
	whole := len(raw) / 8
	for i, eight := range b[:whole] {
		binary.LittleEndian.PutUint64(raw[8*i:], bytesOfBits[eight])
	}
	for i := 8 * whole; i < len(raw); i++ {
		raw[i] = b[whole] >> (i % 8) & 1
	}
	return count
}

// bytesOfBits turns each of eight bits into a byte.
var bytesOfBits = func() (table [256]uint64) {
	for eight := 1; eight < len(table); eight++ {
		table[eight] = table[eight>>1]<<8 | uint64(eight&1)
	}
	return table
}()

// scatter sets the flag at the place of each set bit, and counts them.
func (b *bitmap) scatter(flags []bool, places []uint16) (count int) {
	for i := 0; i < len(places); i += 64 {
		for set := b.word(i); set != 0; set &= set - 1 {
			flags[places[i+bits.TrailingZeros64(set)]] = true
			count++
		}
	}
	return count
}

// keepBumped packs the bumped keys' next hashes and their places into x, and returns the hashes.
func (x *scratch) keepBumped(hashes []uint64, places *[BatchSize]uint16) []uint64 {
	n := 0
	for i := 0; i < len(hashes); i += 64 {
		for set := x.bumped.word(i); set != 0; set &= set - 1 {
			at := i + bits.TrailingZeros64(set)
			x.hashes[n], x.places[n] = Key(hashes[at]).Bumped(), places[at]
			n++
		}
	}
	return x.hashes[:n]
}

// refuteGo clears the bits of the keys that fail their block's extra words.
func refuteGo(f *Filter, lv *level, hashes []uint64, passed *bitmap) {
	for i := 0; i < len(hashes); i += 64 {
		word := passed.word(i)
		for set := word; set != 0; set &= set - 1 {
			hash := hashes[i+bits.TrailingZeros64(set)]
			if !f.passesExtra(Key(hash), lv.first+blockIndex(lv.count, hash)) {
				word ^= set & -set
			}
		}
		passed.setWord(i, word)
	}
}

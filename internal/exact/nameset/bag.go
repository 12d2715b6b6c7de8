package nameset

import (
	"bytes"
	"hash/maphash"
	"iter"
	"math/bits"
)

// Bag collects distinct keys, so that a repeat takes no memory. The zero value is empty.
type Bag struct {
	chunks [][]byte // The keys, each after its length. No chunk is regrown, so a huge bag leaves no garbage.
	slots  []uint64 // A hash table. A slot is 0, or holds the top 20 bits of a key's hash above its position.
	len    int
}

// A position is a chunk's number, and the offset in it of a key's first byte.
const (
	offsetBits   = 20
	positionMask = 1<<44 - 1
)

// bagSeed is secret, because whoever writes a feed chooses the keys, and could otherwise make them collide.
var bagSeed = maphash.MakeSeed()

// Add copies a key of 1 to 255 bytes, unless the bag has it.
func (b *Bag) Add(key []byte) {
	if b.len >= len(b.slots)/4*3 {
		b.growSlots()
	}
	slot, tag := b.slotOf(key)
	if *slot != 0 {
		return
	}
	last := len(b.chunks) - 1
	if last < 0 || len(b.chunks[last])+1+len(key) > cap(b.chunks[last]) {
		last++
		b.chunks = append(b.chunks, make([]byte, 0, 1<<min(10+last, offsetBits)))
	}
	*slot = tag | uint64(last)<<offsetBits | uint64(len(b.chunks[last])+1)
	b.chunks[last] = append(b.chunks[last], byte(len(key)))
	b.chunks[last] = append(b.chunks[last], key...)
	b.len++
}

// growSlots builds a new hash table that is less than three quarters full.
func (b *Bag) growSlots() {
	b.slots = make([]uint64, 16<<bits.Len(uint(b.len/12)))
	for position, key := range b.positions() {
		slot, tag := b.slotOf(key)
		*slot = tag | position
	}
}

// slotOf returns the slot that holds key, or the free one where it belongs.
func (b *Bag) slotOf(key []byte) (slot *uint64, tag uint64) {
	hash := maphash.Bytes(bagSeed, key)
	tag = hash &^ positionMask
	for ; ; hash++ {
		slot = &b.slots[hash&uint64(len(b.slots)-1)]
		if *slot == 0 || *slot&^positionMask == tag && bytes.Equal(b.keyAt(*slot&positionMask), key) {
			return slot, tag
		}
	}
}

func (b *Bag) keyAt(position uint64) []byte {
	chunk := b.chunks[position>>offsetBits]
	offset := position & (1<<offsetBits - 1)
	return chunk[offset:][:chunk[offset-1]]
}

// positions yields each key after its position.
func (b *Bag) positions() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for i, chunk := range b.chunks {
			for offset := 1; offset < len(chunk); offset += int(chunk[offset-1]) + 1 {
				if !yield(uint64(i)<<offsetBits|uint64(offset), chunk[offset:][:chunk[offset-1]]) {
					return
				}
			}
		}
	}
}

// Trim frees what only Add needs. The next Add makes it again.
func (b *Bag) Trim() { b.slots = nil }

// Len returns the number of keys.
func (b *Bag) Len() int { return b.len }

// All yields the keys.
func (b *Bag) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, key := range b.positions() {
			if !yield(key) {
				return
			}
		}
	}
}

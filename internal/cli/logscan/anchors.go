package logscan

import (
	"encoding/binary"
	"math/bits"
)

// Most of a log cannot be an address, and the spacing of its dots and colons shows that
// without a branch for each byte. Each 64 bytes become two bit masks, of dots and of colons.
// Shifting and combining them finds the anchors: the dots and colons that are spaced as the
// first one of an address would be. Only the text around an anchor gets a closer look.
//
//	text     at 10:11:12 from 198.51.100.7 to a.example
//	marks         :  :           .  .   .      .
//	anchors                      ^

// stride is the number of bytes that one mask covers.
const stride = 64

// marks has a bit for each dot and each colon in one stride of text.
type marks struct{ dots, colons uint64 }

// markStride marks the first 64 bytes of text, eight at a time.
func markStride(text []byte) (m marks) {
	if len(text) < stride {
		var padded [stride]byte
		copy(padded[:], text)
		text = padded[:]
	}
	block := (*[stride]byte)(text)
	for i := 0; i < stride; i += 8 {
		word := binary.LittleEndian.Uint64(block[i:])
		m.dots = m.dots>>8 | equalBytes(word, '.')
		m.colons = m.colons>>8 | equalBytes(word, ':')
	}
	return m
}

// equalBytes returns, in its top byte, a bit for each byte of word that is the
// ASCII character c.
func equalBytes(word uint64, c byte) uint64 {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	differs := (word&low7 ^ ones*uint64(c)) + low7 | word // The top bit is set in each byte that is not c.
	return (^differs &^ low7) * gather & (0xff << 56)     // The product gathers those bits in its top byte.
}

// ahead shifts a stride's mask so that each bit tells of the byte n further on, which may be in the next stride.
func ahead(this, next uint64, n uint) uint64 { return this>>n | next<<(64-n) }

// anchors returns the dots that begin a run of three, with one to three bytes between each
// and the next. It also returns the colons that are doubled, or that begin a run of four with
// one to four bytes between them. A time of day after a date has only three.
func anchors(this, next marks) (dots, colons uint64) {
	dots, nextDots := this.dots, next.dots
	for range 2 {
		dots = this.dots & (ahead(dots, nextDots, 2) | ahead(dots, nextDots, 3) | ahead(dots, nextDots, 4))
		nextDots = next.dots & (nextDots>>2 | nextDots>>3 | nextDots>>4)
	}
	colons, nextColons := this.colons, next.colons
	for range 3 {
		colons = this.colons & (ahead(colons, nextColons, 2) | ahead(colons, nextColons, 3) |
			ahead(colons, nextColons, 4) | ahead(colons, nextColons, 5))
		nextColons = next.colons & (nextColons>>2 | nextColons>>3 | nextColons>>4 | nextColons>>5)
	}
	return dots, colons | this.colons&ahead(this.colons, next.colons, 1)
}

// appendAnchors appends the offset of each anchor in the strides from one offset up to another.
func appendAnchors(offsets []int, text []byte, from, to int) []int {
	this := markStride(text[from:])
	for base := from; base < to; base += stride {
		next := markStride(text[min(base+stride, len(text)):])
		dots, colons := anchors(this, next)
		for found := dots | colons; found != 0; found &= found - 1 {
			offsets = append(offsets, base+bits.TrailingZeros64(found))
		}
		this = next
	}
	return offsets
}

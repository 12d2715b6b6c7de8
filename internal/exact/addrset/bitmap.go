package addrset

import (
	"encoding/binary"
	"math/bits"
)

// A bitmap keeps bit i in byte i/8, lowest bit first. Its length is a multiple of 8.
type bitmap []byte

// fullBitmapSize is the size of a bitmap with a bit for each IPv4 address: 512 MiB.
const fullBitmapSize = 1 << 32 / 8

var le = binary.LittleEndian

func (b bitmap) bit(i V4) byte { return b[i>>3] >> (i & 7) & 1 }

// fill sets or clears the bits from first to last.
func (b bitmap) fill(first, last V4, on bool) {
	for word := first >> 6; word <= last>>6; word++ {
		mask := ^uint64(0)
		if word == first>>6 {
			mask <<= first & 63
		}
		if word == last>>6 {
			mask &= ^uint64(0) >> (63 - last&63)
		}
		at := b[word*8:]
		if on {
			le.PutUint64(at, le.Uint64(at)|mask)
		} else {
			le.PutUint64(at, le.Uint64(at)&^mask)
		}
	}
}

func (b bitmap) or(other bitmap) {
	for i := 0; i < len(b); i += 8 {
		le.PutUint64(b[i:], le.Uint64(b[i:])|le.Uint64(other[i:]))
	}
}

func (b bitmap) andNot(other bitmap) {
	for i := 0; i < len(b); i += 8 {
		le.PutUint64(b[i:], le.Uint64(b[i:])&^le.Uint64(other[i:]))
	}
}

// count returns how many bits are set, and in how many runs.
func (b bitmap) count() (ones, runs uint64) {
	var carry uint64
	for i := 0; i < len(b); i += 8 {
		word := le.Uint64(b[i:])
		ones += uint64(bits.OnesCount64(word))
		runs += uint64(bits.OnesCount64(word &^ (word<<1 | carry))) // A run starts at a 1 that follows a 0.
		carry = word >> 63
	}
	return ones, runs
}

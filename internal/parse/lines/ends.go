package lines

import (
	"encoding/binary"
	"math/bits"
)

// endsAtOnce is the most offsets that one block of 64 bytes can give.
const endsAtOnce = 64

// Ends finds the LFs in data from offset at on, and writes their offsets to ends until that
// is nearly full. ends must have space for at least 64. It returns how many it found, and the
// offset at which to go on. If plain is true, all other bytes that it passed were visible ASCII.
func Ends(ends []uint32, data []byte, at int) (n, next int, plain bool) {
	n, at, plain = endsOfBlocks(ends, data, at)
	// Less than a block may be left at the end.
	for ; at+64 > len(data) && at < len(data) && n < len(ends); at++ {
		if data[at] == '\n' {
			ends[n] = uint32(at)
			n++
		} else {
			plain = plain && IsPlain(data[at])
		}
	}
	return n, at, plain
}

// IsPlain reports whether c is visible ASCII, which trimming would leave alone.
func IsPlain(c byte) bool { return c-'!' < 0x80-'!' }

// endsOfBlocksGo is Ends for the whole blocks of 64 bytes. It turns each block into a mask
// with a bit for each LF, and then reads off the bits' positions. A search for one LF at a
// time would be slower, because each search would have to wait for the one before it.
func endsOfBlocksGo(ends []uint32, data []byte, at int) (n, next int) {
	for ; at+64 <= len(data) && n+endsAtOnce <= len(ends); at += 64 {
		block := (*[64]byte)(data[at:])
		mask := lfBits(block[0:]) | lfBits(block[8:])<<8 | lfBits(block[16:])<<16 | lfBits(block[24:])<<24 |
			lfBits(block[32:])<<32 | lfBits(block[40:])<<40 | lfBits(block[48:])<<48 | lfBits(block[56:])<<56
		out := (*[endsAtOnce]uint32)(ends[n:])
		base := uint32(at)
		n += bits.OnesCount64(mask)
		// Writing four offsets, needed or not, avoids a branch that could not be
		// predicted. The "&60" changes no index, but removes the bounds checks.
		for i := 0; ; i += 4 {
			out[i&60] = base + uint32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			out[i&60+1] = base + uint32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			out[i&60+2] = base + uint32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			out[i&60+3] = base + uint32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			if mask == 0 {
				break
			}
		}
	}
	return n, at
}

// lfBits returns a bit for each of eight bytes, which is set if the byte is an LF.
func lfBits(eight []byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	x := binary.LittleEndian.Uint64(eight) ^ '\n'*ones // Each LF becomes 0.
	zeros := ^((x&low + low) | x | low)                // Each 0 becomes 0x80, and any other byte 0.
	return zeros * 0x0002040810204081 >> 56            // The product gathers those bits in its top byte.
}

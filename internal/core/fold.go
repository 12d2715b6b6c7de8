package core

import (
	"encoding/binary"
	"sync"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

var foldBuffers = sync.Pool{New: func() any { return new([]byte) }}

// hashFolded hashes a key as if it were in lower case.
func (h *hasher) hashFolded(key string) uint64 {
	if hash, ok := h.hashLowerASCII(key); ok {
		return hash
	}
	seed := h.hashing.Seed
	var short [256]byte
	if len(key) <= len(short)*2/3 { // folding can turn two bytes into three
		return xxh3.HashSeed(appendFolded(short[:0], key), seed)
	}
	long := foldBuffers.Get().(*[]byte)
	defer foldBuffers.Put(long)
	*long = appendFolded((*long)[:0], key)
	return xxh3.HashSeed(*long, seed)
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

func wordAt(key string, at int) uint64 { return binary.LittleEndian.Uint64([]byte(key[at : at+8])) }

// lowerASCII folds eight bytes of ASCII. A byte's high bit turns on from 'A' in one
// sum, and past 'Z' in the other.
func lowerASCII(eight uint64) uint64 {
	return eight | (eight+ones*(0x80-'A'))&^(eight+ones*(0x7f-'Z'))&highs>>2
}

// hashLowerASCII folds words as it hashes them. It takes ASCII of 9 to 128 bytes.
func (s *secret) hashLowerASCII(key string) (hash uint64, ok bool) {
	n := len(key)
	if n <= 8 || n > 128 {
		return 0, false
	}
	if n <= 16 {
		first, last := wordAt(key, 0), wordAt(key, n-8)
		return s.hashMedium(lowerASCII(first), lowerASCII(last), uint64(n)), (first|last)&highs == 0
	}
	var seen uint64
	hash = uint64(n) * lengthPrime
	for i := 0; 16*i < n; i += 2 {
		a, b, c, d := wordAt(key, 8*i), wordAt(key, 8*i+8), wordAt(key, n-8*i-16), wordAt(key, n-8*i-8)
		seen |= a | b | c | d
		hash += s.stripes[i].fold(lowerASCII(a), lowerASCII(b)) + s.stripes[i+1].fold(lowerASCII(c), lowerASCII(d))
	}
	return avalanche(hash), seen&highs == 0
}

// appendFolded takes each letter to upper case and then to lower, so that forms
// such as the two small sigmas meet. Bytes that are not UTF-8 stay as they are,
// where strings.ToLower would make them all one.
func appendFolded(dst []byte, key string) []byte {
	for ; len(key) >= 8; key = key[8:] {
		eight := wordAt(key, 0)
		if eight&highs != 0 {
			break
		}
		dst = binary.LittleEndian.AppendUint64(dst, lowerASCII(eight))
	}
	for i := 0; i < len(key); {
		c := key[i]
		if c >= utf8.RuneSelf {
			if r, size := utf8.DecodeRuneInString(key[i:]); size > 1 {
				dst = utf8.AppendRune(dst, foldLetter(r))
				i += size
				continue
			}
		}
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
		i++
	}
	return dst
}

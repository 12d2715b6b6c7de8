package core

import (
	"encoding/hex"
	"reflect"
	"unsafe"

	"github.com/bloomline/bloomline/asm"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/file"
)

// A hex filter holds the bytes of digests. A program may also give it a digest's
// hexadecimal text, so a string or slice that spells a digest is decoded before it
// is hashed. An array never is.

// The sizes of a digest, in bytes. A shorter run of digits is more likely a word or a number.
const (
	ShortestDigest = 8
	LongestDigest  = 64
)

// DecodeDigest returns the digest that all of text spells, in buffer, or else nil.
func DecodeDigest(buffer *[LongestDigest]byte, text []byte) []byte {
	if len(text) < 2*ShortestDigest || len(text) > 2*LongestDigest {
		return nil
	}
	n, err := hex.Decode(buffer[:], text)
	if err != nil {
		return nil
	}
	return buffer[:n]
}

// maySpellDigest is a quick test that rules out nearly every digest that is given as its bytes.
func maySpellDigest(key string) bool {
	return len(key) >= 2*ShortestDigest && isHexDigit[key[0]]&isHexDigit[key[1]]&isHexDigit[key[2]] != 0
}

// isHexDigit holds 1 for each digit. Unlike comparisons, it takes no branch on a digest's random bytes.
var isHexDigit = func() (table [256]uint8) {
	for _, digit := range []byte("0123456789abcdefABCDEF") {
		table[digit] = 1
	}
	return table
}()

// hashDigest takes the address of a string or slice.
func (h *hasher) hashDigest(key unsafe.Pointer) uint64 {
	if text := *(*string)(key); maySpellDigest(text) {
		var buffer [LongestDigest]byte
		if digest := DecodeDigest(&buffer, unsafe.Slice(unsafe.StringData(text), len(text))); digest != nil {
			return xxh3.HashSeed(digest, h.hashing.Seed)
		}
	}
	return xxh3.HashStringSeed(*(*string)(key), h.hashing.Seed)
}

// hashDigests is hashInto for strings and slices in a hex filter. A batch that begins with a digest's
// bytes goes through the kernels for text, and any key in it that spells a digest is then hashed again.
func (h *hasher) hashDigests(hashes []uint64, keys unsafe.Pointer, count int, blocks []asm.Block) {
	if len(hashes) == 0 {
		return
	}
	byKernel := !maySpellDigest(*(*string)(keys))
	if byKernel {
		h.asBytes.hashInto(hashes, keys, count, blocks)
	}
	for i := range hashes {
		if key := h.keyAt(keys, i); !byKernel || maySpellDigest(*(*string)(key)) {
			hashes[i] = h.hashDigest(key)
		}
	}
}

// lengthsOf returns the lengths that digests of a type can have.
func lengthsOf[K Key]() file.Lengths {
	if formOf[K]() == array {
		return file.LengthOf(int(reflect.TypeFor[K]().Size()))
	}
	return file.AnyLength
}

// TakingKeys returns what a stored filter records once a program may add keys of type K to it.
func TakingKeys[K Key](h file.Hashing) file.Hashing {
	h.Lengths = h.Lengths.With(lengthsOf[K]())
	return h
}

// Undecoded returns a second hasher whose hashes a lookup must try too, or nil.
//
// The release that recorded no lengths did not decode text either, so its filters
// may hold keys that programs added as text. Those must still be found.
func (h *Hasher[K]) Undecoded() *Hasher[K] {
	if h.hasher == nil || h.undecoded == nil {
		return nil
	}
	return &Hasher[K]{h.undecoded}
}

// FindUndecoded asks again for each key that was not found, if there is an
// Undecoded hasher. It returns how many more were found.
func (h *Hasher[K]) FindUndecoded(keys []K, found []bool, contains func(hash uint64) bool) (hits int) {
	second := h.Undecoded()
	if second == nil {
		return 0
	}
	for i := range keys {
		isText := maySpellDigest(*(*string)(unsafe.Pointer(&keys[i])))
		if isText && !found[i] && contains(second.Hash(keys[i])) {
			found[i] = true
			hits++
		}
	}
	return hits
}

package guava

import (
	"encoding/binary"
	"unicode/utf16"

	"github.com/twmb/murmur3"
)

// A Funnel turns a key into the bytes that Guava hashes. A file does not record
// which funnel filled it, and with the wrong one every answer is meaningless.
type Funnel[K any] struct {
	name string
	hash func(K) digest
}

// digest hashes a key. The zero Funnel gives every key the same digest.
func (f *Funnel[K]) digest(key K) digest {
	if f.hash == nil {
		return digest{}
	}
	return f.hash(key)
}

// digest is the two halves of a key's 128-bit Murmur3 hash.
type digest struct{ h1, h2 uint64 }

func digestOf(h1, h2 uint64) digest { return digest{h1, h2} }

// Int is Guava's Funnels.integerFunnel().
func Int() Funnel[int32] {
	return Funnel[int32]{"int", func(key int32) digest {
		var buf [4]byte
		binary.LittleEndian.PutUint32(buf[:], uint32(key))
		return digestOf(murmur3.Sum128(buf[:]))
	}}
}

// Long is Guava's Funnels.longFunnel().
func Long() Funnel[int64] {
	return Funnel[int64]{"long", func(key int64) digest {
		var buf [8]byte
		binary.LittleEndian.PutUint64(buf[:], uint64(key))
		return digestOf(murmur3.Sum128(buf[:]))
	}}
}

// Bytes is Guava's Funnels.byteArrayFunnel(). It also serves for stringFunnel
// with any charset, given keys encoded in that charset.
func Bytes() Funnel[[]byte] {
	return Funnel[[]byte]{"bytes", func(key []byte) digest { return digestOf(murmur3.Sum128(key)) }}
}

// UTF8 is Guava's Funnels.stringFunnel(UTF_8).
func UTF8() Funnel[string] {
	return Funnel[string]{"utf8", func(key string) digest { return digestOf(murmur3.StringSum128(key)) }}
}

// UTF16 is Guava's Funnels.unencodedCharsFunnel(). Keys are ordinary Go
// strings; a byte that is not valid UTF-8 counts as U+FFFD.
func UTF16() Funnel[string] {
	return Funnel[string]{"utf16", func(key string) digest {
		chars := make([]byte, 0, 256) // most keys stay on the stack
		for _, r := range key {
			if utf16.RuneLen(r) == 2 {
				var high rune
				high, r = utf16.EncodeRune(r)
				chars = binary.LittleEndian.AppendUint16(chars, uint16(high))
			}
			chars = binary.LittleEndian.AppendUint16(chars, uint16(r))
		}
		return digestOf(murmur3.Sum128(chars))
	}}
}

package main

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"unsafe"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/blocked"
)

type key = blocked.Key

// form is a kind of key, such as an integer or a URL. It makes a key from a number, and
// a filter of n keys holds the keys numbered below n.
type form[K key] struct {
	name    string
	options []blocked.Option
	// make gives distinct keys for distinct numbers. It may append up to longest bytes to arena.
	make    func(i uint64, arena *[]byte) K
	longest int
}

// scratch is room for a key in lower case.
type scratch [64]byte

// Peers that take only hashes get XXH3, as we do, inlined for short keys.
const seed = 7

var intHasher = asm.NewIntHasher(seed)

// boost.cpp makes the same integers, IP addresses and e-mail addresses.
var integers = form[uint64]{
	name: "integer",
	make: func(i uint64, _ *[]byte) uint64 { return scramble(i) },
}

var integers32 = form[uint32]{
	name: "uint32",
	make: func(i uint64, _ *[]byte) uint32 { return scramble32(i) },
}

var ipv4 = form[netip.Addr]{
	name: "ipv4",
	make: func(i uint64, _ *[]byte) netip.Addr {
		var b [4]byte
		binary.BigEndian.PutUint32(b[:], scramble32(i))
		return netip.AddrFrom4(b)
	},
}

var ipv6 = form[netip.Addr]{
	name: "ipv6",
	make: func(i uint64, _ *[]byte) netip.Addr { return netip.AddrFrom16(sixteenBytes(i)) },
}

var uuids = form[[16]byte]{
	name: "uuid",
	make: func(i uint64, _ *[]byte) [16]byte { return sixteenBytes(i) },
}

// emails are 23 to 34 bytes long.
var emails = form[string]{name: "email", longest: 40, make: email}

// mixedCase has capitals in half of its keys. The peers fold only ASCII, with no allocation.
var mixedCase = form[string]{
	name: "mixed-case", longest: 40, options: []blocked.Option{blocked.IgnoreCase()},
	make: func(i uint64, arena *[]byte) string {
		start := len(*arena)
		key := email(i, arena)
		if scramble(i)>>40&1 == 0 {
			b := (*arena)[start:] // These are the key's own bytes.
			b[0] -= 'a' - 'A'
			b[len(b)-1] -= 'a' - 'A'
		}
		return key
	},
}

// urls are 27 to 210 bytes long, each length as likely as the next.
var urls = form[string]{
	name: "url", longest: 210,
	make: func(i uint64, arena *[]byte) string {
		start := len(*arena)
		b := appendUnique(append(*arena, "https://a.example/p"...), i)
		*arena = append(b, longPath[:scramble(i)%uint64(len(longPath)+1)]...)
		return unsafe.String(&(*arena)[start], len(*arena)-start)
	},
}

var (
	mailboxes = [...]string{"hr", "info", "sales", "team", "orders", "support", "news", "accounts"}
	domains   = [...]string{"@example.com", "@example.org", "@mail.example", "@post.example.net"}
	longPath  = strings.Repeat("/catalogue/garden/tools?sort=price&page=12", 5)[:210-27]
)

func email(i uint64, arena *[]byte) string {
	start, choice := len(*arena), scramble(i)
	b := appendUnique(append(append(*arena, mailboxes[choice%8]...), '.'), i)
	*arena = append(b, domains[choice/8%4]...)
	return unsafe.String(&(*arena)[start], len(*arena)-start)
}

// appendUnique appends eight letters that differ for every number below 2^40.
func appendUnique(b []byte, i uint64) []byte {
	var letters [8]byte
	for at := range letters {
		letters[at] = "abcdefghijklmnopqrstuvwxyz234567"[i*0x9e3779b97f>>(5*at)%32]
	}
	return append(b, letters[:]...)
}

func sixteenBytes(i uint64) (b [16]byte) {
	binary.BigEndian.PutUint64(b[:], 0x20010db8<<32|uint64(scramble32(^i)))
	binary.BigEndian.PutUint64(b[8:], scramble(i))
	return b
}

// scramble and scramble32 are one-to-one.
func scramble(i uint64) uint64 {
	i *= 0xbf58476d1ce4e5b9
	i ^= i >> 31
	i *= 0x94d049bb133111eb
	return i ^ i>>29
}

func scramble32(i uint64) uint32 {
	x := uint32(i) * 0x9e3779b1
	return x ^ x>>15
}

func ipv4Bits(addr netip.Addr) uint32 {
	b := addr.As4()
	return binary.BigEndian.Uint32(b[:])
}

// rawBytes returns the memory of a key.
func rawBytes[K key](key *K) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(key)), unsafe.Sizeof(*key))
}

// lowered returns a copy of the key with its ASCII letters in lower case.
func lowered(key *string, s *scratch) []byte {
	b := append(s[:0], *key...)
	for i, c := range b {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		b[i] = c
	}
	return b
}

// each visits the keys with numbers in [from, to), in batches. It reuses the memory of a batch.
func (t form[K]) each(from, to uint64, visit func([]K)) {
	keys, arena := make([]K, largeBatch), make([]byte, largeBatch*t.longest)
	for ; from < to; from += largeBatch {
		batch := keys[:min(largeBatch, to-from)]
		arena = arena[:0]
		for i := range batch {
			batch[i] = t.make(from+uint64(i), &arena)
		}
		visit(batch)
	}
}

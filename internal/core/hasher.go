package core

import (
	"fmt"
	"net/netip"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/file"
)

// Key is any type that a filter can hold.
type Key interface {
	~string | ~[]byte | ~[16]byte | ~[20]byte | ~[32]byte |
		~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | netip.Addr
}

// form is how a key lies in memory. It is found once, by reflection, because a
// type switch would not match types that are based on these.
type form uint8

const (
	text         form = iota + 1 // a string, or a slice, which begins like one
	word                         // a 64-bit integer
	foldedText                   // text whose letter case is ignored
	signedHalf                   // a signed 32-bit integer
	unsignedHalf                 // an unsigned 32-bit integer
	address                      // a netip.Addr
	array                        // an array of bytes
	foldedArray                  // an array whose letter case is ignored
	digestText                   // a string or slice in a hex filter; no kernel hashes it
)

func formOf[K Key]() form {
	switch t := reflect.TypeFor[K](); {
	case t.Kind() == reflect.String || t.Kind() == reflect.Slice:
		return text
	case t.Kind() == reflect.Array:
		return array
	case t.Kind() == reflect.Struct:
		return address
	case t.Size() == 8:
		return word
	case t.Kind() == reflect.Int || t.Kind() == reflect.Int32:
		return signedHalf
	}
	return unsignedHalf
}

func (f form) kind() file.KeyKind {
	switch f {
	case text, foldedText, array, foldedArray:
		return file.Text
	case address:
		return file.IP
	}
	return file.Int
}

// Hasher turns keys into hashes.
type Hasher[K Key] struct{ *hasher }

// hasher takes keys by their address, so that one kernel serves every type.
// It never changes, so filters share it.
type hasher struct {
	form       form
	kernelForm form    // form, or zero if no kernel can hash these keys
	size       uintptr // of a key
	secret
	hashing file.Hashing

	undecoded *hasher // see Undecoded
	asBytes   *hasher // for the form digestText: one that does not decode
}

// NewHasher returns ErrKeyKind unless K is of the kind that h is for, since
// every answer would then be a false negative.
func NewHasher[K Key](h file.Hashing) (Hasher[K], error) {
	form := formOf[K]()
	if form.kind() != h.Keys.Hashed() {
		return Hasher[K]{}, fmt.Errorf("%w: the filter's key kind is %s, and that of %s is %s",
			file.ErrKeyKind, h.Keys, reflect.TypeFor[K](), form.kind())
	}
	switch {
	case h.IgnoreCase && form == text:
		form = foldedText
	case h.IgnoreCase && form == array:
		form = foldedArray
	case h.Keys == file.Hex && form == text:
		form = digestText
	}
	return Hasher[K]{sharedHasher(form, reflect.TypeFor[K]().Size(), TakingKeys[K](h))}, nil
}

// recentHashers is a cache that lets filters with one seed share a hasher, which would otherwise
// be most of a small filter's memory.
var recentHashers [61]atomic.Pointer[hasher]

func sharedHasher(form form, size uintptr, hashing file.Hashing) *hasher {
	slot := &recentHashers[(hashing.Seed+uint64(form)+uint64(size))%uint64(len(recentHashers))]
	h := slot.Load()
	if h != nil && h.form == form && h.size == size && h.hashing == hashing {
		return h
	}
	h = &hasher{form: form, size: size, hashing: hashing}
	h.seed(hashing.Seed)
	hasKernel := form != digestText && (form != address || addrIsWords)
	if useKernels && hasKernel {
		h.kernelForm = form
	}
	if form == digestText {
		h.asBytes = sharedHasher(text, size, hashing)
	}
	if hashing.Lengths == 0 {
		h.undecoded = h.asBytes
	}
	slot.Store(h)
	return h
}

// Hashing returns what a file records of the hasher.
func (h *hasher) Hashing() file.Hashing { return h.hashing }

// Hash returns a key's hash.
func (h *Hasher[K]) Hash(key K) uint64 { return hashKey(h.hasher, unsafe.Pointer(&key)) }

// hash is the hashing in pure Go, which the kernels must agree with.
func (h *hasher) hash(key unsafe.Pointer) uint64 {
	switch h.form {
	case text:
		return xxh3.HashStringSeed(*(*string)(key), h.hashing.Seed)
	case foldedText:
		return h.hashFolded(*(*string)(key))
	case digestText:
		return h.hashDigest(key)
	case array:
		return xxh3.HashStringSeed(unsafe.String((*byte)(key), h.size), h.hashing.Seed)
	case foldedArray:
		return h.hashFolded(unsafe.String((*byte)(key), h.size))
	case word:
		return h.ints.Hash(*(*uint64)(key))
	case signedHalf:
		return h.ints.Hash(uint64(*(*int32)(key)))
	case unsignedHalf:
		return h.ints.Hash(uint64(*(*uint32)(key)))
	}
	return h.hashAddr((*netip.Addr)(key))
}

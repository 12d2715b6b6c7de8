// Package keytext reads keys from their text and hashes them by their kind, so
// that the command and the server agree on what a key is.
package keytext

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"

	"github.com/bloomline/bloomline/internal/parse/addrtext"
)

// Parser reads a key from its text. Its error completes the sentence `"text" ...`.
type Parser[K any] func(text []byte) (K, error)

// The errors of Int and IP.
var (
	ErrInt = errors.New("is not a whole number of up to 64 bits, in plain decimal digits")
	ErrIP  = errors.New("is not an IP address")
)

// Int reads a signed or unsigned 64-bit number, as the bits that are hashed.
func Int(text []byte) (uint64, error) {
	// Up to 19 plain digits cannot overflow.
	plain := len(text) > 0 && len(text) <= 19
	var n uint64
	for _, c := range text {
		n = n*10 + uint64(c-'0')
		plain = plain && c-'0' <= 9
	}
	if plain {
		return n, nil
	}
	if n, err := strconv.ParseInt(view(text), 10, 64); err == nil {
		return uint64(n), nil
	}
	if n, err := strconv.ParseUint(strings.TrimPrefix(view(text), "+"), 10, 64); err == nil {
		return n, nil
	}
	return 0, ErrInt
}

// Signed reads a number that fits K.
func Signed[K int32 | int64](text []byte) (K, error) {
	bits := int(unsafe.Sizeof(K(0))) * 8
	n, err := strconv.ParseInt(view(text), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("is not a signed whole number of up to %d bits", bits)
	}
	return K(n), nil
}

// IP reads an IPv4 or IPv6 address, with or without a port. It also accepts a network
// of a single address, such as 192.0.2.1/32. A comment may follow.
func IP(text []byte) (netip.Addr, error) {
	if addr, ok := addrtext.Host(text); ok {
		return addr, nil
	}
	if end := bytes.IndexAny(text, " \t"); end > 0 && isComment(text[end:]) {
		return IP(text[:end])
	}
	if prefix, err := netip.ParsePrefix(view(text)); err == nil && prefix.IsSingleIP() {
		return prefix.Addr(), nil
	}
	return netip.Addr{}, ErrIP
}

func isComment(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("#")) || bytes.HasPrefix(text, []byte("//"))
}

// view returns text as a string without copying it. The string must not be kept.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

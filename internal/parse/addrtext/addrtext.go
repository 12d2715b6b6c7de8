// Package addrtext reads IP addresses from bytes, as lists and logs write them.
// Unlike net/netip it accepts octets with leading zeros, and unlike inet_aton it
// reads them as decimal: 198.051.100.010 is 198.51.100.10.
package addrtext

import (
	"bytes"
	"net/netip"
	"unsafe"
)

// LeadingIPv4 reads the dotted quad that text begins with, and returns its
// length, or 0 if there is none. What follows it is the caller's to judge.
func LeadingIPv4(text []byte) (addr netip.Addr, length int) {
	var quad uint32
	at := 0
	for part := range 4 {
		if part > 0 {
			if at == len(text) || text[at] != '.' {
				return netip.Addr{}, 0
			}
			at++
		}
		start, octet := at, uint32(0)
		for ; at < len(text) && text[at]-'0' <= 9; at++ {
			octet = octet*10 + uint32(text[at]-'0')
		}
		if at == start || at-start > 3 || octet > 255 {
			return netip.Addr{}, 0
		}
		quad = quad<<8 | octet
	}
	return netip.AddrFrom4([4]byte{byte(quad >> 24), byte(quad >> 16), byte(quad >> 8), byte(quad)}), at
}

// Parse reads text as one address. It drops a zone, and returns a mapped IPv4
// address as IPv4.
func Parse(text []byte) (netip.Addr, bool) {
	if addr, n := LeadingIPv4(text); n > 0 {
		return addr, n == len(text)
	}
	text, zone, zoned := bytes.Cut(text, []byte("%"))
	// Refusing a name with a port here avoids the allocation of netip's error.
	if bytes.Count(text, []byte(":")) < 2 {
		return netip.Addr{}, false
	}
	if zoned && (len(zone) == 0 || bytes.ContainsAny(zone, "/: \t,;|")) {
		return netip.Addr{}, false
	}
	// The string need not be a copy, because only the error would keep it, and that is dropped.
	addr, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(text), len(text)))
	return addr.Unmap(), err == nil
}

// Host is Parse for an address that may have brackets and a port, as in
// 198.51.100.7:443 and [2001:db8::1]:443.
func Host(text []byte) (netip.Addr, bool) {
	if addr, n := LeadingIPv4(text); n > 0 {
		return addr, isOptionalPort(text[n:])
	}
	inner, bracketed := bytes.CutPrefix(text, []byte("["))
	if !bracketed {
		return Parse(text)
	}
	inner, rest, closed := bytes.Cut(inner, []byte("]"))
	if !closed {
		return netip.Addr{}, false
	}
	addr, ok := Parse(inner)
	return addr, ok && isOptionalPort(rest)
}

// isOptionalPort reports whether text is empty, or is a colon and a port.
func isOptionalPort(text []byte) bool { return len(text) == 0 || text[0] == ':' && IsPort(text[1:]) }

// IsPort reports whether text is a decimal port number.
func IsPort(text []byte) bool {
	port := 0
	for _, c := range text {
		port = port*10 + int(c-'0')
		if c-'0' > 9 || port > 65535 {
			return false
		}
	}
	return len(text) > 0
}

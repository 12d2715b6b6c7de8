package addrset

import (
	"net/netip"
	"unsafe"
)

// V6Of converts any address, with IPv4 in its mapped form, and drops its zone. It reads the
// two words that an Addr begins with, because As16 goes through memory and takes as long as
// several lookups. TestV6OfIsAs16 fails if a new version of Go changes that layout.
func V6Of(addr netip.Addr) V6 { return *(*V6)(unsafe.Pointer(&addr)) }

// V4Of converts an IPv4 address, mapped or not.
func V4Of(addr netip.Addr) V4 { return V4(V6Of(addr).Lo) }

// IsIPv4 reports whether addr is IPv4, mapped or not.
func IsIPv4(addr netip.Addr) bool { return V6Of(addr).IsMapped() }

// IsMapped reports whether a is an IPv4 address, which is then its low 32 bits.
func (a V6) IsMapped() bool { return a.Hi|(a.Lo>>32^0xffff) == 0 }

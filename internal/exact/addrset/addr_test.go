package addrset

import (
	"net/netip"
	"testing"
)

func TestV6OfIsAs16(t *testing.T) {
	for _, text := range []string{
		"198.51.100.7", "::ffff:198.51.100.7", "::ffff:1.2.3.4%eth0",
		"2001:db8:1:2:3:4:5:6%eth0", "::", "1::ffff:1.2.3.4", "",
	} {
		addr, _ := netip.ParseAddr(text)
		if V6Of(addr).Bytes() != addr.As16() || IsIPv4(addr) != addr.Unmap().Is4() {
			t.Errorf("%q reads as %x, IPv4 %v", text, V6Of(addr), IsIPv4(addr))
		}
	}
}

package addrtext

import (
	"net/netip"
	"strings"
	"testing"
)

func TestHost(t *testing.T) {
	for text, want := range map[string]string{
		"198.51.100.7":        "198.51.100.7",
		"198.051.100.010":     "198.51.100.10",
		"198.51.100.7:443":    "198.51.100.7",
		"[2001:DB8::1]:443":   "2001:db8::1",
		"[2001:db8::1]":       "2001:db8::1",
		"2001:db8::1:443":     "2001:db8::1:443",
		"::ffff:198.51.100.7": "198.51.100.7",
		"fe80::1%eth0":        "fe80::1",
	} {
		if got, ok := Host([]byte(text)); !ok || got.String() != want {
			t.Errorf("Host(%q) = %v, %v; want %s", text, got, ok, want)
		}
	}
	for _, text := range []string{
		"", "198.51.100", "198.51.100.256", "198.51.100.7.1", "198.51.100.0007", "198.51.100.4294967297",
		"0x7f.0.0.1", "3325256711", "198.51.100.7:", "198.51.100.7:65536",
		"[2001:db8::1", "[2001:db8::1]443", "fe80::1%", "fe80::%eth0/64",
	} {
		if got, ok := Host([]byte(text)); ok {
			t.Errorf("Host(%q) = %v; want a refusal", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"198.51.100.7", "::ffff:1.2.3.4", "2001:db8::1", "01.2.3.4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := Parse([]byte(text))
		want, err := netip.ParseAddr(text)
		padded := strings.HasPrefix(text, "0") || strings.Contains(text, ".0")
		if strings.Contains(text, "%") || padded && err != nil {
			return
		}
		if ok != (err == nil) || ok && got != want.Unmap() {
			t.Fatalf("Parse(%q) = %v, %v; netip gives %v, %v", text, got, ok, want, err)
		}
	})
}

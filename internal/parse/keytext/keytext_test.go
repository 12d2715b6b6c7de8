package keytext

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/core"
)

func FuzzKeys(f *testing.F) {
	for _, seed := range []string{"-9223372036854775808", "18446744073709551616", "+1", "10.0.0.0/8", "::ffff:1.2.3.4", "fe80::1%eth0", "00112233AABBccdd:7", "MD5 (a) = b) = 00112233AABBccdd", "MD5(a)= 00112233AABBccdd", "a = 00112233AABBccdd", strings.Repeat("a", 130)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, ok := new(big.Int).SetString(text, 10)
		ok = ok && (want.IsInt64() || want.IsUint64())
		if got, err := Int([]byte(text)); (err == nil) != ok || ok && got != want.Uint64() && int64(got) != want.Int64() {
			t.Errorf("Int(%q) = %d, %v", text, got, err)
		}
		digits := regexp.MustCompile(`^\\?((?:[[:xdigit:]]{2}){8,64})(?:$|[: \t,;|"'=])`).FindStringSubmatch(text)
		if digits == nil {
			digits = regexp.MustCompile(`\) ?= ((?:[[:xdigit:]]{2}){8,64})$`).FindStringSubmatch(text)
		}
		if got, _, err := Hex(new([core.LongestDigest]byte), []byte(text)); (err == nil) != (digits != nil) || err == nil && !strings.EqualFold(hex.EncodeToString(got), digits[1]) {
			t.Errorf("Hex(%q) = %x, %v", text, got, err)
		}
		if next := NextDigest([]byte(text), core.ShortestDigest); next != nil {
			if _, _, err := Hex(new([core.LongestDigest]byte), next); err != nil || !strings.HasSuffix(text, string(next)) {
				t.Errorf("NextDigest(%q) = %q", text, next)
			}
		}
		got, err := IP([]byte(text))
		if want, bad := netip.ParseAddr(text); bad == nil && !strings.Contains(text, "%") && (err != nil || got != want.Unmap()) {
			t.Errorf("IP(%q) = %v, %v", text, got, err)
		}
	})
}

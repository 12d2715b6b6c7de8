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
	for _, seed := range []string{
		"-9223372036854775808", "18446744073709551616", "+1",
		"10.0.0.0/8", "::ffff:1.2.3.4", "fe80::1%eth0",
		"00112233AABBccdd:7", "MD5 (a) = b) = 00112233AABBccdd", "MD5(a)= 00112233AABBccdd",
		"a = 00112233AABBccdd", strings.Repeat("a", 130),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkInt(t, text)
		checkHex(t, text)
		checkNextDigest(t, text)
		checkIP(t, text)
	})
}

func checkInt(t *testing.T, text string) {
	want, ok := new(big.Int).SetString(text, 10)
	ok = ok && (want.IsInt64() || want.IsUint64())
	got, err := Int([]byte(text))
	if (err == nil) != ok || ok && got != want.Uint64() && int64(got) != want.Int64() {
		t.Errorf("Int(%q) = %d, %v", text, got, err)
	}
}

var (
	leadingDigest = regexp.MustCompile(`^\\?((?:[[:xdigit:]]{2}){8,64})(?:$|[: \t,;|"'=])`)
	bsdDigest     = regexp.MustCompile(`\) ?= ((?:[[:xdigit:]]{2}){8,64})$`)
)

func checkHex(t *testing.T, text string) {
	digits := leadingDigest.FindStringSubmatch(text)
	if digits == nil {
		digits = bsdDigest.FindStringSubmatch(text)
	}
	got, _, err := Hex(new([core.LongestDigest]byte), []byte(text))
	if (err == nil) != (digits != nil) || err == nil && !strings.EqualFold(hex.EncodeToString(got), digits[1]) {
		t.Errorf("Hex(%q) = %x, %v", text, got, err)
	}
}

func checkNextDigest(t *testing.T, text string) {
	next := NextDigest([]byte(text), core.ShortestDigest)
	if next == nil {
		return
	}
	if _, _, err := Hex(new([core.LongestDigest]byte), next); err != nil || !strings.HasSuffix(text, string(next)) {
		t.Errorf("NextDigest(%q) = %q", text, next)
	}
}

func checkIP(t *testing.T, text string) {
	got, err := IP([]byte(text))
	want, refused := netip.ParseAddr(text)
	if refused != nil || strings.Contains(text, "%") {
		return
	}
	if err != nil || got != want.Unmap() {
		t.Errorf("IP(%q) = %v, %v", text, got, err)
	}
}
